import { Context } from './resource';
import { KubeClient, KubeObject, backoffDelay, sleep } from '../kube';

export const NODE = { apiVersion: 'v1', kind: 'Node' };

export interface InstanceNode {
  readonly name: string;
  readonly ready?: { readonly status: string; readonly message?: string };
}

/** The nodes that an instance has registered: one, or none yet. */
export async function nodesOf(client: KubeClient, instanceId: string, context: Context): Promise<InstanceNode[]> {
  const transform = ({ metadata, spec, status }: KubeObject) => ({
    name: metadata.name,
    providerId: String(spec?.providerID),
    ready: status?.conditions?.find(({ type }: { type: string }) => type === 'Ready'),
  });
  const { items } = await context.retry(() => client.list(NODE, { signal: context.signal, transform }));
  return items.filter(({ providerId }) => providerId.startsWith('aws://') && providerId.endsWith(`/${instanceId}`));
}

/** Returns when the instance's node is ready, and throws at the deadline. */
export async function waitUntilJoined(client: KubeClient, instanceId: string, context: Context): Promise<void> {
  for (let round = 0; ; round++) {
    const [node] = await nodesOf(client, instanceId, context);
    if (node?.ready?.status === 'True') {
      return;
    }
    await sleep(backoffDelay(round, 1000, 15_000), context.signal);
    if (context.signal.aborted) {
      throw new Error(node ? `The node ${node.name} is not ready: ${node.ready?.message}` : 'It has registered no node. Read its console output');
    }
  }
}
