import { KubeObject } from '../../bed/kube-client';

/** One app: four objects that are ready once they exist, since no controller manager runs. */
export function appObjects(namespace: string, name: string, greeting: string): KubeObject[] {
  const metadata = { namespace, name, labels: { 'app.kubernetes.io/name': name } };
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { greeting } },
    { apiVersion: 'v1', kind: 'Secret', metadata, stringData: { greeting } },
    { apiVersion: 'v1', kind: 'Service', metadata, spec: { selector: metadata.labels, ports: [{ name: 'http', port: 80 }] } },
  ];
}

/** The same app as a Helm chart. */
export const CHART: Record<string, string> = {
  'Chart.yaml': 'apiVersion: v2\nname: app\nversion: 1.0.0\n',
  'values.yaml': 'greeting: hello\n',
  ...Object.fromEntries(appObjects('{{ .Release.Namespace }}', '{{ .Release.Name }}', '{{ .Values.greeting }}')
    .map((object) => [`templates/${object.kind.toLowerCase()}.yaml`, JSON.stringify(object, undefined, 2)])),
};

/** Runs `work` for each index below `count`, so many at a time. */
export async function inParallel(count: number, concurrency: number, work: (index: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  await Promise.all(Array.from({ length: concurrency }, async () => {
    while (next < count) {
      await work(next++);
    }
  }));
}
