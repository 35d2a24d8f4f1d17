import { randomUUID } from 'node:crypto';
import { BusEvent, busEvent } from './event-bridge';
import { AwsError, Environment, HOME, HttpRequest, NotModelled, Operation, arnIn, queryParameters, queryResult } from './service';

export interface Instance {
  readonly id: string;
  readonly imageId: string;
  readonly userData: string;
  /** Why it did not join the cluster, if it tried and failed. */
  problem?: string;
}

export interface Group {
  readonly name: string;
  readonly arn: string;
  /** The role that its instances have. */
  roleArn?: string;
  tags: Record<string, string>;
  /** Its terminating hooks' metadata, by their names. */
  readonly hooks: Map<string, string | undefined>;
  readonly launchHooks: Map<string, { metadata?: string; defaultResult: string }>;
  launchTemplate?: { readonly id: string; readonly version: string };
  readonly instances: Instance[];
  readonly terminated: Instance[];
}

/** An instance that a lifecycle hook holds back. */
export interface LifecycleAction {
  /** What EventBridge delivers. */
  readonly event: BusEvent;
  /** `CONTINUE` or `ABANDON`, once it has been completed. */
  result?: string;
}

/** Groups and their hooks. `Fleet` launches their instances. Serves CompleteLifecycleAction and RecordLifecycleActionHeartbeat. */
export class AutoScaling {
  public readonly groups = new Map<string, Group>();
  /** Picks the instances that fail to boot, whatever their user data. */
  public breaks?: (instance: Instance) => boolean;
  private readonly actions: LifecycleAction[] = [];

  public constructor(private readonly environment: Environment = HOME) {}

  public addGroup(name: string): Group {
    if (this.groups.has(name)) {
      throw new AwsError('AlreadyExists', `AutoScalingGroup by this name already exists - ${name}`);
    }
    const arn = arnIn(this.environment, 'autoscaling', `autoScalingGroup:${randomUUID()}:autoScalingGroupName/${name}`);
    const group = { name, arn, tags: {}, hooks: new Map(), launchHooks: new Map(), instances: [], terminated: [] };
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
    const group = this.group(groupName);
    if (group.hooks.size !== 1) {
      throw new NotModelled(`a termination in a group with ${group.hooks.size} lifecycle hooks`);
    }
    const [[hook, metadata]] = group.hooks;
    return this.hold(group, instanceId, 'TERMINATING', hook, metadata);
  }

  public hold(group: Group, instanceId: string, transition: 'LAUNCHING' | 'TERMINATING', hook: string, metadata?: string): LifecycleAction {
    const type = `EC2 Instance-${transition === 'LAUNCHING' ? 'launch' : 'terminate'} Lifecycle Action`;
    const event = busEvent(this.environment, 'aws.autoscaling', type, [group.arn], {
      LifecycleActionToken: randomUUID(),
      AutoScalingGroupName: group.name,
      LifecycleHookName: hook,
      EC2InstanceId: instanceId,
      LifecycleTransition: `autoscaling:EC2_INSTANCE_${transition}`,
      NotificationMetadata: metadata,
    });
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
