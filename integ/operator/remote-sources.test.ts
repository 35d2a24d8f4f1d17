import { execFile } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import * as https from 'node:https';
import * as path from 'node:path';
import { promisify } from 'node:util';
import { writeFiles } from './charts';
import { Cluster, RunningOperator, configMap, configMapPath } from './cluster';
import { listen, serve } from './servers';
import { AwsModel, BASIC, LOGIN, gitBackend, startRegistry } from './source-servers';
import { eventually } from '../bed/eventually';
import { tool } from '../bed/tools/installer';

const ECR = '111122223333.dkr.ecr.eu-west-1.amazonaws.com';
const MAX_BYTES = 200_000;

let cluster: Cluster;
let operator: RunningOperator;
let root;
let registry;
const servers: any = {};
const aws = new AwsModel();
/** Namespaces whose sources answer 503. */
const down = new Set<string>();
const seen = { web: [], blobs: [], stranger: [] };

const isDown = ({ url }) => [...down].some((namespace) => url.includes(namespace));
const holds = (namespace, key) => eventually(async () => expect(await cluster.data(namespace, 'a')).toEqual({ key }));
const roleOf = (namespace) => `arn:aws:iam::111122223333:role/${namespace}`;

async function tenant() {
  const namespace = await cluster.tenant();
  await cluster.admin.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name: 'deployer' } });
  return namespace;
}

async function run(program, args, cwd = root, env = {}) {
  const options = { cwd, env: { PATH: process.env.PATH, HOME: root, ...env }, encoding: 'buffer' as const };
  return (await promisify(execFile)(program, args, options)).stdout;
}

/** Files, and Git. What is under /private takes `LOGIN`, what is under /old speaks Git's first protocol, and /moved leads to another host. */
function web(request, response) {
  const { pathname, searchParams } = new URL(request.url, 'http://any');
  const file = path.join(root, pathname);
  seen.web.push(request.url);
  if (isDown(request) || (pathname.startsWith('/private') && request.headers.authorization !== BASIC)) {
    response.writeHead(isDown(request) ? 503 : 401).end();
  } else if (pathname.includes('.git/')) {
    void gitBackend(root, request, response, pathname.startsWith('/old') ? undefined : request.headers['git-protocol']);
  } else if (searchParams.has('to')) {
    response.writeHead(302, { location: `https://${searchParams.get('to')}${pathname.replace('private', 'public')}` }).end();
  } else if (!fs.existsSync(file)) {
    response.writeHead(404).end();
  } else {
    const etag = `"${fs.statSync(file).mtimeMs}"`;
    const same = request.headers['if-none-match'] === etag;
    seen.web.push(same ? '' : `sent ${pathname}`);
    response.writeHead(same ? 304 : 200, { etag }).end(same ? undefined : fs.readFileSync(file));
  }
}

/** Before the real registry, as public ones are: tokens and blobs come from another host. As a proxy, it plays ECR. */
async function front(request, response) {
  const url = new URL(request.url, `http://${request.headers.host}`);
  const scope = url.pathname.includes('/private') ? 'private' : 'public';
  const [challenge, wanted] = url.host === ECR ? ['Basic realm="ecr"', BASIC] : [`Bearer realm="http://${servers.blobs.host}/token/${scope}",service="bed"`, `Bearer ${scope}`];
  if (isDown(request) || request.headers.authorization !== wanted) {
    response.writeHead(isDown(request) ? 503 : 401, { 'www-authenticate': challenge }).end();
  } else if (url.pathname.includes('/blobs/')) {
    response.writeHead(307, { location: `http://${servers[url.pathname.includes('stray') ? 'stranger' : 'blobs'].host}${url.pathname}` }).end();
  } else {
    await forward(url.pathname, request, response);
  }
}

async function forward(pathname, request, response) {
  const answer = await fetch(`http://${registry}${pathname}`, { headers: { authorization: BASIC, accept: request.headers.accept ?? '*/*' } });
  const body = Buffer.from(await answer.arrayBuffer());
  response.writeHead(answer.status).end(pathname.includes('forged/blobs') ? Buffer.concat([body, body]) : body);
}

function blobs(request, response) {
  const scope = /^\/token\/(\w+)/.exec(request.url)?.[1];
  if (scope) {
    response.writeHead(scope === 'public' || request.headers.authorization === BASIC ? 200 : 401).end(JSON.stringify({ token: scope }));
  } else {
    seen.blobs.push(request.headers.authorization);
    void forward(request.url, request, response);
  }
}

beforeAll(async () => {
  cluster = await Cluster.start();
  root = fs.mkdtempSync(path.join(cluster.plane.folder, 'served-'));
  registry = await startRegistry(cluster.plane);
  const { cert, key } = cluster.plane.authority.server('sources', ['127.0.0.1']);
  Object.assign(servers, {
    web: await listen(https.createServer({ cert, key }, web)),
    mirror: await listen(https.createServer({ cert, key }, (request, response) => {
      seen.blobs.push(request.headers.authorization);
      web(request, response);
    })),
    plain: await serve(web),
    front: await serve(front),
    blobs: await serve(blobs),
    aws: await serve((request, response) => isDown(request) ? response.writeHead(503).end() : aws.handle(request, response)),
    stranger: await serve((request, response) => response.end(String(seen.stranger.push(request.url)))),
  });
  const hosts = [registry, ECR, 'charts.s3.amazonaws.com', ...['web', 'mirror', 'plain', 'front', 'blobs'].map((name) => servers[name].host)];
  operator = await cluster.operator('confined', [
    '--default-service-account', 'deployer', '--source-poll-interval', '1s', '--max-source-bytes', String(MAX_BYTES),
    ...hosts.flatMap((host) => ['--allow-source-host', host]),
  ], { AWS_ENDPOINT_URL: `http://${servers.aws.host}`, HTTP_PROXY: `http://${servers.front.host}`, NO_PROXY: '127.0.0.1' });
});
afterAll(async () => {
  Object.values<any>(servers).forEach((server) => server.close());
  await cluster?.stop();
});

const chartFiles = (version, more = {}) =>
  ({ 'Chart.yaml': `apiVersion: v2\nname: app\nversion: ${version}`, 'templates/a.yaml': JSON.stringify(configMap('a', { key: version })), ...more });

async function packChart(version, more, destination = fs.mkdtempSync(path.join(root, 'packed-'))) {
  await run(tool('helm'), ['package', writeFiles(root, chartFiles(version, more)), '--destination', destination]);
  return path.join(destination, `app-${version}.tgz`);
}

async function publishChart(folder, version, more?) {
  await packChart(version, more, path.join(root, folder));
  await run(tool('helm'), ['repo', 'index', folder]);
}

const pushChart = async (name, version, more?) => run(tool('helm'),
  ['push', await packChart(version, more), `oci://${registry}/${name}`, '--plain-http', '--username', LOGIN.username, '--password', LOGIN.password]);

async function commit(folder, version, more?) {
  const repository = path.join(root, `${folder}.git`);
  fs.cpSync(writeFiles(root, chartFiles(version, more)), repository, { recursive: true });
  const git = (...args) => run('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args], repository);
  for (const args of [['init', '-b', 'main'], ['add', '.'], ['commit', '-m', version], ['tag', '-a', `v${version}`, '-m', version]]) {
    await git(...args);
  }
  return (await git('rev-parse', 'HEAD')).toString().trim();
}

const deploy = (namespace, sourceRef, more = {}) => cluster.component(namespace, 'app', { sourceRef, retryInterval: '1s', ...more });
const secretRef = { name: 'login' };
const logIn = (namespace, more = {}) => cluster.secret(namespace, 'login', { ...LOGIN, 'ca.crt': cluster.plane.ca, ...more });

/** Each kind, private: how a version is published for an owner, and the source that follows 1.x. */
const KINDS = {
  'a Helm repository': {
    publish: (owner, ...chart) => publishChart(`private/${owner}`, ...chart),
    source: (owner) => ({ helmRepository: { url: `https://${servers.web.host}/private/${owner}/`, chart: 'app', version: '1.x', secretRef } }),
  },
  'an OCI chart, by token': {
    publish: (owner, ...chart) => pushChart(`private/${owner}`, ...chart),
    source: (owner) => ({ helmRepository: { url: `oci://${servers.front.host}/private/${owner}`, chart: 'app', version: '1.x', insecure: true, secretRef } }),
  },
  'a Git repository': {
    publish: (owner, ...chart) => commit(`private/${owner}`, ...chart),
    source: (owner) => ({ gitRepository: { url: `https://${servers.web.host}/private/${owner}.git`, ref: { semver: '1.x' }, secretRef } }),
  },
  'an S3 object': {
    publish: async (owner, version, more) => aws.objects.set(`/charts/${owner}.tgz`, fs.readFileSync(await packChart(version, more))),
    source: (owner, user = owner) => ({ s3Object: { bucket: 'charts', key: `${owner}.tgz`, region: 'eu-west-1', roleArn: roleOf(user) } }),
  },
};

describe('every kind of source', () => {
  test.concurrent.each(Object.keys(KINDS))('%s is followed, is kept from other tenants, stays in repair while down, and has limits', async (name) => {
    const { publish, source } = KINDS[name];
    const [namespace, other] = [await tenant(), await tenant()];
    await publish(namespace, '1.0.0');
    await logIn(namespace, { password: `${LOGIN.password}\n` });
    await deploy(namespace, source(namespace));
    await holds(namespace, '1.0.0');

    await logIn(other, { password: 'a-wrong-guess' });
    await deploy(other, source(namespace, other));
    const refusal = await cluster.reaches(other, 'app', 'LoginFailed');
    expect(JSON.stringify([refusal, operator.log()])).not.toMatch(/a-wrong-guess|open-sesame/);
    expect(await cluster.data(other, 'a')).toBeUndefined();
    await cluster.remove(other, 'app');

    await publish(namespace, '1.1.0');
    await holds(namespace, '1.1.0');

    down.add(namespace);
    await cluster.reaches(namespace, 'app', 'SourceUnavailable');
    await cluster.admin.delete(configMapPath(namespace, 'a'));
    await holds(namespace, '1.1.0');
    down.delete(namespace);
    expect((await cluster.reaches(namespace, 'app', 'Ready')).revision).toBe(2);

    await publish(namespace, '1.2.0', { blob: randomBytes(MAX_BYTES + 1000) });
    await cluster.reaches(namespace, 'app', 'SourceTooLarge');
    await publish(namespace, '1.3.0', { blob: Buffer.alloc(MAX_BYTES * 5) });
    await cluster.reaches(namespace, 'app', 'SourceTooLarge', ({ message }) => message.includes('unpacks to more'));
    await holds(namespace, '1.1.0');
    await cluster.remove(namespace, 'app');
  });
});

describe('a Helm repository', () => {
  const from = (folder, version?, more = {}) => ({ helmRepository: { url: `http://${servers.plain.host}/${folder}`, chart: 'app', version, ...more } });

  test.concurrent('gives the version that helm gives for a range', async () => {
    const namespace = await tenant();
    for (const version of ['0.9.0', '1.2.0', '1.10.0+build', '2.0.0-rc.1']) {
      await packChart(version, {}, path.join(root, 'public/ranges'));
    }
    await run(tool('helm'), ['repo', 'index', 'public/ranges']);
    for (const version of [undefined, '~1.2', '>=0.1 <1', '^2.0.0-0', 'v1.2.0', '1.10.0']) {
      const shown = await run(tool('helm'), ['show', 'chart', 'app', '--repo', `http://${servers.plain.host}/public/ranges`, '--version', version ?? '']);
      await deploy(namespace, from('public/ranges', version));
      expect((await cluster.reaches(namespace, 'app', 'Ready')).lastAppliedRevision).toBe(/^version: (.*)/m.exec(shown.toString())[1]);
    }
    for (const [source, reason, message] of [
      [from('public/ranges', '3.x'), 'SourceUnavailable', "no version that matches '3.x'"],
      [from('public/ranges', 'newest'), 'InvalidSource', 'is no version and no range'],
      [from('public/ranges', '1.x', { chart: 'ap' }), 'SourceUnavailable', "lists no chart 'ap'"],
    ]) {
      await deploy(namespace, source);
      expect((await cluster.reaches(namespace, 'app', reason)).message).toContain(message);
    }
    await cluster.remove(namespace, 'app');
  });

  test.concurrent('with an index of 30 MB is read once for two tenants', async () => {
    await publishChart('public/large', '1.0.0');
    const file = path.join(root, 'public/large/index.yaml');
    const version = (number) => `  - annotations:\n      notes: ${'words '.repeat(200)}\n`
      + `    digest: ${'0'.repeat(64)}\n    urls:\n    - other-1.0.${number}.tgz\n    version: 1.0.${number}\n`;
    const others = Array.from({ length: 230 }, (_, chart) => `  other-${chart}:\n${Array.from({ length: 100 }, (__, number) => version(number)).join('')}`);
    fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('entries:\n', `entries:\n${others.join('')}`));
    expect(fs.statSync(file).size).toBeGreaterThan(30_000_000);
    for (const namespace of [await tenant(), await tenant()]) {
      await deploy(namespace, from('public/large', '1.x'));
      await holds(namespace, '1.0.0');
      await cluster.remove(namespace, 'app');
    }
    expect(seen.web.filter((line) => line.startsWith('sent /public/large'))).toEqual(['sent /public/large/index.yaml', 'sent /public/large/app-1.0.0.tgz']);
  });

  test.concurrent("sends its login to no other host, asks none outside the allow-list, and checks a chart's digest", async () => {
    const namespace = await tenant();
    await Promise.all([logIn(namespace), publishChart(`public/${namespace}`, '1.0.0')]);
    const index = fs.readFileSync(path.join(root, `public/${namespace}/index.yaml`), 'utf8');
    const cases = [
      [`https://${servers.stranger.host}/app-1.0.0.tgz`, 'HostNotAllowed'],
      [`app-1.0.0.tgz?to=${servers.stranger.host}`, 'HostNotAllowed'],
      [`../../public/${namespace}/index.yaml`, 'DigestMismatch'],
      [`../${namespace}/app-1.0.0.tgz?to=${servers.mirror.host}`, 'Ready'],
      [`https://${servers.mirror.host}/public/${namespace}/app-1.0.0.tgz`, 'Ready'],
    ];
    for (const [number, [url, reason]] of cases.entries()) {
      const folder = `private/${namespace}-${number}`;
      fs.cpSync(writeFiles(root, { 'index.yaml': index.replace('- app-1.0.0.tgz', `- ${url}`) }), path.join(root, folder), { recursive: true });
      await deploy(namespace, from('', '1.0.0', { url: `https://${servers.web.host}/${folder}`, secretRef }));
      await cluster.reaches(namespace, 'app', reason);
    }
    expect([seen.stranger, [...new Set(seen.blobs)]]).toEqual([[], [undefined]]);
  });
});

describe('an OCI registry', () => {
  const from = (host, name, ref, more = {}) => ({ ociRepository: { url: `oci://${host}/${name}`, ref, insecure: true, ...more } });

  /** As `flux push artifact` lays one out. */
  async function pushArtifact(name, key) {
    const send = (url, method, body?, type = 'application/octet-stream') => fetch(url, { method, body, headers: { 'authorization': BASIC, 'content-type': type } });
    const upload = async (mediaType, bytes) => {
      const digest = `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
      await send(`${(await send(`http://${registry}/v2/${name}/blobs/uploads/`, 'POST')).headers.get('location')}&digest=${digest}`, 'PUT', bytes);
      return { mediaType, digest, size: bytes.length };
    };
    const archive = await run('tar', ['-cz', '.'], writeFiles(root, { 'a.yaml': JSON.stringify(configMap('a', { key })) }));
    const config = await upload('application/vnd.cncf.flux.config.v1+json', Buffer.from('{}'));
    const manifest = { schemaVersion: 2, config, layers: [await upload('application/vnd.cncf.flux.content.v1.tar+gzip', archive)] };
    const answer = await send(`http://${registry}/v2/${name}/manifests/latest`, 'PUT', JSON.stringify(manifest), 'application/vnd.oci.image.manifest.v1+json');
    return answer.headers.get('docker-content-digest');
  }

  test.concurrent('gives an artifact by a tag that moves and by digest, to an anonymous token, and its blobs are checked', async () => {
    const namespace = await tenant();
    const digest = await pushArtifact(namespace, 'one');
    await deploy(namespace, from(servers.front.host, namespace));
    expect(await cluster.reaches(namespace, 'app', 'Ready')).toMatchObject({ lastAppliedRevision: `latest@${digest}` });
    await pushArtifact(namespace, 'two');
    await holds(namespace, 'two');
    await deploy(namespace, from(servers.front.host, namespace, { digest }));
    await holds(namespace, 'one');
    for (const [name, reason] of [['forged', 'DigestMismatch'], ['stray', 'HostNotAllowed']]) {
      await pushArtifact(name, name);
      await deploy(namespace, from(servers.front.host, name));
      await cluster.reaches(namespace, 'app', reason);
    }
    expect([seen.stranger, [...new Set(seen.blobs)]]).toEqual([[], [undefined]]);
    await cluster.remove(namespace, 'app');
  });

  test.concurrent('is followed from an index that lists it', async () => {
    const namespace = await tenant();
    await pushChart(namespace, '1.0.0');
    const entries = { app: [{ version: '1.0.0', urls: [`oci://${servers.front.host}/${namespace}/app:1.0.0`] }] };
    const folder = path.basename(writeFiles(root, { 'index.yaml': JSON.stringify({ entries }) }));
    await deploy(namespace, { helmRepository: { url: `http://${servers.plain.host}/${folder}`, chart: 'app', insecure: true } });
    await holds(namespace, '1.0.0');
    await cluster.remove(namespace, 'app');
  });

  test.concurrent("takes a pull secret, and as ECR the tenant's own role", async () => {
    const [namespace, other] = [await tenant(), await tenant()];
    await pushChart(namespace, '1.0.0+build');
    await cluster.secret(namespace, 'login', { '.dockerconfigjson': JSON.stringify({ auths: { [`http://${registry}/v2/`]: LOGIN } }) });
    await deploy(namespace, from(registry, `${namespace}/app`, { semver: '^1' }, { secretRef }));
    await holds(namespace, '1.0.0+build');
    await deploy(other, from(registry, `${namespace}/app`, { semver: '^1' }));
    expect((await cluster.reaches(other, 'app', 'SourceUnavailable')).message).toContain('give the source a secretRef');

    await deploy(other, from(ECR, `${namespace}/app`, { tag: '1.0.0+build' }, { roleArn: roleOf(namespace) }));
    await cluster.reaches(other, 'app', 'LoginFailed');
    const annotations = { 'eks.amazonaws.com/role-arn': roleOf(other) };
    await cluster.admin.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: other, name: 'deployer', annotations } });
    await deploy(other, from(ECR, `${namespace}/app`, { tag: '1.0.0+build' }));
    await holds(other, '1.0.0+build');
    await Promise.all([namespace, other].map((each) => cluster.remove(each, 'app')));
  });
});

test.concurrent.each(['public', 'old'])('Git gives a branch, a tag and a commit, from the %s server', async (server) => {
  const namespace = await tenant();
  const folder = `${server}/${namespace}`;
  const [first, second] = [await commit(folder, '1.0.0'), await commit(folder, '2.0.0')];
  const from = (ref?) => ({ gitRepository: { url: `http://${servers.plain.host}/${folder}.git`, ref } });
  for (const [ref, revision, key] of [
    [undefined, `HEAD@sha1:${second}`, '2.0.0'], [{ tag: 'v1.0.0' }, `v1.0.0@sha1:${first}`, '1.0.0'],
    [{ branch: 'main' }, `main@sha1:${second}`, '2.0.0'], [{ commit: first }, `sha1:${first}`, '1.0.0'],
  ]) {
    await deploy(namespace, from(ref));
    expect((await cluster.reaches(namespace, 'app', 'Ready')).lastAppliedRevision).toBe(revision);
    await holds(namespace, key);
  }
  for (const [ref, message] of [[{ branch: 'gone' }, 'has no refs/heads/gone'], [{ commit: 'f'.repeat(40) }, 'does not give the commit']]) {
    await deploy(namespace, from(ref));
    expect((await cluster.reaches(namespace, 'app', 'SourceUnavailable')).message).toContain(message);
  }
  await cluster.remove(namespace, 'app');
});

test.concurrent("S3 gives a zip archive, with a Secret's keys too, from allowed buckets alone", async () => {
  const namespace = await tenant();
  const folder = writeFiles(root, chartFiles('1.0.0'));
  await run('python3', ['-m', 'zipfile', '-c', `${folder}.zip`, 'Chart.yaml', 'templates'], folder);
  aws.objects.set(`/charts/${namespace}.zip`, fs.readFileSync(`${folder}.zip`));
  await cluster.secret(namespace, 'login', { accesskey: `ASIA${namespace}`, secretkey: 's' });
  const object = { bucket: 'charts', key: `${namespace}.zip`, region: 'eu-west-1' };
  for (const [s3Object, more, reason] of [
    [{ ...object, secretRef, bucket: 'other' }, {}, 'HostNotAllowed'],
    [object, {}, 'LoginFailed'],
    [{ ...object, secretRef }, { digest: `sha256:${'0'.repeat(64)}` }, 'DigestMismatch'],
    [{ ...object, secretRef }, {}, 'Ready'],
  ]) {
    await deploy(namespace, { s3Object }, more);
    await cluster.reaches(namespace, 'app', reason);
  }
  await holds(namespace, '1.0.0');
  await cluster.remove(namespace, 'app');
});

describe('SOPS', () => {
  const PASSWORD = 'correct horse battery';
  const decryption = { provider: 'sops', secretRef: { name: 'keys' } };
  const stored = async (namespace, name) => Object.fromEntries(Object.entries<string>((await cluster.admin.get(`/api/v1/namespaces/${namespace}/secrets/${name}`)).data)
    .map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]));

  async function ageKey() {
    const identity = (await run(tool('age-keygen'), [])).toString();
    return { identity, flags: ['--age', /age1\w+/.exec(identity)[0]] };
  }

  async function encrypt(name, content, flags, caller = 'nobody') {
    const env = { AWS_ENDPOINT_URL: `http://${servers.aws.host}`, AWS_ACCESS_KEY_ID: `ASIA${caller}`, AWS_SECRET_ACCESS_KEY: 's', AWS_EC2_METADATA_DISABLED: 'true' };
    return (await run(tool('sops'), ['--disable-version-check', '--encrypt', ...flags, name], writeFiles(root, { [name]: content }), env)).toString();
  }

  const secretText = (name) => `# A comment\napiVersion: v1\nkind: Secret\nmetadata: { name: ${name} }\nimmutable: false\nstringData:\n  password: ${PASSWORD}\n  lines: |\n    é\n    b\n  empty: ""\n  id: "007"\n`;
  const SECRET_DATA = { password: PASSWORD, lines: 'é\nb\n', empty: '', id: '007' };

  test.concurrent('opens YAML, JSON, env and other files, and values, as the real program wrote them', async () => {
    const namespace = await tenant();
    const [{ identity, flags }, stranger] = [await ageKey(), await ageKey()];
    const partly = [...flags, '--encrypted-regex', '^stringData$'];
    const generated = { name: 'generated', envs: ['vars.env'], files: ['key.pem'], options: { disableNameSuffixHash: true } };
    await cluster.secret(namespace, 'keys', { 'team.agekey': identity.replaceAll('\n', '\r\n') });
    await cluster.secret(namespace, 'values', { values: await encrypt('values.yaml', 'all: { n: 1, f: 1.5, t: true, none: null, list: [a, 2], day: 2026-01-02 }', flags) });
    await cluster.deploy(namespace, 'app', {
      'app/kustomization.yaml': { resources: ['whole.yaml', 'partly.yaml', 'mac.yaml', 'b.json', 'a.yaml'], secretGenerator: [generated] },
      'app/whole.yaml': await encrypt('a.yaml', `${secretText('whole')}---\n${secretText('second')}`, flags),
      'app/partly.yaml': `\ufeff${(await encrypt('a.yaml', secretText('partly'), partly)).replaceAll('\n', '\r\n')}`,
      'app/mac.yaml': await encrypt('a.yaml', secretText('mac'), [...partly, '--mac-only-encrypted']),
      'app/b.json': await encrypt('a.json', JSON.stringify({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'json' }, stringData: SECRET_DATA }), flags),
      'app/vars.env': await encrypt('a.env', `# A comment\nPASSWORD=${PASSWORD}\nURL=a=b\n`, flags),
      'app/key.pem': await encrypt('key.pem', 'two\nlines\n', flags),
      'app/a.yaml': '{ apiVersion: v1, kind: ConfigMap, metadata: { name: a }, data: { key: {{ omit .all "day" | toJson | quote }} } }',
      'other/theirs.yaml': await encrypt('a.yaml', secretText('theirs'), stranger.flags),
    }, { path: 'app', decryption, valuesFrom: [{ name: 'values' }] });
    await cluster.reaches(namespace, 'app', 'Ready');
    for (const name of ['whole', 'second', 'partly', 'mac', 'json']) {
      expect(await stored(namespace, name)).toEqual(SECRET_DATA);
    }
    expect(await stored(namespace, 'generated')).toEqual({ 'PASSWORD': PASSWORD, 'URL': 'a=b', 'key.pem': 'two\nlines\n' });
    await holds(namespace, '{"f":1.5,"list":["a",2],"n":1,"none":null,"t":true}');
  });

  test.concurrent("opens a KMS key with the tenant's own role, and with no other's", async () => {
    const [namespace, other] = [await tenant(), await tenant()];
    const flags = ['--kms', `arn:aws:kms:eu-west-1:111122223333:key/${namespace}`, '--encryption-context', 'team:shop'];
    const files = { 'a.yaml': await encrypt('a.yaml', secretText('a'), flags, namespace) };
    await cluster.deploy(namespace, 'app', files, { decryption: { roleArn: roleOf(namespace) } });
    await cluster.reaches(namespace, 'app', 'Ready');
    expect(await stored(namespace, 'a')).toEqual(SECRET_DATA);
    for (const [role, message] of [[other, 'Not allowed'], [namespace, 'Not authorized']]) {
      await cluster.deploy(other, 'app', files, { decryption: { roleArn: roleOf(role) } });
      expect((await cluster.reaches(other, 'app', 'DecryptionFailed')).message).toContain(message);
    }
    await cluster.remove(other, 'app');
  });

  test.concurrent('applies nothing under a wrong key, a bad MAC or no decryption, and shows no plaintext', async () => {
    const namespace = await tenant();
    const [{ identity, flags }, stranger] = [await ageKey(), await ageKey()];
    await cluster.secret(namespace, 'keys', { 'team.agekey': identity });
    const partly = await encrypt('a.yaml', secretText('a'), [...flags, '--encrypted-regex', '^stringData$']);
    const generator = { secretGenerator: [{ name: 'a', envs: ['vars.env'] }] };
    const foreign = await encrypt('a.yaml', secretText('a'), stranger.flags);
    const cases = {
      'wrong-key': [{ 'a.yaml': foreign }, { decryption }, 'DecryptionFailed', "none of the Component's keys"],
      'needed': [{ 'base/a.yaml': foreign, 'base/kustomization.yaml': { resources: ['a.yaml'] }, 'app/kustomization.yaml': { resources: ['../base'] } },
        { decryption, path: 'app' }, 'DecryptionFailed', 'base/a.yaml cannot be decrypted'],
      'bad-mac': [{ 'a.yaml': partly.replace('immutable: false', 'immutable: true') }, { decryption }, 'DecryptionFailed', 'MAC does not match'],
      'no-field': [{ 'a.yaml': partly }, {}, 'DecryptionFailed', 'Give spec.decryption'],
      'env': [{ 'kustomization.yaml': generator, 'vars.env': await encrypt('a.env', 'A=b\n', flags) }, {}, 'DecryptionFailed', 'Give spec.decryption'],
      'braces': [{ 'a.yaml': await encrypt('a.yaml', secretText('a').replace('correct', 'a{{correct}}'), flags) }, { decryption }, 'DecryptionFailed', 'holds {{'],
      'quoted': [{ 'a.yaml': await encrypt('a.yaml', JSON.stringify(configMap('a', {}, { labels: { a: PASSWORD } })), flags) }, { decryption }, 'Rejected', '***'],
    };
    const statuses = [];
    for (const [name, [files, spec, reason, message]] of Object.entries<any>(cases)) {
      await cluster.deploy(namespace, name, files, spec);
      statuses.push(await cluster.reaches(namespace, name, reason));
      expect(statuses.at(-1).message).toContain(message);
      await cluster.remove(namespace, name);
    }
    expect((await cluster.admin.list(`/api/v1/namespaces/${namespace}/secrets`)).map(({ metadata }) => metadata.name)).toEqual(['keys']);
    expect(JSON.stringify([statuses, operator.log(), await cluster.admin.list(`/api/v1/namespaces/${namespace}/events`)])).not.toContain('correct horse');
  });
});
