import type { Fleet } from './trust';
import { proxyName } from '../../../contract/gateway';
import { type KubeObject, keyOf } from '../../kube';
import { AuthError } from '../auth/auth-error';
import { type OwnerChain, hasFinished } from '../auth/owner-chain';
import type { GatewayController } from '../controller';
import { ROOTS_FILE } from '../deployer/bootstrap';
import type { ProxyObjects } from '../proxy-objects';

/** Everything that a rotation has to reach. */
export async function fleetOf(objects: ProxyObjects, controller: Pick<GatewayController, 'gateways'>, chain: OwnerChain): Promise<Fleet> {
  const pods: { name: string; uid: string }[] = [];
  for (const pod of objects.list('Pod').filter(mayBeRunning)) {
    if (await isProxy(pod, objects, chain)) {
      pods.push({ name: keyOf(pod), uid: pod.metadata.uid! });
    }
  }
  const configMaps = controller.gateways()
    .filter(({ namespace, name, object }) => !object.metadata.deletionTimestamp && objects.get('Deployment', namespace, proxyName(name)))
    .flatMap(({ namespace, name }) => objects.get('ConfigMap', namespace, proxyName(name)) ?? [])
    .map((configMap) => ({ name: keyOf(configMap), roots: configMap.data?.[ROOTS_FILE] ?? '' }));
  return { pods, configMaps };
}

/** A pod on a lost node stays in the API long after the end of its grace period. */
function mayBeRunning(pod: KubeObject): boolean {
  const { deletionTimestamp } = pod.metadata;
  return Boolean(pod.spec.nodeName) && !hasFinished(pod) && !(deletionTimestamp && Date.parse(deletionTimestamp) < Date.now());
}

/** A pod that the gate would refuse can show nothing, so wearing our label must not let it hold a rotation up. */
async function isProxy({ metadata, spec }: KubeObject, objects: ProxyObjects, chain: OwnerChain): Promise<boolean> {
  const namespace = metadata.namespace!;
  const account = objects.get('ServiceAccount', namespace, spec.serviceAccountName);
  if (!account) {
    return false;
  }
  try {
    await chain.identify({
      namespace,
      pod: { name: metadata.name, uid: metadata.uid! },
      serviceAccount: { name: account.metadata.name, uid: account.metadata.uid! },
    });
    return true;
  } catch (error) {
    if (error instanceof AuthError) {
      return false;
    }
    throw error;
  }
}
