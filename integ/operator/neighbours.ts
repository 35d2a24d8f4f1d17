/** Tenants that are as heavy as the limits let them be. */
import * as https from 'node:https';
import { Cluster, componentPath, configMap } from './cluster';
import { listen, serve } from './servers';

export interface Neighbour {
  /** Creates its Components. */
  start(): Promise<void>;
  /** How many requests its server is holding, if it has one. */
  held(): number;
  /** Removes its Components, without waiting for their objects. */
  stop(): Promise<void>;
}

interface Parts {
  readonly spec?: (index: number) => object;
  readonly held?: () => number;
  readonly close?: () => void;
}

const configMaps = (count: number): string => `{{ range until ${count} }}\n---\n${JSON.stringify(configMap('{{ name }}-{{ . }}'))}{{ end }}`;

async function neighbour(cluster: Cluster, namespace: string, count: number, template: string, parts: Parts = {}): Promise<Neighbour> {
  await cluster.blueprint(namespace, 'heavy', { 'a.yaml': template });
  const names = Array.from({ length: count }, (_, index) => `heavy-${index}`);
  return {
    async start(): Promise<void> {
      await Promise.all(names.map((name, index) =>
        cluster.component(namespace, name, { sourceRef: { blueprint: { name: 'heavy' } }, deletePolicy: 'Orphan', ...parts.spec?.(index) })));
    },
    held: parts.held ?? (() => 0),
    async stop(): Promise<void> {
      parts.close?.();
      await Promise.all(names.splice(0).map((name) => cluster.admin.delete(componentPath(namespace, name))));
    },
  };
}

/** Each takes the number of its Components. */
export const NEIGHBOURS: Record<string, (cluster: Cluster, count: number) => Promise<Neighbour>> = {
  async 'a silent webhook'(cluster, count) {
    const namespace = await cluster.tenant();
    const { cert, key } = cluster.plane.authority.server(`webhook-${namespace}`, ['127.0.0.1']);
    let held = 0;
    const server = await listen(https.createServer({ cert, key }, (_, response) => {
      held++;
      response.on('close', () => held--);
    }));
    await cluster.admin.create({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name: namespace },
      webhooks: [{
        name: 'silent.example.com',
        clientConfig: { url: `https://${server.host}`, caBundle: Buffer.from(cluster.plane.ca).toString('base64') },
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
        rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'], resources: ['configmaps'] }],
        failurePolicy: 'Ignore',
        timeoutSeconds: 25,
        sideEffects: 'None',
        admissionReviewVersions: ['v1'],
      }],
    });
    return neighbour(cluster, namespace, count, configMaps(32), { held: () => held, close: server.close });
  },

  async 'large values'(cluster, count) {
    const namespace = await cluster.tenant();
    for (const name of ['first', 'second']) {
      await cluster.secret(namespace, name, { values: Array.from({ length: 22_000 }, (_, line) => `${name[0]}${line}: some-text-${line % 9}\n`).join('') });
    }
    return neighbour(cluster, namespace, count, configMaps(1), { spec: () => ({ valuesFrom: [{ name: 'first' }, { name: 'second' }] }) });
  },

  async 'looping templates'(cluster, count) {
    return neighbour(cluster, await cluster.tenant(), count, '{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}');
  },

  async 'thousands of objects'(cluster, count) {
    return neighbour(cluster, await cluster.tenant(), count, configMaps(3000));
  },

  async 'a silent source'(cluster, count) {
    const server = await serve(() => undefined);
    const spec = (index: number): object => ({ sourceRef: { httpRepository: { url: `http://${server.host}/${index}` } } });
    return neighbour(cluster, await cluster.tenant(), count, '', { spec, close: server.close });
  },
};
