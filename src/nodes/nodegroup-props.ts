import { Duration } from 'aws-cdk-lib';
import * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import * as iam from 'aws-cdk-lib/aws-iam';
import { NodegroupOptions } from './nodegroup-options';
import { AccessEntryOptions } from '../access/grant-options';

/** How a node is drained before it is terminated. */
export interface DrainOptions {
  /**
   * How long evictions may wait for disruption budgets, at most 13 minutes. The node is terminated after that, drained or not.
   *
   * @default Duration.minutes(10)
   */
  readonly timeout?: Duration;
}

/** How a rolling update waits for its new nodes. */
export interface WaitForJoinOptions {
  /**
   * How long a node may take to become ready, at most 13 minutes.
   *
   * @default - 10 minutes, or 13 on Windows
   */
  readonly timeout?: Duration;

  /**
   * How many nodes are replaced at once.
   *
   * @default 1
   */
  readonly maxBatchSize?: number;
}

/** Properties of a `SelfManagedNodegroup`. */
export interface SelfManagedNodegroupProps extends NodegroupOptions, AccessEntryOptions {
  /**
   * A mix of On-Demand and Spot instances. Its fields override those that `spot` sets.
   *
   * @default - as `spot` says
   */
  readonly instancesDistribution?: autoscaling.InstancesDistribution;

  /**
   * Whether a Spot instance is replaced when it is at risk, before it is interrupted.
   *
   * @default - true with `spot`
   */
  readonly capacityRebalance?: boolean;

  /**
   * Whether the nodes get public addresses.
   *
   * @default - as their subnet says
   */
  readonly associatePublicIpAddress?: boolean;

  /**
   * The nodes' instance profile. An imported one needs its `role` given too.
   *
   * @default - a new one
   */
  readonly instanceProfile?: iam.IInstanceProfile;

  /**
   * How nodes are replaced when their launch template changes.
   *
   * @default - one at a time, with a pause for each new node to join: 3 minutes, or 10 on Windows
   */
  readonly updatePolicy?: autoscaling.UpdatePolicy;

  /**
   * Drains each node before it is terminated by scaling in, a rolling update or the group's deletion. It needs the Lambda function.
   *
   * @default - nodes are terminated with their pods running
   */
  readonly drain?: DrainOptions;

  /**
   * Whether the group has the tags by which Cluster Autoscaler finds it, and learns its labels and taints while it has no node.
   *
   * @default false
   */
  readonly autoscalerTags?: boolean;

  /**
   * Tags for the access entry. Those of `Tags.of(stack)` stay off it, since tagging a node's entry has failed stack updates.
   *
   * @default - none
   */
  readonly entryTags?: Record<string, string>;

  /**
   * Makes a rolling update wait until each new node is ready in the cluster, and roll back if one is not. It needs the Lambda function.
   *
   * @default - the update pauses for each node, and goes on whether or not it has joined
   */
  readonly waitForJoin?: WaitForJoinOptions;
}
