import { configMap, failure, Files, kustomization, objectsOf, request } from './requests';
import { Renderer, RenderRequest } from '../../src/runtime/operator/generate';
import { BIN } from '../bed/tools/installer';

const renderer = new Renderer({ searchPath: BIN });
const render = (files: Files, overrides?: Partial<RenderRequest>): Promise<any[]> => objectsOf(renderer, request(files, overrides));
const names = async (files: Files, path?: string) => (await render(files, { path })).map((object) => object.metadata.name);

afterAll(() => renderer.close());

test('with no kustomization, every YAML file counts but those with a dot, and a folder that has one is built', async () => {
  expect(await names({
    'a.yaml': `---\n${configMap('a')}---\n# nothing\n---\n${configMap('b')}`,
    'deep/er/c.yml': configMap('c'),
    'my notes @home/d.yaml': configMap('d'),
    'own/kustomization.yaml': 'namePrefix: own-\nresources: [e.yaml]',
    'own/e.yaml': configMap('e'),
    'own/unlisted.yaml': configMap('unlisted'),
    '.hidden.yaml': 'a: 1',
    '.github/ci.yaml': 'on: push',
    'README.md': 'Hello',
    'logo.png': Buffer.from([0x89, 0xff, 0x7b, 0x7b]),
  })).toEqual(['a', 'b', 'c', 'd', 'own-e']);
});

test('the objects are the same with and without a kustomization that only lists them', async () => {
  const files = kustomization(`apiVersion: v1
kind: List
items:
- { apiVersion: example.com/v1, kind: Widget, metadata: { name: a }, spec: { mode: 0644, word: yes, day: 2026-01-02, id: 012345678901, none: null } }
- { apiVersion: v1, kind: ConfigMap, metadata: { name: local, annotations: { config.kubernetes.io/local-config: "true" } } }`);
  const plain = await render(files);
  expect(plain.map((object) => object.spec)).toEqual([{ mode: 420, word: 'yes', day: '2026-01-02', id: '012345678901', none: null }]);
  expect(await render({ ...files, 'kustomization.yaml': 'resources: [main.yaml]' })).toEqual(plain);
});

test.each([
  ['no files', {}],
  ['templates that write nothing', { 'a.yaml': '{{ if .on }}x{{ end }}' }],
  ['a kustomization that lists nothing', { 'kustomization.yaml': 'resources:\n{{ if .on }}- a.yaml{{ end }}' }],
])('%s give no objects', async (_, files) => {
  expect(await render(files)).toEqual([]);
});

test('an overlay builds on an included base, each with its own configuration', async () => {
  const objects = await render({
    'prod/.component-config.yaml': 'includedKustomizations: [../base]\nincludedFiles: [../stages, ../VERSION]\nvalues: { stage: live }',
    'prod/helpers.tpl': '{{ define "level" }}{{ (printf "../stages/%s.yaml" .stage | readFile | toString | fromYaml).level }}{{ end }}',
    'prod/kustomization.yaml': `namespace: {{ namespace }}
resources: [../base]
configMapGenerator:
- name: settings
  literals: ['level={{ include "level" . }}', 'version={{ readFile "../VERSION" | toString }}', 'on=yes']`,
    'base/.component-config.yaml': 'templateSuffix: .tpl\nleftTemplateDelimiter: "<<"\nrightTemplateDelimiter: ">>"\nvalues: { size: { min: 1, max: 2 } }',
    'base/sizes.yaml.tpl': configMap('<< name >>', 'range: << .size.min >>-<< .size.max >>', 'alert: "{{ $value }}"'),
    'base/static.yaml': configMap('static', 'text: "<< name >>"'),
    'stages/live.yaml': 'level: warn',
    'VERSION': '1.10',
  }, { path: './prod/', values: { size: { max: 5000000 } } });

  expect(objects.map(({ metadata, data }) => [metadata.namespace, metadata.name, data])).toEqual([
    ['team', 'shop', { range: '1-5000000', alert: '{{ $value }}' }],
    ['team', 'static', { text: '<< name >>' }],
    ['team', expect.stringMatching(/^settings-\w{10}$/), { level: 'warn', version: '1.10', on: 'yes' }],
  ]);
});

test('an ordinary overlay finds its base, unless that needs templating', async () => {
  const files = { 'prod/kustomization.yaml': 'resources: [../base]', 'base/kustomization.yaml': 'resources: [a.yaml]' };
  expect(await names({ ...files, 'base/a.yaml': configMap('a') }, 'prod')).toEqual(['a']);
  expect((await failure(names({ ...files, 'base/a.yaml': configMap('"{{ name }}"') }, 'prod'))).message)
    .toMatch(/base\/a.yaml looks like a template.*includedKustomizations/);
});

test('.component-ignore follows gitignore, and leaves files readable', async () => {
  const paths = ['top.yaml', 'sub/top.yaml', 'x.dev.yaml', 'sub/keep.dev.yaml', 'docs/a.yaml', 'sub/docs/b.yaml', 'a/b/c/gen.yaml'];
  expect(await names({
    ...Object.fromEntries(paths.map((path) => [path, configMap(path)])),
    '.component-ignore': '# comment\r\n/top.yaml\r\n*.dev.yaml\r\n!keep.dev.yaml\r\ndocs/\r\n!docs/a.yaml\r\na/**/gen.yaml\r\nraw.txt',
    'raw.txt': '{{ not a template',
    'z.yaml': configMap('{{ readFile "raw.txt" | len }}-bytes'),
  })).toEqual(['sub/keep.dev.yaml', 'sub/top.yaml', '17-bytes']);
});

test.each([
  ['{{ name }} {{ namespace }} {{ componentRevision }} {{ componentDigest }}', 'shop team 3 abc'],
  ['{{ component.Status.State }} {{ component.Name }} {{ component.ObjectMeta.UID }} {{ component.Labels }}', 'Ready own u1 map[app:x]'],
  ['{{ component.spec.path }} {{ component.Spec.Path }}', 'p p'],
  ['{{ kubernetesVersion }} {{ kubernetesVersion.Minor }}', 'v1.34.1-eks-113cf36 34'],
  ['{{ range apiResources }}{{ .GroupVersion }}:{{ (index .APIResources 0).Kind }} {{ end }}', 'apps/v1:Deployment v1:Secret '],
  ['{{ listFiles "files/*" }} {{ listFiles "**.txt" | len }} {{ existsFile "files/a.txt" }} {{ existsFile "no" }}', '[files/a.txt] 2 true false'],
  ['{{ include "files/deep/b.txt" . }} {{ tpl .text . }} [{{ .missing }}]', 'shop team []'],
  ['{{ (fromYamlArray "[1, a]") | toJson | len }} {{ (fromJson `{"a":12345678}`).a }} {{ dict "a" 1 | mustToYaml }}', '7 12345678 a: 1'],
  ['{{ bitwiseShiftLeft 4 1 }} {{ bitwiseShiftRight 1 8 }} {{ bitwiseAnd 6 3 }} {{ bitwiseOr 4 1 2 }} {{ bitwiseXor 6 3 }}', '16 4 2 7 5'],
  ['{{ parseIPv4Address "172.20.0.0" | bitwiseOr 10 | formatIPv4Address }}', '172.20.0.10'],
  ['{{ dateInZone "15:04" 0 "Asia/Tokyo" }}', '09:00'],
])('%s gives %s', async (template, expected) => {
  const component = { metadata: { name: 'own', uid: 'u1', labels: { app: 'x' } }, spec: { path: 'p' }, status: { state: 'Ready' } };
  const [{ data }] = await render(kustomization(configMap('a', `out: '${template}'`), { 'files/a.txt': '', 'files/deep/b.txt': '{{ name }}' }), {
    release: { name: 'shop', namespace: 'team', revision: 3, componentDigest: 'abc', component },
    values: { text: '{{ namespace }}' },
  });
  expect(data.out).toBe(expected);
});

test('what a template changes in the default values is gone in the next render', async () => {
  const files = kustomization(configMap('a', 'before: "{{ .deep.mark }}"{{ $_ := set .deep "mark" "left" }}'), {
    '.component-config.yaml': 'values: { deep: { a: 1 } }',
  });
  await render(files);
  expect((await render(files))[0].data.before).toBe('');
});

test.each<[string, Files, RegExp]>([
  ['a misspelt option', { '.component-config.yaml': 'templateSufix: .tpl' }, /.component-config.yaml: unknown field "templateSufix"/],
  ['two files with one output', { '.component-config.yaml': 'templateSuffix: .tpl', 'a.yaml': '', 'a.yaml.tpl': '' }, /both give the file a.yaml/],
  ['YAML that is no object', { 'values.yaml': 'replicas: 2' }, /values.yaml as rendered: an object has no kind.*\.component-ignore/],
  ['two objects with no separator', { 'a.yaml': configMap('a') + configMap('b') }, /line 6: key "apiVersion" is given twice/],
  ['a conversion of bad input', { 'a.yaml': '{{ fromYaml "a: [" }}' }, /a.yaml:1:3.*fromYaml/],
  ['a required value', { 'a.yaml': '{{ required "set the host" .host }}' }, /set the host/],
  ['a missing resource', { 'kustomization.yaml': 'resources: [gone.yaml]' }, /gone.yaml: file does not exist/],
  ['a chart within a kustomization', { 'kustomization.yaml': 'helmCharts: [{ name: a }]' }, /helmCharts is not supported/],
])('refuses %s', async (_, files, message) => {
  expect(await failure(render(files))).toMatchObject({ reason: 'Invalid', message: expect.stringMatching(message) });
});

test('a path that names no folder is an error, not an empty result that would prune everything', async () => {
  expect((await failure(names({ 'prod/a.yaml': configMap('a') }, 'pro'))).message).toBe('path "pro" is not a folder of the source');
});
