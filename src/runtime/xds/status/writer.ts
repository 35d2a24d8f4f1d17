import { isDeepStrictEqual } from 'node:util';
import { GatewayFacts, gatewayStatus } from './gateway';
import { gatewayClassStatus } from './gateway-class';
import { routeStatus } from './route';
import { CONTROLLER_NAME } from '../../../contract/gateway';
import { KubeClient, NextRun, WorkQueue, isConflict, isForbidden, isNotFound, refOf } from '../../kube';
import type { Logger } from '../../program';
import type { Gateway, GatewayClass } from '../api/gateway';
import { GATEWAY_GROUP } from '../api/meta';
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
    if (/^(HTTP|GRPC)Route\//.test(key)) {
      this.queues.routes.addAfter(key, delayMs);
    } else if (/^Gateway(Class)?\//.test(key)) {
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
    const object = translator.inputs.peek<GatewayClass | Gateway | Route>(key);
    const status = object && await this.statusOf(key, object, signal);
    if (!status) {
      return;
    }
    const existing: Record<string, unknown> = { ...object.status };
    // The API server leaves out an empty list.
    if (Object.entries(status).some(([field, value]) => !isDeepStrictEqual(value, existing[field] ?? []))) {
      try {
        const { resourceVersion } = object.metadata;
        await client.patch(refOf(object), { metadata: { resourceVersion }, status }, { subresource: 'status', signal });
      } catch (error) {
        // The watch is about to bring the newer object, and that leads here again.
        if (!isConflict(error) && !isNotFound(error)) {
          throw error;
        }
      }
    }
    return object.kind === 'GatewayClass' ? { requeueAfterMs: CLASS_RECHECK_MS } : undefined;
  }

  private async statusOf(key: string, object: GatewayClass | Gateway | Route, signal: AbortSignal): Promise<object | undefined> {
    const { translator, factsOf } = this.options;
    switch (object.kind) {
      case 'GatewayClass':
        return object.spec.controllerName === CONTROLLER_NAME ? gatewayClassStatus(object, await this.bundleVersion(signal), new Date()) : undefined;
      case 'Gateway': {
        const state = translator.gateways.get(key);
        return state && gatewayStatus(object, factsOf(state), new Date());
      }
      default:
        return routeStatus(object, translator.routes.get(key), new Date());
    }
  }

  private async bundleVersion(signal: AbortSignal): Promise<string | undefined> {
    const crd = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', name: `gateways.${GATEWAY_GROUP}` };
    try {
      return (await this.options.client.get(crd, { signal }))?.metadata.annotations?.[`${GATEWAY_GROUP}/bundle-version`];
    } catch (error) {
      if (isForbidden(error)) {
        return undefined;
      }
      throw error;
    }
  }
}
