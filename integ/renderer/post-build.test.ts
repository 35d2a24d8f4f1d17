import { configMap, failure, Files, GENERATORS, kustomization, objectsOf, request } from './requests';
import { PostBuild, Renderer } from '../../src/runtime/operator/generate';
import { BIN } from '../bed/tools/installer';

const renderer = new Renderer({ searchPath: BIN });
const render = (files: Files, postBuild: PostBuild): Promise<any[]> => objectsOf(renderer, request(files, { postBuild }));

afterAll(() => renderer.close());

const DEPLOYMENT = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    quoted: "\${ID}"
    bare: \${ID}
spec:
  replicas: \${REPLICAS}
  paused: "\${PAUSED:-false}"
  template:
    spec:
      containers:
      - name: web
        image: web:1
        env:
        - name: ID
          value: \${ID}
        livenessProbe:
          httpGet:
            port: \${PORT:=8080}
      - name: sidecar
        image: sidecar:1
`;
const WIDGET = 'apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: a\nspec:\n  quoted: "${QUOTED}"\n  bare: ${BARE}\n';

const SOURCES: typeof GENERATORS = [
  ...GENERATORS,
  ['Kustomize with a JSON patch', (template) => kustomization(template, {
    'kustomization.yaml': 'resources: [main.yaml]\npatches: [{ target: { name: ".*" }, patch: \'[{"op": "add", "path": "/status", "value": {}}]\' }]',
  })],
];

describe.each(SOURCES)('substitution after %s', (_, source) => {
  test.each(['012345678901', '111122223333', '004', 'yes', 'true', 'null', '', '1e3', 'two\nlines', 'a: b\n---\nkind: "Secret"', '${REPLICAS} $$'])(
    'keeps %j a string, and gives other fields their types', async (ID) => {
      const patches = [{ target: { kind: 'Deployment' }, patch: '- { op: add, path: /spec/minReadySeconds, value: 1 }' }];
      for (const postBuild of [{}, { patches }]) {
        const [{ metadata, spec }, ...others] = await render(source(DEPLOYMENT), { substitute: { ID, REPLICAS: '3' }, ...postBuild });
        expect(metadata.annotations).toEqual({ quoted: ID, bare: ID });
        expect(spec).toMatchObject({ replicas: 3, paused: false });
        expect(spec.template.spec.containers[0]).toMatchObject({ env: [{ value: ID }], livenessProbe: { httpGet: { port: 8080 } } });
        expect(others).toEqual([]);
      }
    });

  test.each([['3', 3], ['0.5', 0.5], ['true', true], ['004', '004'], ['1.10', '1.10'], ['yes', 'yes'], ['[1]', '[1]']])(
    'lets the quotes decide for %s in a custom resource', async (value, bare) => {
      expect((await render(source(WIDGET), { substitute: { QUOTED: value, BARE: value } }))[0].spec).toEqual({ quoted: value, bare });
    });

  test('names an unset variable, and one that does not fit its field', async () => {
    expect((await failure(render(source(DEPLOYMENT), { substitute: { ID: '1' } }))).message)
      .toContain('Deployment web: spec.replicas: the variable REPLICAS is not set');
    expect((await failure(render(source(DEPLOYMENT), { substitute: { ID: '1', REPLICAS: 'many' } }))).message)
      .toBe('Deployment web: spec.replicas takes a number, and ${REPLICAS} does not give one');
  });

  test('is skipped with no variables, and for an object that opts out', async () => {
    const script = configMap('a', 'run: echo ${HOME}');
    const optedOut = script.replace('metadata:', 'metadata:\n  annotations: { eks-access.dev/disableSubstitution: "true" }');
    expect((await render(source(script), { substitute: {} }))[0].data.run).toBe('echo ${HOME}');
    expect((await render(source(optedOut), { substitute: { A: 'a' } }))[0].data.run).toBe('echo ${HOME}');
  });
});

test.each([
  ['${A}-${A^^}-${#A}', 'web-WEB-3'],
  ['${A:1:2} ${A/w/W} ${A%b}', 'eb Web we'],
  ['${B:-${A}} ${B:=x} [${B:-}]', 'web x []'],
  ['$${A} $A $(A) pa$$word \\n ${A}', '${A} $A $(A) pa$$word \\n web'],
])('%s becomes %s', async (text, expected) => {
  expect((await render(kustomization(configMap('a', `\${A}: '${text}'`)), { substitute: { A: 'web' } }))[0].data).toEqual({ web: expected });
});

test.each([
  ['${A', '${A} is not a valid expression'],
  ['${A:+x}', '${A} uses :+, which is not supported'],
])('%s is refused', async (text, message) => {
  expect((await failure(render(kustomization(configMap('a', `out: '${text}'`)), { substitute: { A: 'web' } }))).message).toContain(message);
});

test.each(GENERATORS)('patches merge by key, select their targets and come with images, after %s', async (_, source) => {
  const [deployment, settings] = await render(source(`${DEPLOYMENT}---\n${configMap('settings', 'a: b')}`), {
    substitute: { ID: '1', REPLICAS: '1' },
    patches: [
      { patch: '{ apiVersion: apps/v1, kind: Deployment, metadata: { name: web }, spec: { template: { spec: { containers: [{ name: web, tty: true }] } } } }' },
      { target: { kind: 'ConfigMap', name: 'set.*' }, patch: '- { op: replace, path: /data/a, value: "007" }' },
      { target: { labelSelector: 'absent=label' }, patch: '- { op: remove, path: /spec }' },
    ],
    images: [{ name: 'web', newName: 'mirror.example/web', newTag: '1.10' }, { name: 'sidecar', digest: 'sha256:abc' }],
  });
  expect(deployment.spec.template.spec.containers).toMatchObject([
    { name: 'web', image: 'mirror.example/web:1.10', tty: true },
    { name: 'sidecar', image: 'sidecar@sha256:abc' },
  ]);
  expect(settings).toEqual({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings' }, data: { a: '007' } });
});

test('a patch for an object that is not there is an error', async () => {
  const error = await failure(render(kustomization(configMap('a')), { patches: [{ patch: configMap('other', 'a: b') }] }));
  expect(error.message).toMatch(/^postBuild: .*other/);
});
