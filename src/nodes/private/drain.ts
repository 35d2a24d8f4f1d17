import { Duration, Names, Stack } from 'aws-cdk-lib';
import * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import * as events from 'aws-cdk-lib/aws-events';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import { IAccessManagedCluster } from '../../cluster/cluster-base';
import { ClusterHandler } from '../../handler/handler';
import { topStack } from '../../private/logical-ids';
import { fail } from '../../private/diagnostics';
import { acknowledgeNag } from '../../private/nag';
import { DrainOptions } from '../nodegroup-props';

const DRAIN_TAG = 'eks-access.dev/drain';
const DEFAULT_TIMEOUT = Duration.minutes(10);
/** The function runs for 14 minutes at most, and must still complete the hook. */
const MAX_TIMEOUT = Duration.minutes(13);
const HEARTBEAT = Duration.minutes(15);

/**
 * Sends a group's terminating instances to the handler.
 *
 * To drain on the group's deletion, all of this must outlive the group, and so cannot refer to it. The hook's name links the two.
 */
export class Drain extends Construct {
  private readonly hookName: string;

  constructor(scope: Construct, id: string, cluster: IAccessManagedCluster, options: DrainOptions) {
    super(scope, id);
    const timeoutSeconds = (options.timeout ?? DEFAULT_TIMEOUT).toSeconds();
    if (timeoutSeconds < 1 || timeoutSeconds > MAX_TIMEOUT.toSeconds()) {
      fail(scope, `drain.timeout is ${options.timeout!.toHumanString()}. Give from 1 second to ${MAX_TIMEOUT.toHumanString()}, known at synth.`);
    }
    const handler = ClusterHandler.of(this, cluster);
    this.node.addDependency(...handler.kubernetesAccess());
    this.hookName = `${topStack(this).stackName}-${Names.uniqueResourceName(this, { maxLength: 100 })}`;

    const rule = new events.CfnRule(this, 'Rule', {
      eventPattern: {
        'source': ['aws.autoscaling'],
        'detail-type': ['EC2 Instance-terminate Lifecycle Action'],
        'detail': { LifecycleHookName: [this.hookName] },
      },
      targets: [{
        id: 'Handler',
        arn: handler.function.functionArn,
        inputTransformer: { inputPathsMap: { detail: '$.detail' }, inputTemplate: `{"drain":<detail>,"timeoutSeconds":${timeoutSeconds}}` },
      }],
    });
    new lambda.CfnPermission(this, 'Permission', {
      action: 'lambda:InvokeFunction',
      functionName: handler.function.functionArn,
      principal: 'events.amazonaws.com',
      sourceArn: rule.attrArn,
    });
    const { partition, region, account } = Stack.of(this);
    const policy = new iam.Policy(this, 'Policy', {
      roles: [handler.role],
      statements: [new iam.PolicyStatement({
        actions: ['autoscaling:CompleteLifecycleAction'],
        resources: [`arn:${partition}:autoscaling:${region}:${account}:autoScalingGroup:*:autoScalingGroupName/*`],
        conditions: { StringEquals: { [`autoscaling:ResourceTag/${DRAIN_TAG}`]: this.hookName } },
      })],
    });
    acknowledgeNag(policy, 'IAM5', "The policy must exist before the group and after it, so it names the group by a tag's value.");
  }

  public attach(group: autoscaling.AutoScalingGroup): void {
    const resource = group.node.defaultChild as autoscaling.CfnAutoScalingGroup;
    // A hook that is a resource of its own would be deleted before the group.
    resource.lifecycleHookSpecificationList = [{
      lifecycleHookName: this.hookName,
      lifecycleTransition: 'autoscaling:EC2_INSTANCE_TERMINATING',
      heartbeatTimeout: HEARTBEAT.toSeconds(),
      defaultResult: 'CONTINUE',
    }];
    resource.tags.setTag(DRAIN_TAG, this.hookName, 0, false);
    resource.node.addDependency(this);
  }
}
