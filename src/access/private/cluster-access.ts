import { Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { RegionInfo } from 'aws-cdk-lib/region-info';
import { IConstruct } from 'constructs';
import { Identity } from './identity';
import { EntryContext } from '../../contract/entries';
import { fail } from '../../private/diagnostics';
import { literal } from '../../private/tokens';
import type { IAccessManagedCluster } from '../../cluster/cluster-base';
import { AccessMechanism } from '../../cluster/modes';

// Registered, so that a cluster and a grant may come from two copies of this library.
const ACCESS = Symbol.for('cdk-eks-access.ClusterAccess');

export interface ClusterAccessSettings {
  readonly identity: Identity;
  /** Whether this construct creates the cluster. */
  readonly created: boolean;
  /** Whether EKS is known to make an entry for the role that deploys the cluster. */
  readonly creatorIsAdmin?: boolean;
  readonly adminRole?: iam.IRole;
  /** Whether the endpoint is private or limited to some addresses. */
  readonly restrictedEndpoint: boolean;
  readonly handlerSubnets?: ec2.SubnetSelection;
  /** Set while a lookup is pending. The mode is then a stand-in, and nothing may be refused because of it. */
  readonly provisional?: boolean;
}

/** What grants, nodegroups and the handler need to know of a cluster, beyond its public attributes. */
export class ClusterAccess {
  public static of(user: IConstruct, cluster: IAccessManagedCluster): ClusterAccess {
    return (cluster as { [ACCESS]?: ClusterAccess } | undefined)?.[ACCESS]
      ?? fail(user, 'cluster is not an AccessManagedCluster. Wrap a cluster of aws-eks or aws-eks-v2 with AccessManagedCluster.fromCluster().');
  }

  public readonly stack: Stack;
  public readonly context: EntryContext;

  constructor(public readonly cluster: IAccessManagedCluster, public readonly settings: ClusterAccessSettings) {
    this.stack = Stack.of(cluster);
    const region = literal(this.stack.region);
    this.context = { account: literal(this.stack.account), partition: region && RegionInfo.get(region).partition };
    Object.defineProperty(cluster, ACCESS, { value: this });
  }

  public get writesEntries(): boolean {
    return this.cluster.accessMechanism !== AccessMechanism.AWS_AUTH;
  }

  public get writesRows(): boolean {
    return this.cluster.accessMechanism !== AccessMechanism.ACCESS_ENTRIES;
  }
}
