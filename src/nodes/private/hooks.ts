import { Duration, Lazy, Names, Stack } from 'aws-cdk-lib';
import * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import * as events from 'aws-cdk-lib/aws-events';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import { IAccessManagedCluster } from '../../cluster/cluster-base';
import { ClusterHandler } from '../../handler/handler';
import { fail } from '../../private/diagnostics';
import { topStack } from '../../private/logical-ids';
import { allow } from '../../private/policies';

/** The function runs for 14 minutes at most, and must still report. */
export const MAX_HOOK_TIMEOUT = Duration.minutes(13);
/** Each is a statement in the function's resource policy, which holds 20 KB. */
const MAX_HOOKS = 40;

const KINDS = {
  drain: { prop: 'drain', event: 'terminate', transition: 'TERMINATING', heartbeat: Duration.minutes(15) },
  join: { prop: 'waitForJoin', event: 'launch', transition: 'LAUNCHING', heartbeat: Duration.minutes(2) },
};

/**
 * Sends a group's terminating or launching instances to the handler.
 *
 * All of this must be there before the group changes and after it has gone, and so cannot refer to it. The hook's name links the two.
 */
export class Hook extends Construct {
  private readonly hookName: string;
  private group?: autoscaling.CfnAutoScalingGroup;

  constructor(scope: Construct, id: string, cluster: IAccessManagedCluster, private readonly kind: keyof typeof KINDS, timeout: Duration) {
    super(scope, id);
    const { prop, event } = KINDS[kind];
    const timeoutSeconds = timeout.toSeconds();
    if (timeoutSeconds < 1 || timeoutSeconds > MAX_HOOK_TIMEOUT.toSeconds()) {
      fail(scope, `${prop}.timeout is ${timeout.toHumanString()}. Give from 1 second to ${MAX_HOOK_TIMEOUT.toHumanString()}, known at synth.`);
    }
    const handler = ClusterHandler.of(this, cluster);
    if (++handler.rules > MAX_HOOKS) {
      fail(scope, `one stack's function takes ${MAX_HOOKS} uses of drain and waitForJoin together, and this is one more. Put this group in another stack.`);
    }
    this.node.addDependency(...handler.kubernetesAccess(), this.policy(handler));
    this.hookName = `${topStack(this).stackName}-${Names.uniqueResourceName(this, { maxLength: 100 })}`;

    const logicalId = Lazy.string({ produce: () => this.group!.logicalId });
    const waiter = kind === 'join' ? `,"stackId":"${Stack.of(this).stackId}","logicalId":"${logicalId}"` : '';
    const rule = new events.CfnRule(this, 'Rule', {
      eventPattern: {
        'source': ['aws.autoscaling'],
        'detail-type': [`EC2 Instance-${event} Lifecycle Action`],
        'detail': { LifecycleHookName: [this.hookName] },
      },
      targets: [{
        id: 'Handler',
        arn: handler.function.functionArn,
        inputTransformer: { inputPathsMap: { detail: '$.detail' }, inputTemplate: `{"${kind}":<detail>,"timeoutSeconds":${timeoutSeconds}${waiter}}` },
      }],
    });
    new lambda.CfnPermission(this, 'Permission', {
      action: 'lambda:InvokeFunction',
      functionName: handler.function.functionArn,
      principal: 'events.amazonaws.com',
      sourceArn: rule.attrArn,
    });
  }

  public attach(group: autoscaling.AutoScalingGroup): void {
    const { transition, heartbeat } = KINDS[this.kind];
    const resource = this.group = group.node.defaultChild as autoscaling.CfnAutoScalingGroup;
    // A hook that is a resource of its own would be deleted before the group.
    resource.lifecycleHookSpecificationList = [
      ...resource.lifecycleHookSpecificationList as autoscaling.CfnAutoScalingGroup.LifecycleHookSpecificationProperty[] ?? [],
      {
        lifecycleHookName: this.hookName,
        lifecycleTransition: `autoscaling:EC2_INSTANCE_${transition}`,
        heartbeatTimeout: heartbeat.toSeconds(),
        defaultResult: 'CONTINUE',
      },
    ];
    resource.tags.setTag(this.tag, this.hookName, 0, false);
    resource.node.addDependency(this);
  }

  private get tag(): string {
    return `eks-access.dev/${this.kind}`;
  }

  /** One for all the stack's groups, since a role's policies hold 10,240 characters in all. */
  private policy(handler: ClusterHandler): Construct {
    const { partition, region, account, stackId } = Stack.of(this);
    const completion = new iam.PolicyStatement({
      actions: ['autoscaling:CompleteLifecycleAction'],
      resources: [`arn:${partition}:autoscaling:${region}:${account}:autoScalingGroup:*:autoScalingGroupName/*`],
      conditions: { StringLike: { [`autoscaling:ResourceTag/${this.tag}`]: `${topStack(this).stackName}-*` } },
    });
    const statements = this.kind === 'join' ? [completion, allow(['cloudformation:SignalResource'], stackId)] : [completion];
    return handler.policy(this.node.id, statements, "The policy must exist before the groups and after them, so it names them by a tag's value.");
  }
}
