import { isDeepStrictEqual } from 'node:util';
import { GatewayFacts, gatewayStatus } from './gateway';
import { Bundle, gatewayClassStatus } from './gateway-class';
import { listenerSetStatus } from './listeners';
import { backendTlsPolicyStatus, trafficPolicyStatus } from './policy';
import { routeStatus } from './route';
import { CONTROLLER_NAME } from '../../../contract/gateway';
import { GATEWAY_GROUP, isRouteKind } from '../../../contract/gateway-api';
import { KubeClient, NextRun, WorkQueue, isConflict, isForbidden, isNotFound, refOf } from '../../kube';
import type { Logger } from '../../program';
import type { Gateway, GatewayClass, ListenerSet } from '../api/gateway';
import type { BackendTlsPolicy, TrafficPolicy } from '../api/policy';
import type { Route } from '../api/route';
import type { GatewayState, Translator } from '../model/translator';

export interface StatusWriterOptions {
  readonly client: KubeClient;
  readonly log: Logger;
  readonly translator: Translator;
  /** Brings the model up to date with the objects. */
  readonly settle: () => void;
  readonly factsOf: (state: GatewayState) => GatewayFacts;
}

type WithStatus = GatewayClass | Gateway | ListenerSet | BackendTlsPolicy | TrafficPolicy | Route;

const OTHER_KINDS = ['GatewayClass', 'Gateway', 'ListenerSet', 'BackendTLSPolicy', 'TrafficPolicy'];
const CLASS_FINALIZER = `gateway-exists-finalizer.${GATEWAY_GROUP}`;

/** A status waits this long, which merges the writes of a burst and lets the change reach the proxies first. */
const DELAY_MS = 200;
/** The CRDs are not watched. */
const CLASS_RECHECK_MS = 600_000;

/** Writes the statuses that differ from what the model says, for as long as this replica leads. */
export class StatusWriter {
  /** Apart, so that a Gateway's status does not wait behind thousands of routes'. */
  private readonly queues: Record<'routes' | 'others', WorkQueue>;

  constructor(private readonly options: StatusWriterOptions) {
    const queue = (concurrency: number): WorkQueue => new WorkQueue({
      concurrency,
      maxDelayMs: 30_000,
      reconcile: (key, signal) => this.write(key, signal),
      onError: (key, error) => options.log.warn({ object: key, reason: error.message }, 'Could not write a status'),
    });
    this.queues = { routes: queue(4), others: queue(2) };
  }

  /** Takes the key of any input, and ignores those that have no status of ours. */
  public check(key: string, delayMs = DELAY_MS): void {
    const kind = key.slice(0, key.indexOf('/'));
    if (isRouteKind(kind)) {
      this.queues.routes.addAfter(key, delayMs);
    } else if (OTHER_KINDS.includes(kind)) {
      this.queues.others.addAfter(key, delayMs);
    }
  }

  public async run(signal: AbortSignal): Promise<void> {
    for (const key of this.options.translator.inputs.keys()) {
      this.check(key);
    }
    await Promise.all(Object.values(this.queues).map((queue) => queue.run(signal)));
  }

  private async write(key: string, signal: AbortSignal): Promise<NextRun | void> {
    const { client, translator, settle } = this.options;
    settle();
    const object = translator.inputs.peek<WithStatus>(key);
    if (object?.kind === 'GatewayClass' && isOurs(object) && await this.holdWhileInUse(object, signal)) {
      return;
    }
    const status = object && await this.statusOf(key, object, signal);
    if (!status) {
      return;
    }
    const existing: Record<string, unknown> = { ...object.status };
    // The API server leaves out an empty list.
    if (Object.entries(status).some(([field, value]) => !isDeepStrictEqual(value, existing[field] ?? []))) {
      const { resourceVersion } = object.metadata;
      await client.patch(refOf(object), { metadata: { resourceVersion }, status }, { subresource: 'status', signal }).catch(unlessOutdated);
    }
    return object.kind === 'GatewayClass' ? { requeueAfterMs: CLASS_RECHECK_MS } : undefined;
  }

  private async statusOf(key: string, object: WithStatus, signal: AbortSignal): Promise<object | undefined> {
    const { translator, factsOf } = this.options;
    const now = new Date();
    const gateway = translator.gatewayOf(key);
    switch (object.kind) {
      case 'GatewayClass':
        return isOurs(object) ? gatewayClassStatus(object, translator.classProblem(key), await this.bundle(signal), now) : undefined;
      case 'Gateway': return gateway && gatewayStatus(object, factsOf(gateway), now);
      case 'ListenerSet': return gateway && listenerSetStatus(object, factsOf(gateway), now);
      case 'BackendTLSPolicy': return backendTlsPolicyStatus(object, translator, now);
      case 'TrafficPolicy': return trafficPolicyStatus(object, translator, now);
      default: return routeStatus(object, translator.routes.get(key), now);
    }
  }

  /** The API asks that a class cannot be deleted while Gateways use it. Returns whether it wrote. */
  private async holdWhileInUse(object: GatewayClass, signal: AbortSignal): Promise<boolean> {
    const { client, translator: { inputs, gateways } } = this.options;
    const { name, resourceVersion, deletionTimestamp, finalizers = [] } = object.metadata;
    const inUse = [...gateways.keys()].some((key) => inputs.peek<Gateway>(key)!.spec.gatewayClassName === name);
    if (inUse === finalizers.includes(CLASS_FINALIZER) || (inUse && deletionTimestamp)) {
      return false;
    }
    const wanted = inUse ? [...finalizers, CLASS_FINALIZER] : finalizers.filter((each) => each !== CLASS_FINALIZER);
    await client.patch(refOf(object), { metadata: { resourceVersion, finalizers: wanted } }, { signal }).catch(unlessOutdated);
    return true;
  }

  /** Retries are a matter of the HTTPRoute's CRD, but its channel is the Gateway's in any whole installation. */
  private async bundle(signal: AbortSignal): Promise<Bundle> {
    const crd = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', name: `gateways.${GATEWAY_GROUP}` };
    try {
      const annotations = (await this.options.client.get(crd, { signal }))?.metadata.annotations;
      return { version: annotations?.[`${GATEWAY_GROUP}/bundle-version`], channel: annotations?.[`${GATEWAY_GROUP}/channel`] };
    } catch (error) {
      if (isForbidden(error)) {
        return {};
      }
      throw error;
    }
  }
}

function isOurs({ spec }: GatewayClass): boolean {
  return spec.controllerName === CONTROLLER_NAME;
}

/** The watch is about to bring the newer object, and that leads to another look at it. */
function unlessOutdated(error: unknown): void {
  if (!isConflict(error) && !isNotFound(error)) {
    throw error;
  }
}
