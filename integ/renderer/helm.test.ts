import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { parseAllDocuments } from 'yaml';
import { chart, chartYaml, configMap, failure, Files, readFolder, objectsOf, request } from './requests';
import { parseValues, Renderer, RenderRequest } from '../../src/runtime/operator/generate';
import { BIN, tool } from '../bed/tools/installer';

const renderer = new Renderer({ searchPath: BIN });
const render = (files: Files, overrides?: Partial<RenderRequest>): Promise<any[]> => objectsOf(renderer, request(files, overrides));
const atRevision = (revision: number) => ({ release: { name: 'shop', namespace: 'team', revision } });
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'renderer-'));

afterAll(async () => {
  await renderer.close();
  fs.rmSync(scratch, { recursive: true });
});

function helm(...args: string[]): string {
  return execFileSync(tool('helm'), args, { cwd: scratch, env: { HOME: scratch }, encoding: 'utf8', stdio: 'pipe' });
}

function write(folder: string, files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(scratch, folder, name)), { recursive: true });
    fs.writeFileSync(path.join(scratch, folder, name), content);
  }
}

async function expectSameAsHelm(folder: string, values: string, count: number): Promise<void> {
  const sorted = (objects: any[]) => objects.sort((a, b) => `${a.kind}/${a.metadata.name}`.localeCompare(`${b.kind}/${b.metadata.name}`));
  write('.', { 'given.yaml': values });
  const output = helm('template', 'shop', folder, '--namespace=team', '--values=given.yaml', '--skip-tests', '--include-crds', '--kube-version=1.34.1');
  const expected = parseAllDocuments(output, { version: '1.1' }).map((document) => document.toJS()).filter((object) => object !== null);

  const objects = await render(readFolder(path.join(scratch, folder)), { values: parseValues(values, 'values') });

  expect(sorted(objects)).toEqual(sorted(expected));
  expect(objects).toHaveLength(count);
}

describe('gives the objects that helm template gives', () => {
  beforeAll(() => {
    helm('create', 'starter');
    const report = configMap('{{ .Release.Name }}-{{ .Chart.Name }}', 'values: {{ toJson .Values | quote }}', 'file: {{ .Template.Name }}');
    write('packed', { 'Chart.yaml': chartYaml('packed'), 'values.yaml': 'size: 1', 'templates/report.yaml': report });
    write('umbrella', {
      'Chart.yaml': chartYaml('umbrella', `dependencies:
- { name: db, version: 1.0.0, alias: primary, import-values: [{ child: connection, parent: database }] }
- { name: db, version: 1.0.0, alias: replica, condition: replica.enabled }
- { name: packed, version: 1.0.0, tags: [extras] }
- { name: shared, version: 1.0.0 }`),
      'values.yaml': 'global: { region: north }\nreplica: { enabled: false }\nprobe: { path: /, port: 80 }',
      '.helmignore': 'drafts/\n*.bak',
      'crds/widget.yaml': 'apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: { name: widgets.example.com }\n',
      'files/a.conf': 'a = 1\n',
      'files/a.conf.bak': 'old',
      'templates/drafts/broken.yaml': '{{ fail "ignored" }}',
      'templates/NOTES.txt': 'Installed {{ .Release.Name }}.',
      'templates/report.yaml': report,
      'templates/files.yml': configMap('files', '{{- (.Files.Glob "files/*").AsConfig | nindent 2 }}', 'label: {{ include "shared.label" . }}'),
      'templates/scalars.yaml': `${configMap('scalars')}mode: 0644\nflag: yes\nbase: &base { a: 1, b: 2 }\nmerged: { <<: *base, b: 3 }\n`,
      'charts/db/Chart.yaml': chartYaml('db'),
      'charts/db/values.yaml': 'connection: { port: 5432 }',
      'charts/db/templates/report.yaml': report,
      'charts/shared/Chart.yaml': chartYaml('shared', 'type: library'),
      'charts/shared/templates/_label.tpl': '{{ define "shared.label" }}by-{{ .Release.Service }}{{ end }}',
    });
    helm('package', 'packed', '--destination', 'umbrella/charts');
  });

  test.each([
    ['its defaults', '', 3],
    ['everything on', 'ingress: { enabled: true }\nautoscaling: { enabled: yes }\nhttpRoute: { enabled: true }\nresources: { limits: { cpu: 0.5 } }', 6],
  ])('for the chart of helm create with %s', (_, values, count) => expectSameAsHelm('starter', values, count));

  // In this order, each render also shows that the one before left the cached chart as it was.
  test.each([
    ['a condition switched on', 'replica: { enabled: true, connection: { port: 1 } }\nglobal: { region: south }', 7],
    ['a tag switched off and a default deleted', 'tags: { extras: false }\nprobe: { path: null }', 5],
    ['its defaults', '', 6],
  ])('for a chart with subcharts and %s', (_, values, count) => expectSameAsHelm('umbrella', values, count));
});

test('templates see the release and the target cluster', async () => {
  const files = chart(configMap('a',
    'release: {{ .Release.Namespace }}/{{ .Release.Name }}/{{ .Release.Revision }}/{{ .Release.IsInstall }}/{{ .Release.IsUpgrade }}',
    'version: {{ .Capabilities.KubeVersion.Version }}',
    'has: {{ range list "apps/v1" "apps/v1/Deployment" "batch/v1" }}{{ $.Capabilities.APIVersions.Has . }}/{{ end }}'));
  expect((await render(files))[0].data).toEqual({ release: 'team/shop/1/true/false', version: 'v1.34.1-eks-113cf36', has: 'true/true/false/' });

  const capabilities = async () => ({ version: { major: '1', minor: '30', gitVersion: 'v1.30.0' }, apiResources: [] });
  expect((await render(files, { ...atRevision(2), capabilities }))[0].data)
    .toEqual({ release: 'team/shop/2/false/true', version: 'v1.30.0', has: 'false/false/false/' });
});

test('a chart that never asks about the cluster renders while discovery is down', async () => {
  const capabilities = () => Promise.reject(new Error('503'));
  expect(await render(chart(configMap('a')), { capabilities })).toHaveLength(1);
  expect(await failure(render(chart('{{ .Capabilities.KubeVersion }}'), { capabilities })))
    .toMatchObject({ reason: 'LookupFailed', message: 'Discovery of the target cluster failed: 503' });
});

test('an unquoted account id keeps its digits, and a small number is a float as in Helm', async () => {
  const files = chart(configMap('a', 'ids: "{{ .Values.a }} {{ .Values.b }} {{ kindOf .Values.c }}"'));
  const [{ data }] = await render(files, { values: parseValues('a: 111122223333\nb: 012345678901\nc: 2', 'values') });
  expect(data.ids).toBe('111122223333 012345678901 float64');
});

test('what a template changes in its values is gone in the next render', async () => {
  const files = chart(configMap('a', 'before: "{{ .Values.deep.mark }}"{{ $_ := set .Values.deep "mark" "left" }}'), { 'values.yaml': 'deep: { a: 1 }' });
  await render(files);
  expect((await render(files))[0].data.before).toBe('');
});

test('schemas are checked, with references within them, for subcharts too', async () => {
  const schema = JSON.stringify({ properties: { port: { $ref: '#/$defs/port' } }, $defs: { port: { type: 'integer' } } });
  const files = chart(configMap('a'), { 'values.schema.json': schema, 'charts/db/Chart.yaml': chartYaml('db'), 'charts/db/values.schema.json': schema });
  expect(await render(files, { values: { port: 80, db: { port: 5432 } } })).toHaveLength(1);
  expect((await failure(render(files, { values: { port: 'http' } }))).message).toMatch(/schema of chart app: .*'\/port'.*want integer/);
  expect((await failure(render(files, { values: { db: { port: 1.5 } } }))).message).toContain('schema of chart db');
});

test.each([
  ['a missing dependency', { 'Chart.yaml': chartYaml('app', 'dependencies: [{ name: db, version: 1.0.0 }]') }, /dependency db .* 'helm dependency build'/],
  ['a library chart', { 'Chart.yaml': chartYaml('app', 'type: library') }, /library chart cannot be installed/],
  ['a cluster that is too old', { 'Chart.yaml': chartYaml('app', 'kubeVersion: ">=1.40"') }, /needs Kubernetes >=1.40, and the cluster runs v1.34.1/],
  ['a template that does not parse', { 'templates/b.yaml': '\n{{ if }}' }, /app\/templates\/b.yaml:2/],
  ['output that is not YAML', { 'templates/b.yaml': 'a: 1\n b: 2' }, /app\/templates\/b.yaml, document 1 as rendered: yaml: line 2/],
  ['a required value', { 'templates/b.yaml': '{{ required "set the host" .Values.host }}' }, /set the host/],
])('refuses %s', async (_, files, message) => {
  expect(await failure(render(chart(configMap('a'), files)))).toMatchObject({ reason: 'Invalid', message: expect.stringMatching(message) });
});

test('a cluster with a vendor suffix meets a plain kubeVersion range', async () => {
  expect(await render(chart(configMap('a'), { 'Chart.yaml': chartYaml('app', 'kubeVersion: ">=1.30.0"') }))).toHaveLength(1);
});

describe('hooks', () => {
  const annotated = (annotations: object) => chart(JSON.stringify({ apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'migrate', annotations } }));
  const hook = (events: string) => annotated({ 'helm.sh/hook': events });
  const ours = (object: any) => Object.fromEntries(Object.entries(object.metadata.annotations)
    .filter(([key]) => key.startsWith('eks-access.dev/')).map(([key, value]) => [key.split('/')[1], value]));

  test.each(['test', 'preinstall', 'pre-install,crd-install'])('%s never runs, as in Helm', async (events) => {
    expect(await render(hook(events))).toEqual([]);
  });

  test('a kept resource is orphaned', async () => {
    expect(ours((await render(annotated({ 'helm.sh/resource-policy': 'keep' })))[0])).toEqual({ 'delete-policy': 'orphan' });
  });

  test("a chart may not set the engine's annotations", async () => {
    expect((await failure(render(annotated({ 'eks-access.dev/apply-order': '1' })))).message).toContain('Job migrate: a chart must not set');
  });

  test('a patch can remove a hook', async () => {
    const patch = '{ $patch: delete, apiVersion: v1, kind: Any, metadata: { name: any } }\n';
    const files = { ...hook('pre-delete'), 'templates/other.yaml': configMap('other') };
    const objects = await render(files, { postBuild: { patches: [{ target: { annotationSelector: 'helm.sh/hook=pre-delete' }, patch }] } });
    expect(objects.map((object) => object.metadata.name)).toEqual(['other']);
  });

  test('a patch can make a hook an ordinary object, and set our annotations', async () => {
    const annotations = { 'helm.sh/hook': null, 'eks-access.dev/apply-order': '-7' };
    const patch = JSON.stringify({ apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'migrate', annotations } });
    const { objects, hooks } = await renderer.render(request(hook('pre-install'), { postBuild: { patches: [{ patch }] } }));
    expect([objects.map(ours), hooks]).toEqual([[{ 'apply-order': '-7' }], []]);
  });
});
