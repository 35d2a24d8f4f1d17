import { RemovalPolicy, Size } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { AccessEntryOptions } from '../access/grant-options';
import { AccessPrincipal } from '../access/principal';
import { IAccessManagedCluster } from '../cluster/cluster-base';
import { GatewayInstance } from '../gateway/gateway-instance';
import { IComponentOperator } from '../operator/operator-interface';
import { WorkloadIdentityType } from '../workloads/workload-identity-props';

/** What a member may do in the team's namespaces. Each is Kubernetes' role of that name, with the custom resources that aggregate into it. */
export enum TeamLevel {
  /** Reading, but neither Secrets nor Components. */
  VIEW = 'view',
  /** Reading and writing workloads, Secrets, Components and routes, and acting as the namespaces' service accounts. */
  EDIT = 'edit',
  /** The same, and Roles and RoleBindings. */
  ADMIN = 'admin',
}

/** A level of the Pod Security Standards. */
export enum PodSecurityLevel {
  /** Any pod, even one that takes over its node. */
  PRIVILEGED = 'privileged',
  /** No privileged pods, and no access to the node. */
  BASELINE = 'baseline',
  /** The same, and pods must run as a user other than root, with no capabilities. */
  RESTRICTED = 'restricted',
}

/** Someone in a team. */
export interface TeamMember extends AccessEntryOptions {
  /** Who it is. A principal may be in several teams, and have other grants too. */
  readonly principal: AccessPrincipal;

  /**
   * What it may do.
   *
   * @default TeamLevel.EDIT
   */
  readonly level?: TeamLevel;
}

/** The most that each of a team's namespaces may hold. */
export interface TeamQuota {
  /**
   * The number of pods.
   *
   * @default 500
   */
  readonly pods?: number;

  /**
   * The sum of the pods' CPU requests, in cores. A container that requests none then gets 100 millicores.
   *
   * @default - no limit
   */
  readonly cpu?: number;

  /**
   * The sum of the pods' memory requests. A container that requests none then gets 128 MiB.
   *
   * @default - no limit
   */
  readonly memory?: Size;

  /**
   * The sum of the volume claims.
   *
   * @default - no limit
   */
  readonly storage?: Size;

  /**
   * More limits, as in a ResourceQuota's `hard`, such as `{ 'services.loadbalancers': '0' }`.
   *
   * @default - none
   */
  readonly hard?: Record<string, string>;
}

/** A service account of a team, with an IAM role. Whoever may run pods in its namespace can use the role. */
export interface TeamWorkloadIdentity {
  /** The service account to create. */
  readonly serviceAccountName: string;

  /**
   * One of the team's namespaces.
   *
   * @default - the first
   */
  readonly namespace?: string;

  /**
   * The role.
   *
   * @default - a new role
   */
  readonly role?: iam.IRole;

  /**
   * How the pods get the role.
   *
   * @default WorkloadIdentityType.POD_IDENTITY
   */
  readonly type?: WorkloadIdentityType;
}

/** Properties of a `Team`. */
export interface TeamProps {
  /** The cluster. */
  readonly cluster: IAccessManagedCluster;

  /** The team's namespaces. One that exists is taken over, unless another stack or a Component owns it. */
  readonly namespaces: string[];

  /**
   * Who is in the team.
   *
   * @default - nobody
   */
  readonly members?: TeamMember[];

  /**
   * The level that the namespaces enforce.
   *
   * @default PodSecurityLevel.BASELINE
   */
  readonly podSecurity?: PodSecurityLevel;

  /**
   * More labels for the namespaces.
   *
   * @default - none
   */
  readonly namespaceLabels?: Record<string, string>;

  /**
   * The quota of each namespace.
   *
   * @default - the defaults of `TeamQuota`
   */
  readonly quota?: TeamQuota;

  /**
   * Whether each namespace gets a NetworkPolicy that admits only the team's own pods, the gateway's namespace and `allowIngressFrom`.
   *
   * It has an effect only if the cluster's network plugin enforces policies.
   *
   * @default true
   */
  readonly networkPolicy?: boolean;

  /**
   * More namespaces whose pods may connect, such as that of Prometheus.
   *
   * @default - none
   */
  readonly allowIngressFrom?: string[];

  /**
   * Makes each namespace a tenant of this operator, which must have a `defaultServiceAccount`.
   *
   * @default - the team cannot use Components
   */
  readonly operator?: IComponentOperator;

  /**
   * The Gateway that serves `hostnames`, such as an `XdsGateway`'s `defaultGateway`.
   *
   * @default - the team cannot write routes
   */
  readonly gateway?: GatewayInstance;

  /**
   * The team's hosts, which may begin with `*.`. Each gets a listener to which only the team's routes attach.
   *
   * @default - none
   */
  readonly hostnames?: string[];

  /**
   * A TLS Secret in the Gateway's namespace, with which those listeners speak HTTPS.
   *
   * @default - plain HTTP
   */
  readonly certificateSecretName?: string;

  /**
   * Service accounts with IAM roles.
   *
   * @default - none
   */
  readonly workloadIdentities?: TeamWorkloadIdentity[];

  /**
   * What happens to a namespace, and all that it holds, when it leaves the team or the team leaves the app: `RETAIN` or `DESTROY`.
   *
   * Members' rights always go, and so do the team's Components.
   *
   * @default RemovalPolicy.RETAIN
   */
  readonly removalPolicy?: RemovalPolicy;
}
