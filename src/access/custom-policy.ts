/** One rule of a custom policy, as in a Kubernetes Role. `*` stands for all. */
export interface AccessRule {
  /** Such as `get`, `list`, `watch`, `create`, `update`, `patch` and `delete`. */
  readonly verbs: string[];

  /**
   * The API groups of the resources. The core group, that of pods and Secrets, is `''`.
   *
   * @default - none, for a rule of `nonResourceUrls`
   */
  readonly apiGroups?: string[];

  /**
   * Plural names in lower case, custom resources included. A subresource is written like `deployments/scale`.
   *
   * @default - none, for a rule of `nonResourceUrls`
   */
  readonly resources?: string[];

  /**
   * The names of the objects.
   *
   * @default - every object
   */
  readonly resourceNames?: string[];

  /**
   * Paths that are no resource, such as `/metrics`. Only a policy for the whole cluster can have them.
   *
   * @default - none
   */
  readonly nonResourceUrls?: string[];
}

/** What a custom policy allows, and where. Give one of `rules`, `clusterRole` and `role`. */
export interface CustomAccessPolicyOptions {
  /**
   * The rules.
   *
   * @default - those of an existing role
   */
  readonly rules?: AccessRule[];

  /**
   * The name of a ClusterRole that exists. Kubernetes' own `view`, `edit` and `admin` also cover the custom resources that aggregate into them.
   *
   * @default - none
   */
  readonly clusterRole?: string;

  /**
   * The name of a Role that exists in each of `namespaces`.
   *
   * @default - none
   */
  readonly role?: string;

  /**
   * The namespaces, each by its whole name. One that is missing is created, and is never deleted.
   *
   * @default - the whole cluster
   */
  readonly namespaces?: string[];
}
