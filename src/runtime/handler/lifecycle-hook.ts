import { CompleteLifecycleActionCommand } from '@aws-sdk/client-auto-scaling';
import { LambdaContext } from './cloudformation';
import { drainInstance } from './drain';
import { Invocation } from './invocation';
import { Environment } from './resource';

/** The input of the rule that matches "EC2 Instance-terminate Lifecycle Action". */
export interface DrainEvent {
  /** The event's `detail`. */
  readonly drain: {
    readonly AutoScalingGroupName: string;
    readonly LifecycleHookName: string;
    readonly LifecycleActionToken?: string;
    readonly EC2InstanceId: string;
  };
  readonly timeoutSeconds?: number | string;
}

/** Kept back from draining, to complete the hook in. */
const COMPLETION_MS = 30_000;

/** Drains for as long as it may, and then lets the instance go, whatever came of that. */
export async function handleLifecycleHook({ drain, timeoutSeconds }: DrainEvent, lambda: LambdaContext, environment: Environment): Promise<void> {
  const { AutoScalingGroupName, LifecycleHookName, LifecycleActionToken, EC2InstanceId: instanceId } = drain;
  const { log, clusterName } = environment;
  const remainingMs = lambda.getRemainingTimeInMillis();
  const draining = new Invocation(environment, clusterName, remainingMs - Math.min(COMPLETION_MS, remainingMs / 5), Number(timeoutSeconds) * 1000);
  try {
    await draining.run(async () => drainInstance(await draining.connect(await draining.cluster()), instanceId, draining));
  } catch (error) {
    log('The instance goes without being fully drained', { instanceId, error: (error as Error).message });
  }

  const command = new CompleteLifecycleActionCommand({
    AutoScalingGroupName, LifecycleHookName, LifecycleActionToken, InstanceId: instanceId, LifecycleActionResult: 'CONTINUE',
  });
  const completing = new Invocation(environment, clusterName, lambda.getRemainingTimeInMillis());
  try {
    await completing.run(() => completing.retry(() => environment.aws.autoScaling.send(command, { abortSignal: completing.signal })));
    log('Completed the hook', { instanceId });
  } catch (error) {
    // The event came twice, or the hook or the group has gone.
    if ((error as Error).name !== 'ValidationError') {
      throw error;
    }
    log('The hook is no longer waiting', { instanceId, error: (error as Error).message });
  }
}
