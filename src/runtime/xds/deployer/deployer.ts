import { isDeepStrictEqual } from 'node:util';
import type { V1DeploymentCondition, V1LoadBalancerIngress } from '@kubernetes/client-node';
import type { Logger } from 'pino';
import { accessObjects, workloadObjects } from './manifests';
import type { ProxySettings } from './pod';
import { Workload } from './workload';
import type { InventoryItem } from '../../../contract/apply';
import { CONTROLLER_NAME, CONTROL_PLANE_NAME, proxyName } from '../../../contract/gateway';
import { ApplyEngine, type ApplyError } from '../../apply';
import { type KubeClient, type KubeObject, type NextRun, type ObjectRef, WorkQueue, describeRef, keyOf, refOf } from '../../kube';
import type { GatewayController } from '../controller';
import type { DeploymentProblem, GatewayAddress, ManagedGateway } from '../managed-gateway';
import { GATEWAY_TYPE, type ProxyKind, type ProxyObjects, controllerOf, typeOf } from '../proxy-objects';

const DEPLOYED_KINDS: readonly ProxyKind[] = [
  'Service', 'HorizontalPodAutoscaler', 'Deployment', 'PodDisruptionBudget', 'NetworkPolicy', 'ConfigMap', 'ServiceAccount',
];
/** Another's Deployment is not watched. */
const CONFLICT_RECHECK_MS = 10_000;
const RESYNC_MS = 600_000;

export interface DeployerOptions {
  readonly client: KubeClient;
  readonly controller: Pick<GatewayController, 'gateway' | 'gateways' | 'onGateway' | 'reportDeployment'>;
  readonly objects: ProxyObjects;
  readonly settings: ProxySettings;
  /** The roots that proxies must trust: none without TLS, undefined while there is no CA yet. */
  readonly roots: () => string[] | undefined;
  readonly log: Logger;
}

/** Keeps each Gateway's proxies deployed. The garbage collector removes them with the Gateway. */
export class ProxyDeployer {
  private readonly engine = new ApplyEngine({
    name: CONTROL_PLANE_NAME,
    adoptionPolicy: 'Never',
    missingNamespacesPolicy: 'DoNotCreate',
    // Fields that we do not set stay, or `kubectl rollout restart` would be undone.
    updatePolicy: 'SsaMerge',
  });
  /** In memory alone: the names follow from the Gateway's, so a new leader finds the objects without one. */
  private readonly inventories = new Map<string, InventoryItem[]>();
  /** Only while this replica leads. */
  private queue?: WorkQueue;

  public constructor(private readonly options: DeployerOptions) {
    options.controller.onGateway((namespace, name) => this.queue?.add(keyOf({ metadata: { namespace, name } })));
    options.objects.onChange(({ object, previous }) => {
      // An autoscaler's status changes every few seconds.
      if (object.kind !== 'HorizontalPodAutoscaler' || !isDeepStrictEqual(object.spec, previous?.spec)) {
        [object, previous].forEach((each) => each && this.enqueueOwner(each));
      }
    });
  }

  /** Call this when the roots have changed. */
  public redeployAll(): void {
    this.options.controller.gateways().forEach((gateway) => this.queue?.add(keyOf({ metadata: gateway })));
  }

  public async lead(signal: AbortSignal): Promise<void> {
    const { objects, log } = this.options;
    this.queue = new WorkQueue({
      concurrency: 4,
      reconcile: (key) => this.reconcile(key, signal),
      onError: (gateway, error) => log.warn({ gateway, error: error.message }, "Cannot deploy a Gateway's proxies"),
      maxDelayMs: 30_000,
    });
    this.redeployAll();
    objects.list('ServiceAccount').forEach((account) => this.enqueueOwner(account));
    await this.queue.run(signal);
    this.queue = undefined;
    this.inventories.clear();
  }

  private enqueueOwner({ metadata }: KubeObject): void {
    const owner = controllerOf(metadata, GATEWAY_TYPE);
    if (owner) {
      this.queue?.add(keyOf({ metadata: { namespace: metadata.namespace, name: owner.name } }));
    }
  }

  private async reconcile(key: string, signal: AbortSignal): Promise<NextRun | void> {
    const { client, controller, objects, settings } = this.options;
    const [namespace, name] = key.split('/');
    const gateway = controller.gateway(namespace, name);
    const roots = this.options.roots();
    if (!gateway) {
      this.inventories.delete(key);
      return this.removeIfTakenOver(namespace, name, signal);
    }
    if (gateway.object.metadata.deletionTimestamp) {
      return undefined;
    }
    if (!roots) {
      this.report(gateway, { reason: 'NoResources', message: "The control plane has no CA. Its log says what is wrong with the CA's Secret" });
      return undefined;
    }
    const workload = new Workload(client, objects, gateway, signal);
    if (await workload.isForeign()) {
      this.report(gateway, conflictOver({ ...typeOf('Deployment'), namespace, name: proxyName(name) }));
      return { requeueAfterMs: CONFLICT_RECHECK_MS };
    }
    const access = accessObjects(gateway, settings, roots);
    if (gateway.accepted) {
      const wanted = [...access, ...workloadObjects(gateway, settings)];
      await workload.prepare();
      await this.apply(gateway, key, wanted, signal);
      await workload.finish(wanted);
    } else if (objects.get('Deployment', namespace, proxyName(name))) {
      // Proxies that a bad edit has left as they were must still get each new root.
      await this.apply(gateway, key, access, signal);
    }
    this.report(gateway, this.podProblem(gateway));
    return { requeueAfterMs: RESYNC_MS };
  }

  private async apply(gateway: ManagedGateway, key: string, wanted: KubeObject[], signal: AbortSignal): Promise<void> {
    const { client, log } = this.options;
    // What is not wanted now is kept from the engine, which would prune it.
    const known = (this.inventories.get(key) ?? []).filter((item) => wanted.some(({ kind }) => kind === item.kind));
    const { inventory, error, changes } = await this.engine.apply({
      client,
      owner: `Gateway ${key}`,
      namespace: wanted[0].metadata.namespace!,
      objects: wanted,
      inventory: known,
      saveInventory: async () => {},
      waitForReadiness: false,
      signal,
    });
    this.inventories.set(key, inventory);
    changes.forEach(({ ref, action }) => log.info({ gateway: key, kind: ref.kind, action }, "Changed a proxy's object"));
    if (error) {
      // An outage of the API server says nothing about the proxies.
      if (error.reason !== 'Unavailable') {
        this.report(gateway, problemOf(error));
      }
      throw error;
    }
  }

  /** Such as a quota, or an admission policy, that refuses the pods. */
  private podProblem({ namespace, name }: ManagedGateway): DeploymentProblem | undefined {
    const status = this.options.objects.get('Deployment', namespace, proxyName(name))?.status;
    const failure = status?.conditions?.find((each: V1DeploymentCondition) => each.type === 'ReplicaFailure' && each.status === 'True');
    return failure && !status.availableReplicas ? { reason: 'NoResources', message: failure.message } : undefined;
  }

  private report(gateway: ManagedGateway, problem: DeploymentProblem | undefined): void {
    const service = this.options.objects.get('Service', gateway.namespace, proxyName(gateway.name));
    const isOwn = service && controllerOf(service.metadata, GATEWAY_TYPE)?.uid === gateway.uid;
    this.options.controller.reportDeployment(gateway.uid, { addresses: isOwn ? addressesOf(service) : [], problem });
  }

  /** Only another controller's class counts. A class that is missing may come back, and a load balancer's address would not. */
  private async removeIfTakenOver(namespace: string, name: string, signal: AbortSignal): Promise<void> {
    const { client, objects, log } = this.options;
    const left = DEPLOYED_KINDS.flatMap((kind) => objects.get(kind, namespace, proxyName(name)) ?? []);
    const gateway = left.length > 0 ? await client.get({ ...GATEWAY_TYPE, namespace, name }, { signal }) : undefined;
    const gatewayClass = gateway && await client.get({ ...GATEWAY_TYPE, kind: 'GatewayClass', name: gateway.spec.gatewayClassName }, { signal });
    if (!gatewayClass || gatewayClass.spec.controllerName === CONTROLLER_NAME) {
      return;
    }
    for (const object of left.filter(({ metadata }) => controllerOf(metadata, GATEWAY_TYPE)?.uid === gateway.metadata.uid)) {
      await client.delete(refOf(object), { uid: object.metadata.uid, signal });
      log.info({ gateway: keyOf(gateway), kind: object.kind, action: 'Deleted' }, "Changed a proxy's object");
    }
  }
}

function problemOf({ reason, message, ref }: ApplyError): DeploymentProblem {
  if (reason === 'OwnershipConflict' && ref) {
    return conflictOver(ref);
  }
  return { reason: reason === 'Forbidden' ? 'NoResources' : 'Invalid', message };
}

function conflictOver(ref: ObjectRef): DeploymentProblem {
  return { reason: 'NoResources', message: `${describeRef(ref)} exists, and was not made for this Gateway. Delete it, or rename the Gateway` };
}

function addressesOf({ spec, status }: KubeObject): GatewayAddress[] {
  if (spec.type !== 'LoadBalancer') {
    return (spec.clusterIPs ?? []).map((value: string) => ({ type: 'IPAddress', value }));
  }
  return (status?.loadBalancer?.ingress ?? []).flatMap(({ ip, hostname }: V1LoadBalancerIngress) => [
    ...ip ? [{ type: 'IPAddress', value: ip }] : [],
    ...hostname ? [{ type: 'Hostname', value: hostname }] : [],
  ]);
}
