import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { IConstruct } from 'constructs';
import { IAccessManagedCluster } from '../cluster/cluster-base';

/** How the nodes of a `NodePool` are launched, by Auto Mode or by Karpenter. */
export interface INodeClass extends IConstruct {
  /** The cluster that the nodes join. */
  readonly cluster: IAccessManagedCluster;

  /** The API group of the class's object. */
  readonly apiGroup: string;

  /** The kind of the class's object. */
  readonly kind: string;

  /** The name of the class's object. */
  readonly nodeClassName: string;

  /** The nodes' operating system: `linux` or `windows`. */
  readonly operatingSystem: string;
}

/** What the node classes of Auto Mode and of Karpenter share. */
export interface NodeClassOptions {
  /**
   * The name of the class's object.
   *
   * @default - the construct's id, in lower case
   */
  readonly nodeClassName?: string;

  /**
   * The nodes' role. It gets its access to the cluster, and if this app creates it, the policies that a node needs.
   *
   * @default - a new role, or for Linux under Karpenter its `nodeRole`
   */
  readonly role?: iam.IRole;

  /**
   * The nodes' subnets.
   *
   * @default - the private subnets, else the isolated ones, else the public ones
   */
  readonly subnets?: ec2.SubnetSelection;

  /**
   * Security groups besides the cluster's own.
   *
   * @default - none
   */
  readonly securityGroups?: ec2.ISecurityGroup[];

  /**
   * Tags for the instances.
   *
   * @default - none
   */
  readonly tags?: Record<string, string>;

  /**
   * Any other fields of the object's spec. They override the library's.
   *
   * @default - none
   */
  readonly spec?: Record<string, any>;
}
