import { once } from 'node:events';
import * as https from 'node:https';
import { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { ControlPlane } from '../control-plane';
import { KubeObject } from '../kube-client';
import { NodeApi, podPath } from './api';
import { PROVIDERS, providerOf, targetsPods } from './load-balancer';

const GATE = 'target-health.elbv2.k8s.aws/bed';

/** Whether a pod waits for nothing but its load balancer. */
export function isGated({ spec, status }: KubeObject): boolean {
  const holds = (type: string): boolean => status.conditions?.some((each: KubeObject) => each.type === type && each.status === 'True');
  return Boolean(spec.readinessGates?.some(({ conditionType }: KubeObject) => conditionType === GATE)) && holds('ContainersReady') && !holds(GATE);
}

export async function passGate({ client }: NodeApi, pod: KubeObject): Promise<void> {
  const patch = { status: { conditions: [{ type: GATE, status: 'True' }] } };
  // The next health check tries again.
  await client.request('PATCH', `${podPath(pod)}/status`, patch, { 'content-type': 'application/strategic-merge-patch+json' }).catch(() => undefined);
}

/** The providers' webhook. A new pod gets a gate if its namespace has the provider's label, and a load balancer targets it already. */
export async function serveGateWebhook(plane: ControlPlane, servicesIn: (namespace: string) => KubeObject[]): Promise<https.Server> {
  const server = https.createServer(plane.authority.server('readiness-gates', ['127.0.0.1']), (request, response) => {
    void json(request).then(({ apiVersion, kind, request: { uid, namespace, object } }: KubeObject) => {
      const targeted = servicesIn(namespace).some((service) => targetsPods(service) && request.url!.startsWith(`/${providerOf(service)}`)
        && Object.entries(service.spec.selector ?? {}).every(([label, value]) => object.metadata.labels?.[label] === value));
      const patch = targeted ? [{ op: 'add', path: '/spec/readinessGates', value: [{ conditionType: GATE }] }] : [];
      const answer = { uid, allowed: true, patchType: 'JSONPatch', patch: Buffer.from(JSON.stringify(patch)).toString('base64') };
      response.setHeader('content-type', 'application/json').end(JSON.stringify({ apiVersion, kind, response: answer }));
    }, () => response.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  await plane.admin.apply({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'MutatingWebhookConfiguration',
    metadata: { name: 'bed-readiness-gates' },
    webhooks: Object.entries(PROVIDERS).flatMap(([provider, { gateLabel }]) => gateLabel === undefined ? [] : {
      name: `${provider.toLowerCase()}.gates.bed.test`,
      clientConfig: { url: `https://127.0.0.1:${(server.address() as AddressInfo).port}/${provider}`, caBundle: Buffer.from(plane.ca).toString('base64') },
      rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }],
      namespaceSelector: { matchLabels: { [gateLabel]: 'enabled' } },
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      failurePolicy: 'Ignore',
    }),
  });
  return server;
}
