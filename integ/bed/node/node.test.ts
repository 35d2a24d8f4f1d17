import * as fs from 'node:fs';
import * as http from 'node:http';
import * as path from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { DockerImageAsset } from 'aws-cdk-lib/aws-ecr-assets';
import { BedNode } from '.';
import { ControlPlane } from '../control-plane';
import { eventually } from '../eventually';

const CORE = '/api/v1/namespaces/default';
const IDLE = ['sh', '-c', 'trap "exit 0" TERM; sleep 600 & wait'];
const SERVER = `
  const server = require('http').createServer((request, response) => {
    response.statusCode = require('fs').existsSync('/tmp' + request.url) ? 500 : 200;
    response.end(process.env.HOSTNAME);
  }).listen(8080);
  process.on('SIGTERM', () => process.exit(0));`;

let plane;
let node;

beforeAll(async () => {
  plane = await ControlPlane.start({ controllers: ['root-ca-certificate-publisher-controller', 'endpointslice-controller'] });
  node = await BedNode.start(plane);
});

afterAll(async () => {
  try {
    await node?.stop();
  } finally {
    await plane?.stop();
  }
});

function create(name, container, spec = {}, labels = {}) {
  const containers = [{ name: 'main', image: 'busybox', ...container }];
  return plane.admin.post(`${CORE}/pods`, { metadata: { name, labels }, spec: { containers, ...spec } });
}

function statusOf(name, expected) {
  return eventually(async () => {
    const { status } = await plane.admin.get(`${CORE}/pods/${name}`);
    expect(status).toMatchObject(expected);
    return status;
  }).catch((error) => Promise.reject(new Error(`${error.message}\n${node.describe()}`)));
}

async function run(name, container, spec?, labels?) {
  await create(name, container, spec, labels);
  await statusOf(name, { containerStatuses: [{ ready: true }] });
  return node.pod('default', name);
}

async function shell(pod, script) {
  const { stdout, stderr } = await pod.exec(['bash', '-c', script]);
  return (stdout + stderr).trim();
}

function get(host, port) {
  return new Promise((resolve, reject) => {
    http.get({ host, port, agent: false }, (response) => response.once('data', (body) => resolve(`${body}`))).on('error', reject);
  });
}

const claimsOf = (token) => JSON.parse(Buffer.from(token.split('.')[1], 'base64url').toString());

test("a container has its spec's command, variables and user, and its log is served by the API", async () => {
  await plane.admin.post(`${CORE}/secrets`, { metadata: { name: 'words' }, stringData: { word: 'it\'s "quoted"' } });
  await create('once', {
    command: ['sh', '-c', 'echo "$1"; echo "$WORD" >/dev/stderr; echo $(id -u):$(id -g) $$$$ $(pwd) $HEAP; cat /work/init', 'sh'],
    args: ['$(NAME) at $(ADDRESS), $(UNKNOWN)'],
    workingDir: '/work',
    env: [
      { name: 'NAME', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
      { name: 'ADDRESS', valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } },
      { name: 'WORD', valueFrom: { secretKeyRef: { name: 'words', key: 'word' } } },
      { name: 'HEAP', valueFrom: { resourceFieldRef: { resource: 'limits.memory', divisor: '1Mi' } } },
    ],
    resources: { limits: { memory: '1Gi' } },
    volumeMounts: [{ name: 'work', mountPath: '/work' }],
  }, {
    restartPolicy: 'Never',
    securityContext: { runAsUser: 1234, runAsGroup: 567 },
    volumes: [{ name: 'work', emptyDir: {} }],
    initContainers: [{ name: 'init', image: 'busybox', args: ['sh', '-c', 'echo first >/w/init'], volumeMounts: [{ name: 'work', mountPath: '/w' }] }],
  });
  const { podIP } = await statusOf('once', { phase: 'Succeeded' });
  expect(await plane.admin.get(`${CORE}/pods/once/log`)).toBe(`once at ${podIP}, $(UNKNOWN)\nit's "quoted"\n1234:567 1 /work 1024\nfirst\n`);
  expect(await plane.admin.get(`${CORE}/pods/once/log?tailLines=1`)).toBe('first\n');
  expect(await plane.admin.get(`${CORE}/pods/once/log?sinceTime=2999-01-01T00:00:00Z`)).toBe('');
});

test('a restricted container can write only to its volumes, and cannot bind a low port', async () => {
  const pod = await run('restricted', {
    image: 'node:20',
    command: IDLE,
    securityContext: { runAsUser: 1000, readOnlyRootFilesystem: true },
    volumeMounts: [{ name: 'scratch', mountPath: '/scratch' }],
  }, { volumes: [{ name: 'scratch', emptyDir: {} }] });
  expect(await shell(pod, 'touch /scratch/file && id -u')).toBe('1000');
  for (const folder of ['/tmp', '/usr/bin', '/var/run/secrets/kubernetes.io/serviceaccount']) {
    expect(await shell(pod, `test -d ${folder} && test ! -w ${folder} && echo read-only`)).toBe('read-only');
  }
  expect(await shell(pod, 'node -e "net.createServer().listen(80).unref()"')).toContain('EACCES');
});

test.each([
  ['unknown-image', { image: 'example.test/missing:1' }, 'ErrImagePull', 'no program for the image example.test/missing:1'],
  ['root', { securityContext: { runAsNonRoot: true } }, 'CreateContainerConfigError', 'would run as root'],
  ['unmodelled', { readinessProbe: { grpc: { port: 1 } } }, 'CreateContainerConfigError', 'does not model gRPC probes'],
])('the pod %s waits and says why', async (name, container, reason, message) => {
  await create(name, container);
  await statusOf(name, { phase: 'Pending', containerStatuses: [{ state: { waiting: { reason, message: expect.stringContaining(message) } } }] });
  await plane.admin.delete(`${CORE}/pods/${name}`);
});

test('a volume waits for its source, changes by a swap of ..data, and can be held back', async () => {
  const mounted = { command: IDLE, volumeMounts: [{ name: 'settings', mountPath: '/etc/app' }] };
  await create('reader', mounted, { volumes: [{ name: 'settings', configMap: { name: 'settings' } }] });
  await statusOf('reader', { containerStatuses: [{ state: { waiting: { message: 'configmaps/settings does not exist.' } } }] });
  await plane.admin.post(`${CORE}/configmaps`, { metadata: { name: 'settings' }, data: { a: '1', b: '1' } });
  await statusOf('reader', { phase: 'Running' });
  const reader = node.pod('default', 'reader');
  const slow = await run('slow-reader', mounted, { volumes: [{ name: 'settings', configMap: { name: 'settings' } }] });
  const generation = await shell(reader, 'readlink /etc/app/..data');

  const release = slow.holdVolumes();
  await plane.admin.patch(`${CORE}/configmaps/settings`, { data: { a: '2', b: null } });
  await eventually(() => reader.readFile('settings', 'a') === '2');
  expect(await shell(reader, 'ls /etc/app; readlink /etc/app/a; cat /etc/app/a')).toBe('a\n..data/a\n2');
  expect(await shell(reader, 'readlink /etc/app/..data')).not.toBe(generation);
  expect(await shell(slow, 'cat /etc/app/*')).toBe('11');
  release();
  await eventually(async () => expect(await shell(slow, 'cat /etc/app/*')).toBe('2'));
});

test('projected tokens are bound to the pod and rotate, and the API server accepts a short-lived one', async () => {
  const pod = await run('holder', { command: IDLE, volumeMounts: [{ name: 'token', mountPath: '/token' }] }, {
    securityContext: { runAsUser: 1000 },
    volumes: [{ name: 'token', projected: { sources: [{ serviceAccountToken: { path: 'jwt', audience: 'test' } }] } }],
  });
  const review = async (token) => (await plane.admin.post('/apis/authentication.k8s.io/v1/tokenreviews', { spec: { token, audiences: ['test'] } })).status;
  const first = await shell(pod, 'cat /token/jwt');
  expect((await review(first)).user.extra['authentication.kubernetes.io/pod-name']).toEqual(['holder']);

  await pod.rotateTokens({ lifetimeSeconds: 120 });
  const second = await shell(pod, 'cat /token/jwt');
  expect(claimsOf(second).exp - claimsOf(second).iat).toBe(120);
  expect(second.split('.')[0]).toBe(first.split('.')[0]);
  expect((await review(second)).authenticated).toBe(true);
  expect((await review(node.signToken({ ...claimsOf(second), iat: 1, nbf: 1, exp: 2 }))).error).toContain('expired');
});

test('Services lead to ready pods by address, name and load balancer, and pods reach the API server', async () => {
  const readinessProbe = { httpGet: { port: 'web', path: '/unready' }, periodSeconds: 1, failureThreshold: 1 };
  const container = { image: 'node', args: ['-e', SERVER], ports: [{ name: 'web', containerPort: 8080 }], readinessProbe };
  const [one, two] = await Promise.all(['web-1', 'web-2'].map((name) => run(name, container, {}, { app: 'web' })));
  const { spec } = await plane.admin.post(`${CORE}/services`, {
    metadata: { name: 'web' },
    spec: { type: 'LoadBalancer', selector: { app: 'web' }, ports: [{ port: 80, targetPort: 'web' }] },
  });
  const balancer = await eventually(async () => (await plane.admin.get(`${CORE}/services/web`)).status.loadBalancer.ingress[0].ip);
  const twice = async (host) => [await get(host, 80), await get(host, 80)].sort();
  await eventually(async () => expect(await twice(spec.clusterIP)).toEqual(['web-1', 'web-2']));

  await two.exec(['touch', '/tmp/unready']);
  await eventually(async () => expect(await twice(balancer)).toEqual(['web-1', 'web-1']));
  expect(await get(two.address, 8080)).toBe('web-2');
  expect(await shell(two, 'node -e "fetch(\'http://web\').then((r) => r.text()).then(console.log)"')).toBe('web-1');
  expect(await shell(two, 'getent hosts missing.default.svc.cluster.local || echo none')).toBe('none');

  const whoAmI = `
    const folder = '/var/run/secrets/kubernetes.io/serviceaccount/';
    const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
    const headers = { authorization: 'Bearer ' + fs.readFileSync(folder + 'token') };
    https.get({ host, port, path: '/api/v1/secrets', headers, ca: fs.readFileSync(folder + 'ca.crt') }, (r) => r.pipe(process.stdout));`;
  expect((await one.exec(['node', '-e', whoAmI])).stdout).toContain('system:serviceaccount:default:default');
});

test('a container that is killed, or that fails its liveness probe, starts again', async () => {
  const livenessProbe = { exec: { command: ['test', '!', '-e', '/tmp/sick'] }, initialDelaySeconds: 1, periodSeconds: 1, failureThreshold: 1 };
  const pod = await run('phoenix', { command: IDLE, livenessProbe });
  pod.kill();
  await statusOf('phoenix', { containerStatuses: [{ ready: true, restartCount: 1, lastState: { terminated: { exitCode: 137 } } }] });
  await pod.exec(['touch', '/tmp/sick']);
  await statusOf('phoenix', { containerStatuses: [{ ready: true, restartCount: 2, lastState: { terminated: { exitCode: 0 } } }] });
  await plane.admin.delete(`${CORE}/pods/phoenix`);
});

test('deletion runs preStop, then sends SIGTERM, then kills at the end of the grace period', async () => {
  const pod = await run('stubborn', {
    command: ['sh', '-c', 'trap "cat /tmp/hook" TERM; echo up; while :; do sleep 600 & wait; done'],
    lifecycle: { preStop: { exec: { command: ['sh', '-c', 'echo after the hook >/tmp/hook'] } } },
  }, { terminationGracePeriodSeconds: 3 });
  await eventually(() => pod.logs() === 'up\n');
  await plane.admin.delete(`${CORE}/pods/stubborn`);
  await eventually(async () => await plane.admin.find(`${CORE}/pods/stubborn`) === undefined);
  expect(pod.logs()).toBe('up\nafter the hook\n');
  expect(fs.existsSync(`/proc/${pod.pid()}`)).toBe(false);
});

test("a Docker asset runs its Dockerfile's last stage, with the files of its build context", async () => {
  const context = path.join(plane.folder, 'context');
  fs.mkdirSync(context);
  fs.writeFileSync(path.join(context, 'index.js'), `
    const helper = require('child_process').execSync('command -v etcd').toString().trim();
    console.log(process.cwd(), process.getuid(), process.env.GREETING, process.argv[2], helper);`);
  fs.writeFileSync(path.join(context, 'Dockerfile'), [
    'ARG BASE=node:20-slim', 'FROM golang AS build', 'RUN go build', 'FROM ${BASE}', '# A comment', 'WORKDIR /app', 'COPY index.js .',
    'COPY --from=build /out/etcd /usr/local/bin/', 'ENV A=1 \\', '  GREETING="good day"', 'USER 65532:65532', 'ENTRYPOINT ["node", "index.js"]',
  ].join('\n'));
  const app = new App({ outdir: path.join(plane.folder, 'cdk.out') });
  const { imageTag } = new DockerImageAsset(new Stack(app), 'Image', { directory: context });
  node.addAssembly(app.synth().directory);

  await create('asset', { image: `registry.test/assets:${imageTag}`, args: ['argument'] }, { restartPolicy: 'Never' });
  await statusOf('asset', { phase: 'Succeeded' });
  expect(node.pod('default', 'asset').logs()).toBe('/app 65532 good day argument /usr/local/bin/etcd\n');
});

test('pods keep running through a restart of the API server, and new ones start after it', async () => {
  const pod = await run('survivor', { command: IDLE });
  const pid = pod.pid();
  await plane.restartApiServer();
  await create('elsewhere', { command: IDLE }, { nodeSelector: { 'kubernetes.io/os': 'windows' } });
  await run('newcomer', { command: IDLE });
  expect(await shell(pod, 'echo alive')).toBe('alive');
  expect(node.pod('default', 'survivor').pid()).toBe(pid);
  expect((await plane.admin.get(`${CORE}/pods/elsewhere`)).spec.nodeName).toBeUndefined();
});
