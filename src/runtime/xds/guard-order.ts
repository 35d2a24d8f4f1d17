import type { TrafficPolicy } from './api/policy';
import { Input, Inputs } from './model/inputs';
import { keyOf } from './model/references';
import { GATEWAY_API } from '../../contract/gateway-api';
import { POLICY_TARGET_KINDS, TRAFFIC_POLICY } from '../../contract/traffic-policy';
import { Change, KubeClient, KubeObject, UnknownKindError, WorkQueue, isNotFound } from '../kube';
import type { Logger } from '../program';

const RECHECK_MS = 20;
const BATCH = 'batch';

export interface GuardOrderOptions {
  readonly client: KubeClient;
  readonly inputs: Inputs;
  readonly log: Logger;
  readonly deliver: (change: Change<Input>) => void;
}

/**
 * Keeps a guard ahead of what it guards. Each kind has a watch of its own, so a route could arrive before a policy that was made
 * first, and a policy's deletion before its route's. Those two kinds of change wait until the API server confirms that nothing is missing.
 */
export class GuardOrder {
  private readonly held = new Map<string, Change<Input>>();
  private readonly queue: WorkQueue;

  constructor(private readonly options: GuardOrderOptions) {
    this.queue = new WorkQueue({
      concurrency: 1,
      maxDelayMs: 5000,
      reconcile: (_key, signal) => this.release(signal),
      onError: (_key, error) => options.log.warn({ reason: error.message }, 'Changes are waiting for a check of the TrafficPolicies'),
    });
  }

  public observe(change: Change<Input>): void {
    const key = keyOf(change.object);
    if (this.couldOpen(key, change)) {
      this.held.set(key, change);
      this.queue.add(BATCH);
    } else {
      this.held.delete(key);
      this.options.deliver(change);
    }
  }

  public run(signal: AbortSignal): Promise<void> {
    return this.queue.run(signal);
  }

  private couldOpen(key: string, { type, object }: Change<Input>): boolean {
    if (object.kind === TRAFFIC_POLICY.kind) {
      return type === 'deleted';
    }
    return type !== 'deleted' && POLICY_TARGET_KINDS.includes(object.kind) && !this.knows(key, object);
  }

  private async release(signal: AbortSignal): Promise<{ requeueAfterMs: number } | void> {
    const batch = [...this.held];
    const targets = batch.filter(([, { type }]) => type !== 'deleted');
    if (targets.length > 0 && await this.hasPoliciesFor(targets.map(([, { object }]) => object), signal)) {
      targets.forEach(([key, change]) => this.deliver(key, change));
    }
    for (const [key, change] of batch.filter(([, { type }]) => type === 'deleted')) {
      if (await this.hasTargetsOf(change.object as TrafficPolicy, signal)) {
        this.deliver(key, change);
      }
    }
    return this.held.size > 0 ? { requeueAfterMs: RECHECK_MS } : undefined;
  }

  /** If a later change has come meanwhile, that one is checked in its turn. */
  private deliver(key: string, change: Change<Input>): void {
    if (this.held.get(key) === change) {
      this.held.delete(key);
      this.options.deliver(change);
    }
  }

  private async hasPoliciesFor(targets: readonly Input[], signal: AbortSignal): Promise<boolean> {
    const namespaces = [...new Set(targets.map(({ metadata }) => metadata.namespace))];
    const namespace = namespaces.length === 1 ? namespaces[0] : undefined;
    const list = await this.options.client.list(TRAFFIC_POLICY, { namespace, metadataOnly: true, signal }).catch(unlessUnknown);
    return (list?.items ?? []).every((live) => this.knows(`${TRAFFIC_POLICY.kind}/${live.metadata.namespace}/${live.metadata.name}`, live));
  }

  private async hasTargetsOf({ metadata: { namespace }, spec }: TrafficPolicy, signal: AbortSignal): Promise<boolean> {
    for (const { kind, name } of spec.targetRefs ?? []) {
      const key = `${kind}/${namespace}/${name}`;
      const live = await this.options.client.get({ apiVersion: GATEWAY_API, kind, namespace, name }, { signal }).catch(unlessUnknown);
      if (live ? !this.knows(key, live) : this.options.inputs.peek(key)) {
        return false;
      }
    }
    return true;
  }

  /** Whether translation has this generation of the object, or a later one. */
  private knows(key: string, { metadata: { uid, generation = 0 } }: Pick<KubeObject, 'metadata'>): boolean {
    const known = this.options.inputs.peek(key)?.metadata;
    return known !== undefined && known.uid === uid && (known.generation ?? 0) >= generation;
  }
}

/** A kind whose CRD is missing has no objects. */
function unlessUnknown(error: unknown): undefined {
  if (error instanceof UnknownKindError || isNotFound(error)) {
    return undefined;
  }
  throw error;
}
