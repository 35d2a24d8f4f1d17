import { CompleteLifecycleActionCommand } from '@aws-sdk/client-auto-scaling';
import { SignalResourceCommand } from '@aws-sdk/client-cloudformation';
import { LambdaContext } from './cloudformation';
import { drainInstance } from './drain';
import { Invocation } from './invocation';
import { waitUntilJoined } from './nodes';
import { Context, Environment } from './resource';
import { KubeClient } from '../kube';

/** The `detail` of a lifecycle action's event. */
interface LifecycleAction {
  readonly AutoScalingGroupName: string;
  readonly LifecycleHookName: string;
  readonly LifecycleActionToken?: string;
  readonly EC2InstanceId: string;
}

/** The input of the rule that matches "EC2 Instance-terminate Lifecycle Action". */
export interface DrainEvent {
  readonly drain: LifecycleAction;
  readonly timeoutSeconds?: number | string;
}

/** The input of the rule that matches "EC2 Instance-launch Lifecycle Action". */
export interface JoinEvent {
  readonly join: LifecycleAction;
  readonly timeoutSeconds: number;
  /** The Auto Scaling group, as CloudFormation knows it. */
  readonly stackId: string;
  readonly logicalId: string;
}

/** Kept back from the work in the cluster, to report in. */
const REPORT_MS = 30_000;

/** Drains for as long as it may, and then lets the instance go, whatever came of that. */
export async function handleTermination({ drain, timeoutSeconds }: DrainEvent, lambda: LambdaContext, environment: Environment): Promise<void> {
  const instanceId = drain.EC2InstanceId;
  await inCluster(environment, lambda, Number(timeoutSeconds), (client, context) => drainInstance(client, instanceId, context))
    .catch((error: Error) => environment.log('The instance goes without being fully drained', { instanceId, error: error.message }));
  await completeHook(drain, lambda, environment);
}

/** Tells a rolling update whether a new instance has joined. The hook only brings the event here, and holds no instance back. */
export async function handleLaunch(event: JoinEvent, lambda: LambdaContext, environment: Environment): Promise<void> {
  const instanceId = event.join.EC2InstanceId;
  await completeHook(event.join, lambda, environment);
  let Status: 'SUCCESS' | 'FAILURE' = 'SUCCESS';
  try {
    await inCluster(environment, lambda, event.timeoutSeconds, (client, context) => waitUntilJoined(client, instanceId, context));
  } catch (error) {
    environment.log('The instance has not joined', { instanceId, error: (error as Error).message });
    Status = 'FAILURE';
  }
  const command = new SignalResourceCommand({ StackName: event.stackId, LogicalResourceId: event.logicalId, UniqueId: instanceId, Status });
  const heard = await report(environment, lambda, (abortSignal) => environment.aws.cloudFormation.send(command, { abortSignal }));
  environment.log(heard ? 'Signalled the rolling update' : 'No rolling update is waiting', { instanceId, Status });
}

function inCluster(
  environment: Environment, lambda: LambdaContext, seconds: number, work: (client: KubeClient, context: Context) => Promise<void>,
): Promise<void> {
  const remainingMs = lambda.getRemainingTimeInMillis();
  const invocation = new Invocation(environment, environment.clusterName, remainingMs - Math.min(REPORT_MS, remainingMs / 5), seconds * 1000);
  return invocation.run(async () => work(await invocation.connect(await invocation.cluster()), invocation));
}

async function completeHook(action: LifecycleAction, lambda: LambdaContext, environment: Environment): Promise<void> {
  const { AutoScalingGroupName, LifecycleHookName, LifecycleActionToken, EC2InstanceId: instanceId } = action;
  const command = new CompleteLifecycleActionCommand({
    AutoScalingGroupName, LifecycleHookName, LifecycleActionToken, InstanceId: instanceId, LifecycleActionResult: 'CONTINUE',
  });
  const heard = await report(environment, lambda, (abortSignal) => environment.aws.autoScaling.send(command, { abortSignal }));
  environment.log(heard ? 'Completed the hook' : 'The hook is no longer waiting', { instanceId });
}

/** False if nothing waits for the call: the event came twice, or what it was for has ended. */
async function report(environment: Environment, lambda: LambdaContext, call: (signal: AbortSignal) => Promise<unknown>): Promise<boolean> {
  const invocation = new Invocation(environment, environment.clusterName, lambda.getRemainingTimeInMillis());
  try {
    await invocation.run(() => invocation.retry(() => call(invocation.signal)));
    return true;
  } catch (error) {
    if ((error as Error).name !== 'ValidationError') {
      throw error;
    }
    return false;
  }
}
