import { randomUUID } from 'node:crypto';
import { ACCOUNT, AwsError, HttpRequest, NotModelled, Operation, REGION, queryParameters, queryResult } from './service';

export interface Group {
  readonly name: string;
  readonly arn: string;
  /** The role that its instances have. */
  roleArn?: string;
  tags: Record<string, string>;
  /** Its terminating hooks' metadata, by their names. */
  readonly hooks: Map<string, string | undefined>;
}

/** An instance that a lifecycle hook holds back. */
export interface LifecycleAction {
  /** What EventBridge delivers. */
  readonly event: { detail: Record<string, string | undefined> } & Record<string, unknown>;
  /** `CONTINUE` or `ABANDON`, once it has been completed. */
  result?: string;
}

/** Groups and their terminating hooks. No instance runs. Serves CompleteLifecycleAction and RecordLifecycleActionHeartbeat. */
export class AutoScaling {
  public readonly groups = new Map<string, Group>();
  /** The name of each launch template's instance profile, by the template's id. */
  public readonly launchTemplates = new Map<string, string>();
  private readonly actions: LifecycleAction[] = [];

  public addGroup(name: string): Group {
    const arn = `arn:aws:autoscaling:${REGION}:${ACCOUNT}:autoScalingGroup:${randomUUID()}:autoScalingGroupName/${name}`;
    const group = { name, arn, tags: {}, hooks: new Map() };
    this.groups.set(name, group);
    return group;
  }

  public group(name: string): Group {
    const group = this.groups.get(name);
    if (!group) {
      throw new AwsError('ValidationError', `AutoScalingGroup name not found - ${name}`);
    }
    return group;
  }

  /** Starts to terminate an instance of a group that has one hook. */
  public terminate(groupName: string, instanceId: string): LifecycleAction {
    const { arn, hooks } = this.group(groupName);
    if (hooks.size !== 1) {
      throw new NotModelled(`a termination in a group with ${hooks.size} lifecycle hooks`);
    }
    const [[LifecycleHookName, NotificationMetadata]] = hooks;
    const event = {
      'version': '0',
      'id': randomUUID(),
      'detail-type': 'EC2 Instance-terminate Lifecycle Action',
      'source': 'aws.autoscaling',
      'account': ACCOUNT,
      'time': new Date().toISOString(),
      'region': REGION,
      'resources': [arn],
      'detail': {
        LifecycleActionToken: randomUUID(),
        AutoScalingGroupName: groupName,
        LifecycleHookName,
        EC2InstanceId: instanceId,
        LifecycleTransition: 'autoscaling:EC2_INSTANCE_TERMINATING',
        NotificationMetadata,
      },
    };
    this.actions.push({ event });
    return this.actions.at(-1)!;
  }

  public route(request: HttpRequest): Operation {
    const { action, input } = queryParameters(request);
    if (action !== 'CompleteLifecycleAction' && action !== 'RecordLifecycleActionHeartbeat') {
      throw new NotModelled(`autoscaling:${action}`);
    }
    const { name, arn, tags } = this.group(input.AutoScalingGroupName);
    const keys = Object.entries(tags).flatMap(([key, value]) => ['aws', 'autoscaling'].map((prefix) => [`${prefix}:ResourceTag/${key}`, value]));
    return {
      action: `autoscaling:${action}`,
      resource: arn,
      conditionKeys: Object.fromEntries(keys),
      run: () => {
        const pending = this.actions.find(({ event: { detail }, result }) => result === undefined
          && detail.AutoScalingGroupName === name && detail.LifecycleHookName === input.LifecycleHookName
          && (input.LifecycleActionToken ? detail.LifecycleActionToken === input.LifecycleActionToken : detail.EC2InstanceId === input.InstanceId));
        if (!pending) {
          throw new AwsError('ValidationError', `No active Lifecycle Action found with token ${input.LifecycleActionToken}`);
        }
        pending.result = input.LifecycleActionResult;
        return queryResult(action, {});
      },
    };
  }
}
