/** Lets pods run on nodes that have a taint. The fields are those of Kubernetes. */
export interface PodToleration {
  /**
   * The taint's key.
   *
   * @default - every key, which needs the operator `Exists`
   */
  readonly key?: string;

  /**
   * `Equal` to match the taint's value, or `Exists` to match any.
   *
   * @default 'Equal'
   */
  readonly operator?: string;

  /**
   * The taint's value.
   *
   * @default - the empty value
   */
  readonly value?: string;

  /**
   * `NoSchedule`, `PreferNoSchedule` or `NoExecute`. A nodegroup's `TaintEffect` is taken too.
   *
   * @default - every effect
   */
  readonly effect?: string;

  /**
   * How long a pod stays on a node that gains a `NoExecute` taint.
   *
   * @default - for good
   */
  readonly tolerationSeconds?: number;
}

/** Adjusts the pods of the operator, of the gateway's control plane, or of its proxies. */
export interface PodOptions {
  /**
   * The taints that the pods tolerate.
   *
   * @default - none
   */
  readonly tolerations?: PodToleration[];

  /**
   * Labels that the pods' nodes must have, beside the operating system and the architecture that the image needs.
   *
   * @default - none
   */
  readonly nodeSelector?: Record<string, string>;

  /**
   * The pods' `affinity`, as in Kubernetes.
   *
   * @default - none
   */
  readonly affinity?: Record<string, any>;

  /**
   * The pods' `topologySpreadConstraints`, as in Kubernetes. One without a `labelSelector` selects these pods.
   *
   * @default - the pods prefer different nodes and zones
   */
  readonly topologySpreadConstraints?: Record<string, any>[];

  /**
   * The pods' PriorityClass, such as `system-cluster-critical`.
   *
   * @default - the cluster's default
   */
  readonly priorityClassName?: string;

  /**
   * The names of Secrets in the pods' namespace that hold logins to a private registry.
   *
   * @default - none
   */
  readonly imagePullSecrets?: string[];

  /**
   * Environment variables, such as `HTTPS_PROXY`. The values are taken as they are: `$(NAME)` is not expanded.
   *
   * @default - none
   */
  readonly environment?: Record<string, string>;

  /**
   * The names of Secrets in the pods' namespace whose keys become environment variables. Use one for a proxy's password.
   *
   * @default - none
   */
  readonly environmentSecrets?: string[];

  /**
   * More labels for the pods.
   *
   * @default - none
   */
  readonly labels?: Record<string, string>;

  /**
   * More annotations for the pods.
   *
   * @default - none
   */
  readonly annotations?: Record<string, string>;
}
