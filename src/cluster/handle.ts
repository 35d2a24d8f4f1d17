import { Stack } from 'aws-cdk-lib';
import { RegionInfo } from 'aws-cdk-lib/region-info';
import { IConstruct } from 'constructs';
import type { IAccessManagedCluster } from './cluster-base';
import type { FromEksV2Options } from './cluster-options';
import type { AccessOptions } from './cluster-props';
import { AccessMechanism } from './modes';
import { checkReach } from './reach';
import { ClusterEnvironment, ClusterState } from './state';
import { EntryContext } from '../contract/entries';
import { fail } from '../private/diagnostics';
import { literal, referencedResource } from '../private/tokens';

// Registered, so that a cluster and a grant may come from two copies of this library.
const HANDLE = Symbol.for('cdk-eks-access.ClusterHandle');

export interface HandleSettings extends AccessOptions {
  /** Whether this construct creates the cluster. */
  readonly created: boolean;
  /** Whether EKS is known to make an entry for the role that deploys the cluster. */
  readonly creatorIsAdmin?: boolean;
  /** Where the cluster is, if that is not where this construct's stack is. */
  readonly env?: ClusterEnvironment;
  readonly fromEksV2?: FromEksV2Options;
  /** Whether the endpoint is private or limited to some addresses. */
  readonly restrictedEndpoint: boolean;
  /** Set while a lookup is pending. The mode is then a stand-in, and nothing may be refused because of it. */
  readonly provisional?: boolean;
  /** Turns on what Windows nodes need, or warns of what cannot be turned on from here. Returns what the nodes must wait for. */
  readonly enableWindows: (nodegroup: IConstruct) => IConstruct[];
}

/** The state of the cluster that a construct was given as a prop. */
export function clusterState(user: IConstruct, cluster: IAccessManagedCluster): ClusterState {
  return ClusterHandle.of(user, cluster).state;
}

/** One construct that creates or imports a cluster: how it says to reach the cluster. What is known of the cluster itself is in `state`. */
export class ClusterHandle {
  public static of(user: IConstruct, cluster: IAccessManagedCluster): ClusterHandle {
    return (cluster as { [HANDLE]?: ClusterHandle } | undefined)?.[HANDLE]
      ?? fail(user, 'cluster is not an AccessManagedCluster. Wrap a cluster of aws-eks or aws-eks-v2 with AccessManagedCluster.fromCluster().');
  }

  /** The handle for a construct that puts a resource for the cluster in its own stack. */
  public static reachedBy(user: IConstruct, cluster: IAccessManagedCluster): ClusterHandle {
    const handle = ClusterHandle.of(user, cluster);
    checkReach(user, handle.state);
    return handle;
  }

  public readonly stack: Stack;
  public readonly context: EntryContext;
  public readonly state: ClusterState;
  /** How to add an admin, for a user who did not write the app. */
  public adminAdvice?: string;

  constructor(public readonly cluster: IAccessManagedCluster, public readonly settings: HandleSettings) {
    this.stack = Stack.of(cluster);
    const region = literal(this.stack.region);
    this.context = { account: literal(this.stack.account), partition: region && RegionInfo.get(region).partition };
    const home = referencedResource(cluster.clusterName)?.stack ?? settings.env ?? this.stack;
    this.state = ClusterState.find(cluster, { account: home.account, region: home.region }, cluster.clusterName);
    if (settings.created) {
      this.state.creator = this;
    }
    Object.defineProperty(cluster, HANDLE, { value: this });
  }

  /** The cluster's name, with no reference to its resource if synth knows it. What the cluster itself waits for can use this. */
  public get plainName(): string {
    return this.state.name.construct ? this.cluster.clusterName : this.state.name.label;
  }

  public get writesEntries(): boolean {
    return this.cluster.accessMechanism !== AccessMechanism.AWS_AUTH;
  }

  public get writesRows(): boolean {
    return this.cluster.accessMechanism !== AccessMechanism.ACCESS_ENTRIES;
  }
}
