import { Duration, Size } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { ComponentSource } from './component-source';
import { IAccessManagedCluster } from '../cluster/cluster-base';
import { PodOptions } from '../manifests/pod-options';
import { AdoptionPolicy, MissingNamespacesPolicy, ObjectDeletePolicy, ObjectUpdatePolicy } from '../manifests/policies';

/** Lets the Components of a namespace act as a user or a group. */
export interface AllowedIdentity {
  /** The namespace of the Components, or `*` for every namespace. */
  readonly namespace: string;

  /** The user or the group. */
  readonly name: string;
}

/** Properties of `ComponentOperator`. */
export interface ComponentOperatorProps {
  /** The cluster to run in. It can have one operator. */
  readonly cluster: IAccessManagedCluster;

  /**
   * The service account, in each Component's own namespace, that the operator acts as unless the Component names another.
   *
   * With it, the operator serves only the namespaces of `addTenant`, and is no cluster admin.
   *
   * @default - none: the operator is a cluster admin, and so is whoever may create a Component
   */
  readonly defaultServiceAccount?: string;

  /**
   * The users that Components may act as, beyond the service accounts of their own namespace.
   *
   * @default - none
   */
  readonly allowedUsers?: AllowedIdentity[];

  /**
   * The groups that Components may act as.
   *
   * @default - none
   */
  readonly allowedGroups?: AllowedIdentity[];

  /**
   * Whether a Component may name a source or a dependency in another namespace.
   *
   * @default false
   */
  readonly allowCrossNamespaceRefs?: boolean;

  /**
   * Where sources may come from: `host`, `host:port`, `*.suffix` or `*`, for all, or after `NAMESPACE=` for one tenant.
   *
   * A bucket is `BUCKET.s3.amazonaws.com`. The hosts of the app's own Components and charts are added.
   *
   * @default - only those
   */
  readonly allowedSourceHosts?: string[];

  /**
   * Where the artifacts of Flux sources may come from.
   *
   * @default - Flux's source-controller in the namespace flux-system
   */
  readonly allowedFluxHosts?: string[];

  /**
   * The API servers that a Component's kubeconfig may name.
   *
   * @default - any
   */
  readonly allowedKubeconfigHosts?: string[];

  /**
   * The largest archive. It may unpack to four times as much.
   *
   * @default Size.mebibytes(16)
   */
  readonly maxSourceSize?: Size;

  /**
   * The time limit of a download.
   *
   * @default Duration.minutes(1)
   */
  readonly sourceTimeout?: Duration;

  /**
   * How often to ask whether a source has changed.
   *
   * @default Duration.seconds(30)
   */
  readonly sourcePollInterval?: Duration;

  /**
   * The time limit of a render.
   *
   * @default Duration.seconds(30)
   */
  readonly renderTimeout?: Duration;

  /**
   * The adoption policy of Components that set none.
   *
   * @default AdoptionPolicy.IF_UNOWNED
   */
  readonly adoptionPolicy?: AdoptionPolicy;

  /**
   * The update policy of Components that set none.
   *
   * @default ObjectUpdatePolicy.SSA_OVERRIDE
   */
  readonly updatePolicy?: ObjectUpdatePolicy;

  /**
   * The delete policy of Components that set none.
   *
   * @default ObjectDeletePolicy.DELETE
   */
  readonly deletePolicy?: ObjectDeletePolicy;

  /**
   * The policy for missing namespaces, of Components that set none.
   *
   * @default MissingNamespacesPolicy.CREATE
   */
  readonly missingNamespacesPolicy?: MissingNamespacesPolicy;

  /**
   * How often unchanged objects are written again, for Components that do not say.
   *
   * @default Duration.hours(1)
   */
  readonly reapplyInterval?: Duration;

  /**
   * The field manager of applied objects. Choose it before the first Component exists.
   *
   * @default - the operator's own
   */
  readonly fieldOwner?: string;

  /**
   * The finalizer on Components. Choose it before the first Component exists.
   *
   * @default - the operator's own
   */
  readonly finalizer?: string;

  /**
   * How many Components are worked on at once.
   *
   * @default 16
   */
  readonly maxConcurrentReconciles?: number;

  /**
   * The most watches of applied and looked-up objects. Beyond it, changes are noticed at each Component's interval.
   *
   * @default 2000
   */
  readonly maxWatches?: number;

  /**
   * Whether the operator logs at the level `debug`.
   *
   * @default false
   */
  readonly debugLogging?: boolean;

  /**
   * The operator's own namespace. Whoever can create pods there has the operator's rights.
   *
   * @default 'eks-access-operator'
   */
  readonly namespace?: string;

  /**
   * How many pods run. One leads, and the others stand by.
   *
   * @default 2
   */
  readonly replicas?: number;

  /**
   * The memory limit of a pod, of which the renderers get half. At least 512 MiB.
   *
   * @default Size.mebibytes(1536)
   */
  readonly memoryLimit?: Size;

  /**
   * The namespaces and CIDR blocks that a NetworkPolicy lets read the metrics, which name every tenant's Components.
   *
   * @default - the pods of every namespace but those of this app's tenants that are not `clusterWide`
   */
  readonly metricsReaders?: string[];

  /**
   * Where the operator's pods run, and with what environment. Downloads honour `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` from it.
   *
   * @default - any Linux node of the image's architecture that has no taint
   */
  readonly pods?: PodOptions;

  /**
   * A prebuilt image, by its full reference.
   *
   * @default - a Docker asset, built when the app is deployed
   */
  readonly image?: string;

  /**
   * The platform of the image, and of the nodes that run it.
   *
   * @default - ARM_64 if every Linux nodegroup of the app is, otherwise X86_64
   */
  readonly architecture?: ec2.InstanceArchitecture;

  /**
   * Whether the deployment waits until the operator runs.
   *
   * @default true
   */
  readonly waitForReady?: boolean;
}

/** Options of `ComponentOperator.addTenant`. */
export interface TenantOptions {
  /** The tenant's namespace. It is created, and deleted with the tenant. One that exists already is used and never deleted. */
  readonly namespace: string;

  /**
   * Whether the tenant declares its namespace. Turn it off if another construct does, and make the tenant depend on that one.
   *
   * @default true
   */
  readonly createNamespace?: boolean;

  /**
   * The service account to create.
   *
   * @default - the operator's `defaultServiceAccount`
   */
  readonly serviceAccountName?: string;

  /**
   * The ClusterRole whose rights the account gets. With `admin` or `edit`, it may also apply Gateway API routes in its namespace.
   *
   * @default - admin, or cluster-admin if the tenant is `clusterWide`
   */
  readonly clusterRole?: string;

  /**
   * Whether the account has that role in the whole cluster, as the platform team's add-ons need.
   *
   * Whoever may create a Component or a pod in the namespace then has those rights too.
   *
   * @default false
   */
  readonly clusterWide?: boolean;

  /**
   * Labels of the namespace, such as its Pod Security level.
   *
   * @default - none
   */
  readonly namespaceLabels?: Record<string, string>;
}

/** Options of `ComponentOperator.addComponent`. */
export interface ComponentOptions {
  /** The Component's namespace, which decides whose rights it has. */
  readonly namespace: string;

  /** The Component's name, and by default its release's. */
  readonly name: string;

  /** The Helm chart or the Kustomize folder. */
  readonly source: ComponentSource;

  /**
   * The folder within the source.
   *
   * @default - the root, or its only folder if that is a chart
   */
  readonly path?: string;

  /**
   * The templates' values. They may hold tokens.
   *
   * @default - none
   */
  readonly values?: Record<string, any>;

  /**
   * The service account to act as, in the Component's namespace.
   *
   * @default - the operator's `defaultServiceAccount`
   */
  readonly serviceAccountName?: string;

  /**
   * Any other fields of the Component's spec, such as `dependencies` and `valuesFrom`.
   *
   * @default - none
   */
  readonly spec?: Record<string, any>;

  /**
   * Whether the deployment waits until the Component is ready, and fails if it does not become so.
   *
   * @default - the operator's `waitForReady`
   */
  readonly waitForReady?: boolean;

  /**
   * The time limit for applying, and for deleting. From 30 seconds to 15 minutes.
   *
   * @default Duration.minutes(15)
   */
  readonly timeout?: Duration;
}
