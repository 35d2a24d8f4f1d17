/** What a review says to a question. */
export enum AccessVerdict {
  /** A rule allows it. */
  YES = 'yes',
  /** Nothing allows it, and nothing that could was left unread. */
  NO = 'no',
  /** It depends on something that the assembly does not show. */
  UNKNOWN = 'unknown',
}

/** Options of `AccessReview`. */
export interface AccessReviewOptions {
  /**
   * The cluster to review: its name, its construct path if its name is generated, or `ACCOUNT/REGION/NAME`. `*` stands for any text.
   *
   * @default - every cluster in the assembly
   */
  readonly cluster?: string;

  /**
   * Patterns for what cannot be read and is taken to grant nothing, such as `*Helm chart metrics-server*`.
   *
   * Each is matched against the lines of `AccessReview.unread`. Anything else that could decide an assertion makes it fail.
   *
   * @default - none
   */
  readonly trust?: string[];
}

/** Where a question applies. */
export interface AccessQuestionOptions {
  /**
   * The namespace.
   *
   * @default - the whole cluster. To `assertCannot` and `assertOnly`, a right in any one namespace counts too
   */
  readonly namespace?: string;

  /**
   * A subresource, such as `log`. With it, `pods/web` means the pod named web.
   *
   * @default - none, unless the resource is written like `pods/exec`
   */
  readonly subresource?: string;

  /**
   * For `whoCan`, `assertCannot` and `assertOnly`: also count whoever can come to act as someone who may, as by running a pod.
   *
   * @default false
   */
  readonly indirect?: boolean;
}

/** One step from a principal to a right. */
export interface AccessPathStep {
  /** What happens in this step. */
  readonly text: string;

  /** The paths of the constructs behind it. */
  readonly declaredBy: string[];
}

/** What one principal, service account, user or group may do in one cluster. */
export interface AccessAnswer {
  /** The cluster's name. */
  readonly cluster: string;

  /** An ARN, a construct path if the ARN is generated, or a name such as `service account shop/api`. */
  readonly principal: string;

  /** Whether it may. */
  readonly answer: AccessVerdict;

  /** Why it may, or might. */
  readonly path: AccessPathStep[];
}
