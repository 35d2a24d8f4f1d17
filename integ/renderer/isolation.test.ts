import * as fs from 'node:fs';
import * as http from 'node:http';
import { AddressInfo } from 'node:net';
import * as os from 'node:os';
import * as path from 'node:path';
import { chart, cluster, configMap, failure, Files, GENERATORS, kustomization, objectsOf, request } from './requests';
import { Renderer, RendererOptions, RenderRequest } from '../../src/runtime/operator/generate';
import { eventually } from '../bed/eventually';
import { BIN, tool } from '../bed/tools/installer';

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'renderer-'));
const renderers: Renderer[] = [];

function start(options: Partial<RendererOptions> = {}): (files: Files, overrides?: Partial<RenderRequest>) => Promise<any[]> {
  const renderer = new Renderer({ searchPath: BIN, ...options });
  renderers.push(renderer);
  return (files, overrides) => objectsOf(renderer, request(files, overrides));
}

/** The renderer processes that this test process has started. */
function children(): number[] {
  const pids = fs.readFileSync(`/proc/${process.pid}/task/${process.pid}/children`, 'utf8').trim().split(' ').filter((pid) => pid !== '');
  return pids.filter((pid) => fs.readFileSync(`/proc/${pid}/comm`, 'utf8').startsWith('eks-access')).map(Number);
}

/** A render that stays in a lookup until it is released. */
function held(render: ReturnType<typeof start>, overrides: Partial<RenderRequest> = {}) {
  let release = (): void => undefined;
  let result!: Promise<any[]>;
  const started = new Promise<void>((began) => {
    const get = () => new Promise<undefined>((resolve) => {
      release = () => resolve(undefined);
      began();
    });
    result = render(kustomization(configMap('held{{ $_ := lookup "v1" "Secret" "a" "b" }}')), { target: { ...cluster(), get }, ...overrides });
  });
  return { started, result, release: () => release() };
}

const SMALL = kustomization(configMap('small'));
const ENDLESS = '{{ range 1000000 }}{{ range 1000000 }}{{ end }}{{ end }}';

afterEach(() => Promise.all(renderers.splice(0).map((renderer) => renderer.close())));
afterAll(() => fs.rmSync(scratch, { recursive: true }));

describe('a source reaches nothing outside itself', () => {
  test('not the environment, nor a cluster of its choice', async () => {
    const render = start();
    for (const [, source] of GENERATORS) {
      expect((await failure(render(source('{{ env "PATH" }}')))).message).toContain('function "env" not defined');
      expect((await failure(render(source('{{ expandenv "$PATH" }}')))).message).toContain('function "expandenv" not defined');
      expect((await failure(render(source('{{ lookupWithKubeConfig "v1" "Secret" "a" "b" "" }}')))).message).toContain('set spec.kubeConfig');
    }
    expect((await failure(render(kustomization('{{ getHostByName "localhost" }}')))).message).toContain('not defined');
    expect((await render(chart(configMap('a', 'address: "{{ getHostByName "localhost" }}"'))))[0].data.address).toBe('');
  });

  test('not the disk', async () => {
    const render = start();
    const file = path.join(scratch, 'outside.yaml');
    fs.writeFileSync(file, configMap('outside'));
    const cases: [Files, RegExp, string?][] = [
      [{ 'a.yaml': `{{ readFile "${file}" }}` }, /there is no file/],
      [{ 'app/a.yaml': '{{ readFile "../other.txt" }}', 'other.txt': '' }, /includedFiles/, 'app'],
      [{ 'kustomization.yaml': `resources: [${file}]` }, /outside the source/],
      [{ 'kustomization.yaml': `configMapGenerator: [{ name: a, files: [../..${file}] }]` }, /outside the source/],
      [{ 'kustomization.yaml': `resources: ["file://${scratch}"]` }, /is remote/],
      [{ '.component-config.yaml': `includedFiles: [../..${file}]` }, /not a file or a folder of the source/],
      [{ '.component-config.yaml': 'includedKustomizations: [..]' }, /not a folder of the source/],
      [{ '../a.yaml': '' }, /stays within the source/],
      [SMALL, /leads out of the source/, `../..${scratch}`],
      [chart('', { 'values.schema.json': JSON.stringify({ $ref: `file://${file}` }) }), /must stay within the schema/],
    ];
    for (const [files, message, folder] of cases) {
      expect((await failure(render(files, { path: folder }))).message).toMatch(message);
    }
    expect((await render(chart(configMap('a', `text: "{{ .Files.Get "${file}" }}"`))))[0].data.text).toBe('');
  });

  test('not the network', async () => {
    const render = start();
    const server = http.createServer((_, response) => response.end(configMap('remote')));
    const connected = jest.fn();
    await new Promise<void>((resolve) => server.on('connection', connected).listen(0, '127.0.0.1', resolve));
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/a/b`;
    try {
      for (const field of [
        `resources: ["${url}"]`,
        `components: ["${url}.git"]`,
        `patches: [{ path: "${url}" }]`,
        `configMapGenerator: [{ name: a, files: ["key=${url}"] }]`,
        `openapi: { path: "${url}" }`,
        `transformers:\n- |\n  apiVersion: builtin\n  kind: PatchTransformer\n  metadata: { name: a }\n  path: ${url}`,
      ]) {
        expect((await failure(render({ 'kustomization.yaml': field }))).message).toMatch(/copy (it|the file) into the source/);
      }
      expect((await failure(render(chart('', { 'values.schema.json': JSON.stringify({ $ref: url }) })))).message).toContain('within the schema');
      expect(connected).not.toHaveBeenCalled();
    } finally {
      server.close();
    }
  });

  test('not a program', async () => {
    const plugin = JSON.stringify({
      apiVersion: 'example.com/v1',
      kind: 'Plugin',
      metadata: { name: 'a', annotations: { 'config.kubernetes.io/function': 'exec: { path: ./run.sh }' } },
    });
    const error = await failure(start()({ 'kustomization.yaml': 'generators: [plugin.yaml]', 'plugin.yaml': plugin, 'run.sh': '' }));
    expect(error.message).toContain('external plugins disabled');
  });

  test('not the next build, through its OpenAPI schema', async () => {
    const render = start();
    const pod = (container: string) => `{ apiVersion: v1, kind: Pod, metadata: { name: a }, spec: { containers: [{ name: ${container} }] } }`;
    const files = { 'pod.yaml': pod('one'), 'patch.yaml': pod('two'), 'schema.json': '{"definitions": {}}' };
    const build = async (more: string) =>
      (await render({ ...files, 'kustomization.yaml': `resources: [pod.yaml]\npatches: [{ path: patch.yaml }]\n${more}` }))[0].spec.containers;
    expect(await build('openapi: { path: schema.json }')).toHaveLength(1);
    expect(await build('')).toHaveLength(2);
  });

  test('and its process has no environment, and a system call filter', async () => {
    await start()(SMALL);
    const [pid] = children();
    const filters = (of: number) => Number(/^Seccomp_filters:\s*(\d+)/m.exec(fs.readFileSync(`/proc/${of}/status`, 'utf8'))![1]);
    expect(fs.readFileSync(`/proc/${pid}/environ`, 'utf8')).toBe('');
    expect(filters(pid)).toBe(filters(process.pid) + 1);
  });
});

describe.each(GENERATORS)('a %s render that runs away', (_, source) => {
  const object = 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\n';
  const aliases = [...Array(9).keys()].map((level) => `l${level + 1}: &l${level + 1} [${Array(9).fill(`*l${level}`).join(',')}]`).join('\n');

  test.each([
    ['memory', '{{ $s := "x" }}{{ range 29 }}{{ $s = print $s $s }}{{ end }}', /more than 128 MiB of memory/],
    ['includes', '{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}', /too deeply|of memory/],
    ['templates', '{{ define "a" }}{{ template "a" . }}{{ end }}{{ template "a" . }}', /too deeply/],
    ['tpl', '{{ tpl `{{ tpl .t . }}` (dict "t" `{{ tpl .t . }}`) }}', /too deeply|of memory/],
    ['a value that holds itself', '{{ $d := dict }}{{ $_ := set $d "d" $d }}{{ $d }}', /too deeply/],
    ['output', '{{ range 17 }}{{ repeat 1048576 "#" }}{{ end }}', /larger than 16 MiB/],
    ['objects', `{{ range 5001 }}---\n${object}{{ end }}`, /5001 objects/],
    ['nesting', `${object}a: ${'['.repeat(300)}${']'.repeat(300)}`, /200 levels/],
    ['aliases', `${object}l0: &l0 x\n${aliases}`, /aliases expand/],
  ])('in %s is stopped, and the render behind it succeeds', async (__, template, message) => {
    const render = start({ memoryMiB: 128 });
    const [error, objects] = await Promise.all([failure(render(source(template))), render(SMALL, { tenant: 'other' })]);
    expect(error).toMatchObject({ reason: 'LimitExceeded', message: expect.stringMatching(message) });
    expect(objects).toHaveLength(1);
  });

  test('in time is killed', async () => {
    expect(await failure(start({ timeoutMs: 500 })(source(ENDLESS))))
      .toMatchObject({ reason: 'LimitExceeded', message: expect.stringContaining('longer than 0.5 s') });
    await eventually(() => expect(children()).toEqual([]));
  });
});

describe('the processes', () => {
  test('are shared so that one tenant cannot hold them all', async () => {
    const render = start({ processes: 2 });
    const abort = new AbortController();
    const stuck = [1, 2, 3].map(() => render(kustomization(ENDLESS), { tenant: 'greedy', signal: abort.signal }).catch((reason) => reason));
    expect(await render(SMALL, { tenant: 'modest' })).toHaveLength(1);
    expect(children()).toHaveLength(2);

    abort.abort('deleted');
    expect(await Promise.all(stuck)).toEqual(['deleted', 'deleted', 'deleted']);
    await eventually(() => expect(children()).toHaveLength(1));
  });

  test('serve tenants in turn', async () => {
    const render = start({ processes: 1 });
    const order: string[] = [];
    await Promise.all(['a', 'a', 'a', 'a', 'b'].map((tenant) => render(SMALL, { tenant }).then(() => order.push(tenant))));
    expect(order).toEqual(['a', 'a', 'b', 'a', 'a']);
  });

  test('keep a render that is under way when another is killed', async () => {
    const render = start({ memoryMiB: 64 });
    const innocent = held(render, { tenant: 'innocent' });
    await innocent.started;
    expect((await failure(render(kustomization('{{ $_ := until 30000000 }}{{ until 30000000 }}')))).reason).toBe('LimitExceeded');
    innocent.release();
    expect(await innocent.result).toHaveLength(1);
  });

  test('go back to one when the others have been idle', async () => {
    jest.useFakeTimers({ advanceTimers: true, doNotFake: ['nextTick', 'queueMicrotask', 'setImmediate'] });
    try {
      const render = start();
      const slow = held(render, { tenant: 'slow' });
      await render(SMALL);
      await slow.started;
      slow.release();
      await slow.result;
      expect(children()).toHaveLength(2);
      jest.advanceTimersByTime(60_000);
    } finally {
      jest.useRealTimers();
    }
    await eventually(() => expect(children()).toHaveLength(1));
  });

  test('are given a source once, and keep each render with its own values and lookups', async () => {
    const renderer = new Renderer({ searchPath: BIN, processes: 1 });
    renderers.push(renderer);
    const first = request(chart(configMap('a', 'out: {{ .Values.i }}-{{ (lookup "v1" "ConfigMap" "" "c").i }}'), { 'values.yaml': 'i: 0' }));
    await renderer.render(first);
    const source = { digest: first.source.digest, files: new Map() };
    const results = await Promise.all([...Array(200).keys()].map((i) =>
      objectsOf(renderer, { ...first, source, values: { i }, tenant: `t${i % 7}`, target: { ...cluster(), get: async () => ({ i }) } })));
    expect(results.map(([object]) => object.data)).toEqual(results.map((_, i) => ({ out: `${i}-${i}` })));
  });

  test('forget old sources rather than outgrow their memory, and fetch them again', async () => {
    const render = start({ memoryMiB: 64 });
    const large = (i: number) => chart(configMap(`n${i}`), { blob: Buffer.alloc(6 * 2 ** 20, i) });
    for (const i of [...Array(14).keys(), 0]) {
      expect((await render(large(i)))[0].metadata.name).toBe(`n${i}`);
    }
  });

  test('start again after one dies', async () => {
    const render = start();
    const victim = held(render);
    await victim.started;
    process.kill(children()[0], 'SIGKILL');
    expect(await failure(victim.result)).toMatchObject({ reason: 'Unavailable', message: expect.stringContaining('ended with SIGKILL') });
    expect(await render(SMALL)).toHaveLength(1);
  });

  test('end on close, with the renders that were running or waiting', async () => {
    const render = start({ processes: 1 });
    const running = held(render);
    const errors = Promise.all([failure(running.result), failure(render(SMALL))]);
    await running.started;
    await renderers[0].close();
    expect(children()).toEqual([]);
    expect([...await errors, await failure(render(SMALL))].map((error) => error.message)).toEqual(Array(3).fill('The renderer is closed.'));
  });

  test('are looked for on the search path at each start', async () => {
    const render = start({ searchPath: [path.join(scratch, 'missing'), scratch].join(path.delimiter) });
    const program = path.join(scratch, 'eks-access-render');
    expect(await failure(render(SMALL))).toMatchObject({ reason: 'Unavailable', message: expect.stringContaining('is not on PATH') });
    fs.writeFileSync(program, '', { mode: 0o644 });
    expect((await failure(render(SMALL))).message).toContain('could not be started');
    fs.rmSync(program);
    fs.writeFileSync(program, '#!/bin/sh\necho \'{"type":"ready","protocol":99}\'\nread a\nread b\n', { mode: 0o755 });
    expect((await failure(render(SMALL))).message).toContain('speaks protocol 99');
    fs.rmSync(program);
    fs.symlinkSync(tool('eks-access-render'), program);
    expect(await render(SMALL)).toHaveLength(1);
  });

  test('are not given a source that is too large', async () => {
    const render = start();
    expect((await failure(render({ blob: Buffer.alloc(64 * 2 ** 20 + 1) }))).message).toContain('larger than 64 MiB');
    expect((await failure(render(Object.fromEntries([...Array(20_001).keys()].map((i) => [`f${i}`, '']))))).message).toContain('20001 files');
    expect(await render(SMALL)).toHaveLength(1);
  });
});
