import { cluster, configMap, failure, Files, GENERATORS, objectsOf, request } from './requests';
import { Renderer, RenderRequest } from '../../src/runtime/operator/generate';
import { BIN } from '../bed/tools/installer';

const renderer = new Renderer({ searchPath: BIN });
const render = (files: Files, overrides?: Partial<RenderRequest>): Promise<any[]> => objectsOf(renderer, request(files, overrides));
const stored = (kind: string, name: string, data: object) => ({ kind, metadata: { namespace: 'team', name }, data });

afterAll(() => renderer.close());

describe.each(GENERATORS)('%s', (generator, source) => {
  const VALUES = generator === 'Helm' ? '.Values' : '';
  const evaluate = async (template: string, overrides?: Partial<RenderRequest>) =>
    (await render(source(configMap('a', `out: '${template}'`)), overrides))[0].data.out;

  describe('lookups', () => {
    const clients = {
      target: cluster(stored('ConfigMap', 'c', { from: 'target', size: 12345678 })),
      local: cluster(stored('ConfigMap', 'c', { from: 'local' })),
    };

    test.each([
      ['{{ (lookup "v1" "ConfigMap" "team" "c").data.from }}', 'target'],
      ['{{ (mustLookup "v1" "ConfigMap" "team" "c").data.size }}', '12345678'],
      ['{{ range lookupList "v1" "ConfigMap" "team" "" }}{{ .data.from }}{{ end }}', 'target'],
      ['{{ range (lookup "v1" "ConfigMap" "team" "").items }}{{ .apiVersion }} {{ .data.from }}{{ end }}', 'v1 target'],
      ['{{ (localLookup "v1" "ConfigMap" "team" "c").data.from }}', 'local'],
      ['{{ (mustLocalLookup "v1" "ConfigMap" "team" "c").data.from }}', 'local'],
      ['{{ range localLookupList "v1" "ConfigMap" "team" "" }}{{ .data.from }}{{ end }}', 'local'],
      ['{{ tpl `{{ (localLookup "v1" "ConfigMap" "team" "c").data.from }}` . }}', 'local'],
      ['{{ lookup "v1" "Secret" "team" "c" | toJson }} {{ lookupList "v1" "Secret" "team" "" | toJson }}', '{} []'],
    ])('%s gives %s', async (template, expected) => {
      expect(await evaluate(template, clients)).toBe(expected);
    });

    test('a list passes its selector on', async () => {
      const list = jest.fn(async () => []);
      await evaluate('{{ lookupList "apps/v1" "Deployment" "" "app=web" }}', { target: { ...cluster(), list } });
      expect(list).toHaveBeenCalledWith({ apiVersion: 'apps/v1', kind: 'Deployment', namespace: '', labelSelector: 'app=web' });
    });

    test.each(['mustLookup', 'mustLocalLookup'])('%s fails on a missing object', async (name) => {
      expect((await failure(evaluate(`{{ ${name} "v1" "Secret" "team" "gone" }}`))).message).toContain('Secret team/gone was not found');
    });

    test('a refusal fails the render, and never counts as absent', async () => {
      const cause = new Error('forbidden');
      const error = await failure(evaluate('{{ localLookup "v1" "Secret" "other" "s" }}', { local: { ...cluster(), get: () => Promise.reject(cause) } }));
      expect(error).toMatchObject({ reason: 'LookupFailed', message: 'The lookup of Secret other/s with the local client failed: forbidden' });
      expect(error.cause).toBe(cause);
    });

    test('a generated password is kept once it is stored, and a copy follows its original', async () => {
      const template = '{{ lookup "v1" "Secret" "team" "s" | dig "data" "password" (randAlphaNum 20) }} {{ (lookup "v1" "ConfigMap" "team" "c").data.v }}';
      const [password] = (await evaluate(template, { target: cluster(stored('ConfigMap', 'c', { v: 0 })) })).split(' ');
      expect(password).toMatch(/^\w{20}$/);
      for (let v = 1; v <= 10; v++) {
        expect(await evaluate(template, { target: cluster(stored('Secret', 's', { password }), stored('ConfigMap', 'c', { v })) })).toBe(`${password} ${v}`);
      }
    });
  });

  describe('errors hold no Secret value', () => {
    const password = 'Zq7xw"Kv93Jp';
    const values = { password };
    const target = cluster(stored('Secret', 's', { password: Buffer.from(password).toString('base64') }));
    const fragments = /zq7x|kv93|WnE3eHci/i;

    test.each([
      `{{ fail ${VALUES}.password }}`,
      `{{ fail (${VALUES}.password | upper | trunc 8) }}`,
      `{{ fail (${VALUES}.password | b64enc) }}`,
      `{{ tpl (print "{{ " ${VALUES}.password) . }}`,
      `{{ parseIPv4Address ${VALUES}.password }}`,
      `{{ mustFromYaml (print "a: !!int " ${VALUES}.password) }}`,
      `{{ mustLookup "v1" "Secret" "team" ${VALUES}.password }}`,
      `a: *{{ ${VALUES}.password | trunc 5 }}`,
    ])('from values, in %s', async (template) => {
      expect((await failure(render(source(template), { values, secrets: [values] }))).message).not.toMatch(fragments);
    });

    test.each([
      '(lookup "v1" "Secret" "team" "s").data.password',
      '(lookup "v1" "Secret" "team" "s").data.password | b64dec',
      '(first (lookupList "v1" "Secret" "team" "")).data.password | b64dec',
    ])('from a lookup, in %s', async (expression) => {
      expect((await failure(render(source(`{{ fail (print "bad " (${expression})) }}`), { target }))).message).toMatch(/: bad \*\*\*$/);
    });

    test('from a rendered Secret that a patch trips over', async () => {
      const secret = `apiVersion: v1\nkind: Secret\nmetadata: { name: s }\nstringData: { password: '${password}' }`;
      const patch = 'apiVersion: v1\nkind: Secret\nmetadata: { name: s }\nstringData: { password: { nested: 1 } }';
      expect((await failure(render(source(secret), { postBuild: { patches: [{ patch }] } }))).message).not.toMatch(fragments);
    });
  });

  describe('files as people save them', () => {
    const text = configMap('{{ "a" }}', 'script: |', '  one', '  twö', '{{- if true }}', 'url: http://x/y', '{{- end }}');
    const data = { script: 'one\ntwö\n', url: 'http://x/y' };

    test.each<[string, string | Buffer]>([
      ['plain', text],
      ['a byte order mark', `\uFEFF${text}`],
      ['CRLF', text.replace(/\n/g, '\r\n')],
      ['UTF-16', Buffer.from(`\uFEFF${text}`, 'utf16le')],
      ['JSON', JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' }, data }, null, '\t').replace(/\//g, '\\/')],
    ])('%s', async (_, content) => {
      expect(await render(source(content as string))).toEqual([{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' }, data }]);
    });
  });

  test.each([
    ['a:\n\tb: 1', 'indent with spaces'],
    ['a:\u00A01\nb: 2', 'no-break space'],
    ['```yaml\na: 1\n```', 'remove the ``` lines'],
  ])('the error for %j names the cause', async (text, cause) => {
    expect((await failure(render(source(text)))).message).toContain(cause);
    expect((await failure(render(source(text, { 'kustomization.yaml': 'resources: [main.yaml]' })))).message).toContain(cause);
  });

  test('an integer beyond 2^53 arrives exactly', async () => {
    const [{ spec }] = await render(source('apiVersion: example.com/v1\nkind: Widget\nmetadata: { name: a }\nspec: { sizes: [1, 9007199254740993] }'));
    expect(spec.sizes.map(String)).toEqual(['1', '9007199254740993']);
  });
});
