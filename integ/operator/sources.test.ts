import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { Cluster, componentPath, configMap } from './cluster';
import { LocalServer, serve } from './servers';
import { COMPONENT_API_VERSION, FLUX_GROUP, FLUX_SOURCES } from '../../src/contract/component';
import { eventually } from '../bed/eventually';

const served = new Map<string, Buffer>();
const strayRequests: string[] = [];
let cluster: Cluster;
let web: LocalServer;
let flux: LocalServer;
let stranger: LocalServer;

const sha256 = (bytes: Buffer) => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
const holds = (namespace: string, key: string) => eventually(async () => expect(await cluster.data(namespace, 'a')).toEqual({ key }));

function pack(files: Record<string, string>) {
  const folder = fs.mkdtempSync(path.join(cluster.plane.folder, 'source-'));
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), content);
  }
  return execFileSync('tar', ['-czf', '-', '-C', folder, '.']);
}

/** Serves an archive whose folder `deploy` holds one ConfigMap, and returns its digest. */
function publish(route: string, key: string) {
  served.set(route, pack({ 'deploy/a.yaml': JSON.stringify(configMap('a', { key })), 'other/ignored.yaml': '{{ fail "outside the path" }}' }));
  return sha256(served.get(route)!);
}

beforeAll(async () => {
  stranger = await serve((request, response) => {
    strayRequests.push(request.url!);
    response.end();
  });
  [web, flux] = await Promise.all([0, 1].map(() => serve((request, response) => {
    const body = served.get(request.url!);
    if (request.url === '/moved') {
      response.writeHead(302, { location: `http://${stranger.host}/` }).end();
    } else {
      response.writeHead(body ? 200 : 404, body && { etag: `"${sha256(body).slice(-8)}"` }).end(body);
    }
  })));
  cluster = await Cluster.start();
  await cluster.operator('confined', [
    '--default-service-account', 'deployer', '--allow-cross-namespace-refs', '--allow-source-host', web.host, '--allow-flux-host', flux.host,
    '--source-poll-interval', '300ms', '--max-source-bytes', '100000', '--field-owner', 'platform', '--finalizer', 'example.com/components',
  ]);
});
afterAll(async () => {
  [web, flux, stranger].forEach((server) => server?.close());
  await cluster?.stop();
});

const fromUrl = (namespace: string, url: string, more: object = {}, name: string = 'app') =>
  cluster.component(namespace, name, { sourceRef: { httpRepository: { url } }, path: 'deploy', ...more });

test.concurrent('an HTTP archive is followed, and its signature stays out of the status', async () => {
  const namespace = await cluster.tenant();
  const route = `/${namespace}.tgz?signature=hush`;
  await fromUrl(namespace, `http://${web.host}${route}`, { retryInterval: '1s' });
  expect((await cluster.reaches(namespace, 'app', 'SourceUnavailable')).message).toContain('answered 404');
  publish(route, 'one');
  expect(JSON.stringify(await cluster.reaches(namespace, 'app', 'Ready'))).not.toContain('hush');
  publish(route, 'two');
  await holds(namespace, 'two');
});

test.concurrent('a content digest is checked against the bytes', async () => {
  const namespace = await cluster.tenant();
  const digest = publish(`/${namespace}`, 'one');
  await fromUrl(namespace, `http://${web.host}/${namespace}`, { digest: `sha256:${'0'.repeat(64)}` });
  expect((await cluster.reaches(namespace, 'app', 'DigestMismatch')).message).toContain(digest);
  expect(await cluster.data(namespace, 'a')).toBeUndefined();
  await fromUrl(namespace, `http://${web.host}/${namespace}`, { digest });
  expect(await cluster.reaches(namespace, 'app', 'Ready')).toMatchObject({ lastAppliedDigest: digest });
});

test.concurrent("a host outside the allow-list is never asked, nor is Flux's by an HTTP source", async () => {
  const namespace = await cluster.tenant();
  for (const [name, url] of Object.entries({ direct: `${stranger.host}/`, redirected: `${web.host}/moved`, flux: `${flux.host}/` })) {
    await fromUrl(namespace, `http://${url}`, {}, name);
    expect((await cluster.reaches(namespace, name, 'HostNotAllowed')).message).toContain('--allow-source-host');
  }
  expect(strayRequests).toEqual([]);
});

test.concurrent('an archive that unpacks past the limit is refused', async () => {
  const namespace = await cluster.tenant();
  served.set(`/${namespace}`, pack({ 'deploy/big.txt': ' '.repeat(500_000) }));
  await fromUrl(namespace, `http://${web.host}/${namespace}`);
  await cluster.reaches(namespace, 'app', 'SourceTooLarge');
});

test.concurrent.each(Object.entries(FLUX_SOURCES))('%s is awaited, verified and followed', async (field, { kind, plural }) => {
  const namespace = await cluster.tenant();
  await cluster.component(namespace, 'app', { sourceRef: { [field]: { name: 'source' } }, path: './deploy/', retryInterval: '1s' });
  expect((await cluster.reaches(namespace, 'app', 'SourceNotReady')).message).toContain("Install Flux's source-controller");

  // The shape of Flux's resources is modelled; source-controller itself does not run.
  const version = kind === 'Bucket' ? 'v1beta2' : 'v1';
  const schema = { openAPIV3Schema: { 'type': 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  await cluster.admin.create({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${FLUX_GROUP}` },
    spec: {
      group: FLUX_GROUP,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, schema, subresources: { status: {} } }],
    },
  });
  const source = await eventually(() => cluster.admin.create({ apiVersion: `${FLUX_GROUP}/${version}`, kind, metadata: { namespace, name: 'source' } }));
  await cluster.reaches(namespace, 'app', 'SourceNotReady', ({ message }) => message.includes('is not ready'));
  await cluster.component(namespace, 'app', { sourceRef: { [field]: { name: 'source' } }, path: './deploy/' });

  const folder = `/${kind.toLowerCase()}/${namespace}/source`;
  const announce = async (revision: string, more: object = {}) => {
    const route = `${folder}/${revision}.tar.gz`;
    const artifact = { url: `http://${flux.host}${route}`, digest: publish(route, revision), revision, ...more };
    const status = { observedGeneration: 1, conditions: [{ type: 'Ready', status: 'True' }], artifact };
    await cluster.admin.patch(`${await cluster.admin.pathOf(source)}/status`, { status });
  };
  await announce('one');
  expect(await cluster.reaches(namespace, 'app', 'Ready')).toMatchObject({ lastAppliedRevision: 'one' });
  await announce('two');
  await holds(namespace, 'two');
  await announce('forged', { digest: `sha256:${'0'.repeat(64)}` });
  await cluster.reaches(namespace, 'app', 'DigestMismatch');
  for (const route of [`/${kind.toLowerCase()}/other/source/latest.tar.gz`, `${folder}/..%2f..%2fother%2fsource%2flatest.tar.gz`]) {
    await announce('borrowed', { url: `http://${flux.host}${route}`, digest: publish(route, 'borrowed') });
    await cluster.reaches(namespace, 'app', 'InvalidSource', ({ message }) => message.includes(`${route}, which is not in its own folder`));
  }
  await announce('stray', { url: `http://${stranger.host}/` });
  await cluster.reaches(namespace, 'app', 'HostNotAllowed');
  expect(strayRequests).toEqual([]);
  expect(await cluster.data(namespace, 'a')).toEqual({ key: 'two' });
});

test.concurrent('a Blueprint is awaited, can be pinned, and is not needed for deletion', async () => {
  const namespace = await cluster.tenant();
  await cluster.component(namespace, 'app', { revision: 'generation:2' });
  await cluster.reaches(namespace, 'app', 'SourceNotReady', ({ message }) => message.includes('does not exist'));
  await cluster.blueprint(namespace, 'app', { 'a.yaml': configMap('a', { key: 'one' }) });
  await cluster.reaches(namespace, 'app', 'SourceNotReady', ({ message }) => message.includes('It has generation:1'));
  const blueprint = await cluster.blueprint(namespace, 'app', { 'a.yaml': configMap('a', { key: 'two' }) });
  await holds(namespace, 'two');
  await cluster.admin.delete(await cluster.admin.pathOf(blueprint));
  await cluster.reaches(namespace, 'app', 'SourceNotReady');
  expect(await cluster.data(namespace, 'a')).toEqual({ key: 'two' });
  await cluster.admin.delete(componentPath(namespace, 'app'));
  await cluster.gone(componentPath(namespace, 'app'));
  expect(await cluster.data(namespace, 'a')).toBeUndefined();
});

test.concurrent('a Blueprint can carry a packed subchart', async () => {
  const namespace = await cluster.tenant();
  const chart = (name: string) => `apiVersion: v2\nname: ${name}\nversion: 1.0.0`;
  const subchart = path.join(fs.mkdtempSync(path.join(cluster.plane.folder, 'chart-')), 'sub');
  fs.mkdirSync(path.join(subchart, 'templates'), { recursive: true });
  fs.writeFileSync(path.join(subchart, 'Chart.yaml'), chart('sub'));
  fs.writeFileSync(path.join(subchart, 'templates/a.yaml'), JSON.stringify(configMap('a', { key: '{{ .Release.Name }}' })));
  const packed = execFileSync('tar', ['-czf', '-', '-C', path.dirname(subchart), 'sub']).toString('base64');
  const spec = { files: { 'Chart.yaml': chart('main') }, binaryFiles: { 'charts/sub-1.0.0.tgz': packed } };
  await cluster.admin.create({ apiVersion: COMPONENT_API_VERSION, kind: 'Blueprint', metadata: { namespace, name: 'app' }, spec });
  await cluster.component(namespace, 'app', { name: 'release' });
  await holds(namespace, 'release');
});

test.concurrent('when allowed, a source and a dependency may be in another namespace, and one source moves in order', async () => {
  const [first, second] = [await cluster.tenant(), await cluster.tenant()];
  const files = (key: string) => ({ 'a.yaml': configMap('a', { key }), 'b.yaml': `{{ if eq "${key}" (.refuse | toString) }}{{ fail "no" }}{{ end }}` });
  await cluster.deploy(first, 'app', files('one'), { values: { refuse: 'two' } });
  const elsewhere = { namespace: first, name: 'app' };
  await cluster.component(second, 'app', { sourceRef: { blueprint: elsewhere }, dependencies: [elsewhere] });
  await holds(second, 'one');
  await cluster.blueprint(first, 'app', files('two'));
  await cluster.reaches(first, 'app', 'RenderFailed');
  await cluster.reaches(second, 'app', 'DependencyNotReady');
  expect(await cluster.data(second, 'a')).toEqual({ key: 'one' });
  await cluster.component(first, 'app');
  await holds(second, 'two');
});

test.concurrent('the field owner and the finalizer are those of the flags', async () => {
  const namespace = await cluster.tenant();
  await cluster.deploy(namespace, 'app', { 'a.yaml': configMap('a') });
  await cluster.reaches(namespace, 'app', 'Ready');
  expect((await cluster.admin.get(componentPath(namespace, 'app'))).metadata.finalizers).toEqual(['example.com/components']);
  const { metadata } = await cluster.admin.get(`/api/v1/namespaces/${namespace}/configmaps/a`);
  expect(metadata.managedFields.map(({ manager }: any) => manager)).toEqual(['platform']);
});
