/** The steps around the apply of a proxy's Deployment that the apply engine cannot take. */
import { CONTROL_PLANE_NAME, proxyName } from '../../../contract/gateway';
import { readinessGateLabel } from '../../../contract/load-balancer';
import { type KubeClient, type KubeObject, type ObjectRef, refOf } from '../../kube';
import type { ManagedGateway } from '../managed-gateway';
import { type ProxyKind, type ProxyObjects, GATEWAY_TYPE, controllerOf, typeOf } from '../proxy-objects';

const OPTIONAL_KINDS: readonly ProxyKind[] = ['HorizontalPodAutoscaler', 'NetworkPolicy'];

export class Workload {
  private readonly ref: ObjectRef;

  constructor(
    private readonly client: KubeClient, private readonly objects: ProxyObjects,
    private readonly gateway: ManagedGateway, private readonly signal: AbortSignal,
  ) {
    this.ref = { ...typeOf('Deployment'), namespace: gateway.namespace, name: proxyName(gateway.name) };
  }

  /**
   * Whether someone else has made a Deployment of this name. Its labels and annotations prove nothing, but the admission policy lets
   * only the control plane give one a proxy's service account.
   */
  public async isForeign(): Promise<boolean> {
    const live = this.cached('Deployment') ?? await this.client.get(this.ref, { signal: this.signal });
    return live !== undefined && live.spec.template.spec.serviceAccountName !== this.ref.name;
  }

  public async prepare(): Promise<void> {
    const { client, gateway: { namespace, loadBalancer }, signal } = this;
    const label = readinessGateLabel(loadBalancer);
    if (label) {
      await client.patch({ apiVersion: 'v1', kind: 'Namespace', name: namespace }, { metadata: { labels: { [label]: 'enabled' } } }, { signal });
    }
    // A count that nobody owns any more would fall to 1 before the autoscaler had seen it.
    const replicas = this.cached('Deployment')?.spec.replicas;
    if (loadBalancer.parameters.autoscaling && replicas !== undefined && !this.cached('HorizontalPodAutoscaler')) {
      const count = { ...typeOf('Deployment'), metadata: { namespace, name: this.ref.name }, spec: { replicas } };
      await client.apply(count, { fieldManager: `${CONTROL_PLANE_NAME}-handover`, signal });
    }
  }

  /** An apply leaves what others have added, such as a container, so the pod's spec is also replaced whole. */
  public async finish(wanted: readonly KubeObject[]): Promise<void> {
    const { client, gateway, signal } = this;
    const value = wanted.find(({ kind }) => kind === 'Deployment')!.spec.template.spec;
    await client.patch(this.ref, [{ op: 'replace', path: '/spec/template/spec', value }], { type: 'json', fieldManager: CONTROL_PLANE_NAME, signal });
    for (const unwanted of OPTIONAL_KINDS.filter((each) => !wanted.some(({ kind }) => kind === each)).map((kind) => this.cached(kind))) {
      if (unwanted && controllerOf(unwanted.metadata, GATEWAY_TYPE)?.uid === gateway.uid) {
        await client.delete(refOf(unwanted), { uid: unwanted.metadata.uid, signal });
      }
    }
  }

  private cached(kind: ProxyKind): KubeObject | undefined {
    return this.objects.get(kind, this.gateway.namespace, this.ref.name);
  }
}
