import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { Construct } from 'constructs';
import { createContents } from './private/contents';
import { AccessPrincipal } from '../access/principal';
import { IAccessManagedCluster } from '../cluster/cluster-base';
import { AccessOptions } from '../cluster/cluster-props';
import { SelfManagedNodegroup } from '../nodes/nodegroup';

/** Properties of an `EksctlCluster`. */
export interface EksctlClusterProps extends AccessOptions {
  /** The path of an eksctl `ClusterConfig`, in YAML or JSON. */
  readonly file: string;

  /**
   * Whether unsupported and misspelt keys are warnings. They are listed with their lines either way.
   *
   * @default - they are an error
   */
  readonly ignoreUnsupported?: boolean;

  /**
   * The file's cluster, if it exists already. Only the file's nodegroups and access are then added, and the cluster's own options apply.
   *
   * @default - the file's cluster is created
   */
  readonly existingCluster?: IAccessManagedCluster;

  /**
   * Whether the file's access entries may exist already. Each is then taken over, and deleted when it leaves the file.
   *
   * It cannot be switched for deployed entries.
   *
   * @default false
   */
  readonly adopt?: boolean;

  /**
   * Whether the file's access entries stay when they leave the stack, so that another stack can adopt them.
   *
   * @default false
   */
  readonly retainEntries?: boolean;

  /**
   * Cluster admins besides the file's. Under eksctl the caller is one; here the creator is CloudFormation's role.
   *
   * @default - none
   */
  readonly admins?: AccessPrincipal[];

  /**
   * Whether the log group of `logRetentionInDays` may exist already. See the cluster's prop of this name.
   *
   * @default false
   */
  readonly adoptLogGroup?: boolean;

  /**
   * Whether managed nodegroups are upgraded when the file's `version` is raised.
   *
   * @default true
   */
  readonly nodesFollowVersion?: boolean;
}

/** The cluster, nodegroups, add-ons and access that an eksctl file describes. Nothing in the file is dropped in silence. */
export class EksctlCluster extends Construct {
  /** The cluster. */
  public readonly cluster: IAccessManagedCluster;
  /** The file's `nodeGroups`, by name. */
  public readonly nodegroups: Record<string, SelfManagedNodegroup>;
  /** The file's `managedNodeGroups`, by name. */
  public readonly managedNodegroups: Record<string, eks.Nodegroup>;

  constructor(scope: Construct, id: string, props: EksctlClusterProps) {
    super(scope, id);
    const created = createContents(this, props);
    this.cluster = created.cluster;
    this.nodegroups = created.nodegroups;
    this.managedNodegroups = created.managedNodegroups;
  }
}
