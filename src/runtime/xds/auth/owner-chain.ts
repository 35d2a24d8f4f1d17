import type { V1PodSpec } from '@kubernetes/client-node';
import { AuthError } from './auth-error';
import type { NameAndUid, PodToken } from './token';
import { CONTROLLER_NAME, PROXY_LABELS, PROXY_NAME_PREFIX, proxyName } from '../../../contract/gateway';
import type { KubeObject, ObjectRef, ObjectType } from '../../kube';
import { GATEWAY_TYPE, type ProxyKind, controllerOf, typeOf } from '../proxy-objects';

/** How long the answer of a live read serves other callers who ask for the same uid. */
const LIVE_ANSWER_MS = 2_000;

export interface ProxyIdentity {
  readonly gatewayUid: string;
  /** `namespace/name`. */
  readonly pod: string;
  readonly podUid: string;
  /** The uids of all the objects that this rests on. */
  readonly chain: readonly string[];
}

export interface OwnerChainOptions {
  readonly cached: (kind: ProxyKind, namespace: string, name: string) => KubeObject | undefined;
  /** The cached uid of a Gateway, if its class is ours. */
  readonly gatewayUid: (namespace: string, name: string) => string | undefined;
  /** Reads from the API server. Undefined means that the object does not exist. */
  readonly read: (ref: ObjectRef) => Promise<KubeObject | undefined>;
}

/**
 * Leads from a token's pod to its Gateway.
 *
 * Whoever creates an object writes its owner references, so each hop is checked from both ends, and none leaves the token's namespace.
 */
export class OwnerChain {
  private readonly reads = new Map<string, Map<string, Promise<KubeObject | undefined>>>();

  public constructor(private readonly options: OwnerChainOptions) {}

  public async identify({ namespace, pod: podRef, serviceAccount }: Omit<PodToken, 'expiresAtMs'>): Promise<ProxyIdentity> {
    const podName = `${namespace}/${podRef.name}`;
    const refuse = (why: string): never => {
      throw new AuthError('not_a_proxy', `pod ${podName} is not the proxy of a Gateway: ${why}`);
    };
    const ownerOf = async (object: KubeObject, kind: ProxyKind): Promise<KubeObject> => {
      const ref = controllerOf(object.metadata, typeOf(kind)) ?? refuse(`no ${kind} controls its ${object.kind}`);
      const owner = await this.find(kind, namespace, ref) ?? refuse(`there is no ${kind} ${ref.name} with the uid that its ${object.kind} names`);
      return selects(owner, object) ? owner : refuse(`${kind} ${ref.name} does not select its ${object.kind}`);
    };
    // First, so that other workloads cause no API call.
    if (!serviceAccount.name.startsWith(PROXY_NAME_PREFIX)) {
      refuse(`service account ${serviceAccount.name} is not a proxy's`);
    }

    const pod = await this.find('Pod', namespace, podRef);
    if (!pod || hasFinished(pod)) {
      throw new AuthError('pod_gone', `pod ${podName} has gone`);
    }
    const replicaSet = await ownerOf(pod, 'ReplicaSet');
    const deployment = await ownerOf(replicaSet, 'Deployment');
    const gateway = controllerOf(deployment.metadata, GATEWAY_TYPE) ?? refuse('no Gateway controls its Deployment');
    const name = proxyName(gateway.name);
    if (deployment.metadata.name !== name) {
      refuse(`Deployment ${deployment.metadata.name} is not the one that was made for Gateway ${gateway.name}`);
    }
    const account = await this.find('ServiceAccount', namespace, serviceAccount);
    const accountNames = [serviceAccount.name, ...[pod.spec, replicaSet.spec.template.spec, deployment.spec.template.spec].map(accountName)];
    if (!account || accountNames.some((each) => each !== name) || controllerOf(account.metadata, GATEWAY_TYPE)?.uid !== gateway.uid) {
      return refuse(`its service account is not that of Gateway ${gateway.name}`);
    }
    const objects = [pod, replicaSet, deployment, account];
    // Without the label the caches would never see the object go.
    if (!objects.every((object) => hasLabels(object, PROXY_LABELS))) {
      refuse('it, or an object above it, lacks the label app.kubernetes.io/managed-by');
    }
    if (!await this.isOurGateway(namespace, gateway)) {
      refuse(`Gateway ${gateway.name} has gone, or its class is not ours`);
    }
    return { gatewayUid: gateway.uid, pod: podName, podUid: podRef.uid, chain: [...objects.map((object) => object.metadata.uid!), gateway.uid] };
  }

  /** Call this when an object has changed or gone, so that no earlier answer about it is used again. */
  public forget(uid: string): void {
    this.reads.delete(uid);
  }

  /** A new pod can outrun the caches, so a miss is worth one live read. */
  private async find(kind: ProxyKind, namespace: string, wanted: NameAndUid): Promise<KubeObject | undefined> {
    const cached = this.options.cached(kind, namespace, wanted.name);
    return cached?.metadata.uid === wanted.uid ? cached : this.readLive(typeOf(kind), namespace, wanted);
  }

  private async isOurGateway(namespace: string, wanted: NameAndUid): Promise<boolean> {
    if (this.options.gatewayUid(namespace, wanted.name) === wanted.uid) {
      return true;
    }
    const gateway = await this.readLive(GATEWAY_TYPE, namespace, wanted);
    const gatewayClass = gateway && await this.options.read({ ...GATEWAY_TYPE, kind: 'GatewayClass', name: gateway.spec.gatewayClassName });
    return gatewayClass?.spec.controllerName === CONTROLLER_NAME;
  }

  private async readLive(type: ObjectType, namespace: string, { name, uid }: NameAndUid): Promise<KubeObject | undefined> {
    const key = `${type.kind}/${namespace}/${name}`;
    let reads = this.reads.get(uid);
    if (!reads) {
      reads = new Map();
      this.reads.set(uid, reads);
      setTimeout(() => this.forget(uid), LIVE_ANSWER_MS).unref();
    }
    // By name as well as by uid: a false reference to a real uid must not spoil the answer for its true holder.
    if (!reads.has(key)) {
      reads.set(key, this.options.read({ ...type, namespace, name }));
    }
    const object = await reads.get(key);
    return object?.metadata.uid === uid ? object : undefined;
  }
}

export function hasFinished(pod: KubeObject): boolean {
  return ['Succeeded', 'Failed'].includes(pod.status?.phase);
}

function accountName(podSpec: Pick<V1PodSpec, 'serviceAccountName'>): string | undefined {
  return podSpec.serviceAccountName;
}

/** Our selectors, and those that Kubernetes derives from them, have labels and no expressions. */
function selects(owner: KubeObject, object: KubeObject): boolean {
  const { matchLabels = {}, matchExpressions = [] } = owner.spec.selector ?? {};
  return matchExpressions.length === 0 && Object.keys(matchLabels).length > 0 && hasLabels(object, matchLabels);
}

function hasLabels(object: KubeObject, labels: Record<string, string>): boolean {
  return Object.entries(labels).every(([key, value]) => object.metadata.labels?.[key] === value);
}
