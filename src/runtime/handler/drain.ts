import { NODE, nodesOf } from './nodes';
import { Context } from './resource';
import { ApiError, KubeClient, KubeObject, backoffDelay, isConflict, isNotFound, isTransient, keyOf, sleep } from '../kube';

const POD = { apiVersion: 'v1', kind: 'Pod' };

/** The client itself repeats a request that gets a 429, which is also how a disruption budget refuses. This bounds that. */
const EVICTION_TIMEOUT_MS = 3000;

/** Cordons the instance's node and evicts its pods. It returns when they have gone, and throws at the deadline. */
export async function drainInstance(client: KubeClient, instanceId: string, context: Context): Promise<void> {
  const { signal, log } = context;
  const nodes = await nodesOf(client, instanceId, context);
  if (nodes.length === 0) {
    log('The instance is not a node of the cluster', { instanceId });
  }
  for (const { name } of nodes) {
    await context.retry(() => client.patch({ ...NODE, name }, { spec: { unschedulable: true } }, { signal })).catch((error) => {
      if (!isNotFound(error)) {
        throw error;
      }
    });
    log('Cordoned', { instanceId, node: name });
    await emptyNode(client, name, context);
    log('Drained', { instanceId, node: name });
  }
}

async function emptyNode(client: KubeClient, node: string, context: Context): Promise<void> {
  const { signal } = context;
  let remaining: string[] | undefined;
  try {
    // Listed afresh each round: the scheduler may have placed a pod just before the cordon.
    for (let round = 0; ; round++) {
      const { items } = await context.retry(() => client.list(POD, { fieldSelector: `spec.nodeName=${node}`, signal }));
      const pods = items.filter(mustLeave);
      if (pods.length === 0) {
        return;
      }
      remaining ??= pods.map(keyOf);
      const states = await Promise.all(pods.map((pod) => (pod.metadata.deletionTimestamp ? 'terminating' : evict(client, pod, signal))));
      remaining = pods.map((pod, index) => `${keyOf(pod)} (${states[index]})`);
      await sleep(backoffDelay(round, 250, 5000), signal);
      signal.throwIfAborted();
    }
  } catch (cause) {
    throw signal.aborted && remaining ? new Error(`Time ran out with pods still on ${node}: ${remaining.join(', ')}`, { cause }) : cause;
  }
}

/** A DaemonSet would put its pod back, and the others need it to the end. A mirror pod cannot be evicted. */
function mustLeave({ metadata, status }: KubeObject): boolean {
  return !metadata.ownerReferences?.some(({ kind, controller }) => controller && kind === 'DaemonSet')
    && metadata.annotations?.['kubernetes.io/config.mirror'] === undefined
    && !['Succeeded', 'Failed'].includes(status?.phase);
}

/** Says what became of the pod. One refusal must not keep the other pods from leaving, so it is returned and not thrown. */
async function evict(client: KubeClient, { metadata: { namespace, name, uid } }: KubeObject, signal: AbortSignal): Promise<string> {
  try {
    await client.request({
      method: 'POST',
      path: `/api/v1/namespaces/${namespace}/pods/${name}/eviction`,
      // The uid spares a StatefulSet's new pod of the same name on another node.
      body: { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name }, deleteOptions: { preconditions: { uid } } },
      timeoutMs: EVICTION_TIMEOUT_MS,
      signal,
    });
  } catch (error) {
    if (!(error instanceof ApiError) && !isTransient(error)) {
      throw error;
    }
    if (!isNotFound(error) && !isConflict(error)) {
      return (error as Error).message;
    }
  }
  return 'terminating';
}
