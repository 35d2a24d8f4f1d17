import * as fs from 'node:fs';
import * as path from 'node:path';
import { text } from 'node:stream/consumers';
import { Cluster, RunningOperator, account, componentPath, configMap, configMapPath, isWrite, rule } from './cluster';
import { LocalServer, proxyTo, serve } from './servers';
import { kubeconfigText } from '../bed/control-plane';
import { eventually } from '../bed/eventually';

const ALLOW_LISTS = ['--allow-user', '*=bob', '--allow-group', '*=a', '--allow-group', '*=b', '--allow-user', 'elsewhere=carol'];
const REMOTE_USER = 'system:serviceaccount:operator:admin';
const base64 = (value: string) => Buffer.from(value).toString('base64');

let home: Cluster;
let away: Cluster;
let awayToken: string;
let operator: RunningOperator;

beforeAll(async () => {
  [home, away] = await Promise.all([Cluster.start({ audit: true, users: ['bob', 'carol'], groups: ['a', 'b'] }), Cluster.start({ audit: true })]);
  awayToken = await away.plane.serviceAccountToken('operator', 'admin');
});
afterAll(() => Promise.all([home?.stop(), away?.stop()]));

function awayConfig(user: Record<string, unknown> = { token: awayToken }, cluster: object = {}) {
  return kubeconfigText({ 'server': away.plane.server, 'certificate-authority-data': base64(away.plane.ca), ...cluster }, user);
}

const kubeConfig = { secretRef: { name: 'away' } };

const LOOKUPS = `
apiVersion: v1
kind: ConfigMap
metadata: { name: applied }
data:
  lookup: {{ (lookup "v1" "ConfigMap" NS "target").data.cluster }}
  mustLookup: {{ (mustLookup "v1" "ConfigMap" NS "target").data.cluster }}
  lookupList: {{ (first (lookupList "v1" "ConfigMap" NS "probe=target")).data.cluster }}
  localLookup: {{ (localLookup "v1" "ConfigMap" NS "local").data.cluster }}
  mustLocalLookup: {{ (mustLocalLookup "v1" "ConfigMap" NS "local").data.cluster }}
  localLookupList: {{ (first (localLookupList "v1" "ConfigMap" NS "probe=local")).data.cluster }}
`;

const GENERATORS = {
  Kustomize: { 'applied.yaml': LOOKUPS.replaceAll('NS', 'namespace') },
  Helm: { 'Chart.yaml': 'apiVersion: v2\nname: probe\nversion: 1.0.0', 'templates/applied.yaml': LOOKUPS.replaceAll('NS', '.Release.Namespace') },
};

/** Everyone who asked a cluster about a namespace's ConfigMaps, as `authenticated user as impersonated user`. */
function askers(cluster: Cluster, namespace: string, name?: string) {
  const entries = cluster.audit().filter(({ objectRef: ref }) => ref!.resource === 'configmaps' && ref!.namespace === namespace && (!name || ref!.name === name));
  return [...new Set(entries.map(({ user, impersonatedUser: as }) =>
    [user.username, ...as ? ['as', as.username, ...as.groups!.filter((group) => !group.startsWith('system:'))] : []].join(' ')))];
}

/** `who` is the expected local identity, with NS for the Component's namespace. */
async function proveRow(own: string, remote: boolean, given: object, who: string, generator: keyof typeof GENERATORS) {
  const namespace = await home.tenant();
  await home.grant(namespace, account(namespace, 'named'), [rule(['configmaps'])]);
  await home.grant(namespace, { kind: 'Group', name: 'b' }, [rule(['configmaps'])]);
  await away.admin.post('/api/v1/namespaces', { metadata: { name: namespace } });
  for (const [cluster, label] of [[home, 'home'], [away, 'away']] as const) {
    for (const probe of ['target', 'local']) {
      await cluster.admin.create(configMap(probe, { cluster: label }, { namespace, labels: { probe } }));
    }
  }
  await home.secret(namespace, 'away', { value: awayConfig() });
  await home.deploy(namespace, 'app', GENERATORS[generator], { ...given, ...remote && { kubeConfig } });

  const status = await home.reaches(namespace, 'app', 'Ready');

  const [target, other, where] = remote ? [away, home, 'away'] : [home, away, 'home'];
  expect(await target.data(namespace, 'applied')).toEqual({
    lookup: where, mustLookup: where, lookupList: where, localLookup: 'home', mustLocalLookup: 'home', localLookupList: 'home',
  });
  expect(await other.data(namespace, 'applied')).toBeUndefined();
  expect(status.target).toBe(remote ? away.plane.server : undefined);
  expect(status.identity).toBe(who ? who.replace('NS', namespace).split(' ')[0] : undefined);

  await home.admin.patch(configMapPath(namespace, 'local'), { data: { cluster: 'edited' } });
  await eventually(async () => expect(await target.data(namespace, 'applied')).toMatchObject({ localLookup: 'edited', localLookupList: 'edited' }));
  await home.admin.delete(componentPath(namespace, 'app'));
  await home.gone(componentPath(namespace, 'app'));
  expect(await target.data(namespace, 'applied')).toBeUndefined();

  // Reads, lists, watches, writes and the deletion, all by one identity in each cluster.
  expect(askers(home, namespace)).toEqual([`system:serviceaccount:operator:${own}${who && ` as ${who.replace('NS', namespace)}`}`]);
  expect(askers(away, namespace)).toEqual(remote ? [REMOTE_USER] : []);
  expect(askers(away, namespace, 'local')).toEqual([]);
  expect(askers(home, namespace, 'target')).toHaveLength(remote ? 0 : 1);
}

function matrix(own: string, unnamed: string) {
  const identities = [
    ['nothing', {}, unnamed],
    ['serviceAccountName', { serviceAccountName: 'named' }, 'system:serviceaccount:NS:named'],
    ['a relative account', { impersonation: { user: 'system:serviceaccount::named' } }, 'system:serviceaccount:NS:named'],
    ['a user and two groups', { impersonation: { user: 'bob', groups: ['a', 'b'] } }, 'bob a b'],
  ] as const;
  const rows = identities.flatMap(([says, given, who]) => [false, true].flatMap((remote) =>
    (['Kustomize', 'Helm'] as const).map((generator) => ({ says, given, who, remote, generator }))));
  test.concurrent.each(rows)('the clients of a $generator Component that gives $says, with kubeconfig: $remote',
    ({ given, who, remote, generator }) => proveRow(own, remote, given, who, generator));
}

describe('with no default service account', () => {
  beforeAll(async () => { operator = await home.operator('admin', ALLOW_LISTS); });
  afterAll(() => operator.process.stop());

  matrix('admin', '');

  test.concurrent('an account that may do nothing is not helped out by an operator that may do everything', async () => {
    const namespace = await home.tenant();
    await home.deploy(namespace, 'app', { 'a.yaml': configMap('a') }, { serviceAccountName: 'nobody' });
    expect((await home.reaches(namespace, 'app', 'Forbidden')).message).toContain(`system:serviceaccount:${namespace}:nobody`);
    await home.admin.delete(componentPath(namespace, 'app'));
    await home.gone(componentPath(namespace, 'app'));
    expect(askers(home, namespace)).toEqual([`system:serviceaccount:operator:admin as system:serviceaccount:${namespace}:nobody`]);
  });
});

describe('with a default service account', () => {
  const ROLE = 'arn:aws:iam::111122223333:role/tenant';
  const stsCalls: { form: URLSearchParams; authorization?: string }[] = [];
  let sts: LocalServer;

  beforeAll(async () => {
    sts = await serve(async (request, response) => {
      stsCalls.push({ form: new URLSearchParams(await text(request)), authorization: request.headers.authorization });
      response.end('<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>ASIATENANT</AccessKeyId>'
        + '<SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken></Credentials></AssumeRoleWithWebIdentityResult>'
        + '</AssumeRoleWithWebIdentityResponse>');
    });
    operator = await home.operator('confined', ['--default-service-account', 'deployer', ...ALLOW_LISTS], { AWS_ENDPOINT_URL: `http://${sts.host}` });
  });
  afterAll(() => sts.close());

  matrix('confined', 'system:serviceaccount:NS:deployer');

  test.concurrent.each([{}, { impersonation: { user: 'system:serviceaccount::deployer' } }])('spec.namespace lends no identity: %j', async (given) => {
    const [mine, theirs] = [await home.tenant(), await home.tenant()];
    await home.deploy(mine, 'app', { 'a.yaml': configMap('a') }, { ...given, namespace: theirs });
    expect((await home.reaches(mine, 'app', 'Forbidden')).message).toContain(`system:serviceaccount:${mine}:deployer`);
    expect(await home.data(theirs, 'a')).toBeUndefined();
  });

  test.concurrent('a tenant cannot create a cluster-scoped object or a namespace', async () => {
    const namespace = await home.tenant();
    await home.deploy(namespace, 'app', { 'a.yaml': { apiVersion: 'v1', kind: 'Namespace', metadata: { name: `${namespace}-more` } } });
    await home.reaches(namespace, 'app', 'Forbidden');
    expect(await home.admin.find(`/api/v1/namespaces/${namespace}-more`)).toBeUndefined();
  });

  const lookups = ['lookup', 'mustLookup', 'lookupList', 'localLookup', 'mustLocalLookup', 'localLookupList'];
  test.concurrent.each(lookups)("%s of another tenant's Secret fails the render, and never counts as absent", async (lookup) => {
    const [mine, theirs] = [await home.tenant(), await home.tenant()];
    await home.secret(theirs, 'private', { password: 'hunter2' });
    await home.secret(mine, 'away', { value: awayConfig() });
    const call = `${lookup} "v1" "Secret" "${theirs}" "${lookup.endsWith('List') ? '' : 'private'}"`;
    const file = `{ apiVersion: v1, kind: ConfigMap, metadata: { name: copy }, data: { all: {{ ${call} | toJson | quote }} } }`;
    // A kubeconfig that may do anything elsewhere does not widen the local client.
    await home.deploy(mine, 'app', { 'a.yaml': file }, /local/i.test(lookup) ? { kubeConfig } : {});
    expect((await home.reaches(mine, 'app', 'LookupFailed')).message).toContain('forbidden');
    expect([await home.data(mine, 'copy'), await away.data(mine, 'copy')]).toEqual([undefined, undefined]);
  });

  test.concurrent.each([
    [{ user: 'admin' }, "--allow-user 'NS=admin'"],
    [{ user: 'carol' }, "--allow-user 'NS=carol'"],
    [{ user: 'system:serviceaccount:operator:admin' }, "--allow-user 'NS=system:serviceaccount:operator:admin'"],
    [{ user: 'system:serviceaccount::deployer', groups: ['system:masters'] }, "--allow-group 'NS=system:masters'"],
  ])('%j needs the allow-list', async (impersonation, flag) => {
    const namespace = await home.tenant();
    await home.deploy(namespace, 'app', { 'a.yaml': configMap('a') }, { impersonation });
    expect((await home.reaches(namespace, 'app', 'IdentityNotAllowed')).message).toContain(flag.replace('NS', namespace));
    expect(askers(home, namespace)).toEqual([]);
  });

  test.concurrent('outside the tenants the operator can neither impersonate nor read Secrets', async () => {
    const namespace = await home.plane.namespace();
    await home.grant(namespace, account(namespace, 'deployer'), [rule(['configmaps'])]);
    await home.secret(namespace, 'values', { values: 'a: b' });
    await home.deploy(namespace, 'plain', { 'a.yaml': configMap('a') });
    await home.deploy(namespace, 'secret', { 'b.yaml': configMap('b') }, { valuesFrom: [{ name: 'values' }] });
    expect((await home.reaches(namespace, 'plain', 'Forbidden')).message).toContain('cannot impersonate');
    expect((await home.reaches(namespace, 'secret', 'Forbidden')).message).toContain('tenant RoleBinding');
    const writes = home.audit().filter((entry) => isWrite(entry) && entry.objectRef!.namespace === namespace && entry.responseStatus!.code < 300);
    expect(writes.filter(({ objectRef }) => !['components', 'events'].includes(objectRef!.resource))).toEqual([]);
  });

  test.concurrent('references across namespaces are refused, and hold up no deletion', async () => {
    const [mine, theirs] = [await home.tenant(), await home.tenant()];
    await home.deploy(theirs, 'base', { 'a.yaml': configMap('a') });
    await home.reaches(theirs, 'base', 'Ready');
    await home.component(mine, 'source', { sourceRef: { blueprint: { namespace: theirs, name: 'base' } } });
    await home.deploy(mine, 'dependant', {}, { dependencies: [{ namespace: theirs, name: 'base' }] });
    await home.reaches(mine, 'source', 'CrossNamespaceReference');
    await home.reaches(mine, 'dependant', 'CrossNamespaceReference');
    await home.admin.delete(componentPath(theirs, 'base'));
    await home.gone(componentPath(theirs, 'base'));
  });

  test.concurrent('a kubeconfig can neither run a command nor read a file', async () => {
    const namespace = await home.tenant();
    const [marker, tokenFile] = ['ran', 'token'].map((name) => path.join(home.plane.folder, name));
    fs.writeFileSync(tokenFile, awayToken);
    const users = {
      exec: { exec: { apiVersion: 'client.authentication.k8s.io/v1', command: '/usr/bin/touch', args: [marker] } },
      tokenFile: { tokenFile },
    };
    for (const [field, user] of Object.entries(users)) {
      const name = field.toLowerCase();
      await home.secret(namespace, name, { 'value.yaml': awayConfig(user) });
      await home.deploy(namespace, name, { 'a.yaml': configMap('a') }, { kubeConfig: { secretRef: { name } } });
      expect((await home.reaches(namespace, name, 'InvalidKubeconfig')).message).toContain(`'${field}'`);
    }
    expect(fs.existsSync(marker)).toBe(false);
    expect(askers(away, namespace)).toEqual([]);
  });

  test.concurrent('a mended kubeconfig is taken up, with a client certificate and its own impersonation', async () => {
    const namespace = await home.tenant();
    await home.secret(namespace, 'away', { value: awayConfig({ token: 'a-wrong-token' }) });
    await home.deploy(namespace, 'app', { 'a.yaml': configMap('a') }, { kubeConfig, retryInterval: '1h' });
    await home.reaches(namespace, 'app', 'Forbidden');
    const { cert, key } = away.plane.authority.client('deployer', 'system:masters');
    const user = { 'client-certificate-data': base64(cert), 'client-key-data': base64(key) };
    await home.secret(namespace, 'away', { value: awayConfig({ ...user, as: 'dave' }) });
    await home.reaches(namespace, 'app', 'Forbidden', ({ message }) => message.includes('"dave"'));
    await home.secret(namespace, 'away', { value: awayConfig(user) });
    await home.reaches(namespace, 'app', 'Ready');
    expect(await away.data(namespace, 'a')).toEqual({ key: 'value' });
    expect(operator.process.log()).not.toContain('a-wrong-token');
  });

  test.concurrent('a target that does not answer is retried, times out, and recovers', async () => {
    let up = false;
    const flaky = await proxyTo(away.plane, { before: () => up });
    try {
      const namespace = await home.tenant();
      await home.secret(namespace, 'away', { value: awayConfig(undefined, { server: `https://${flaky.host}` }) });
      await home.deploy(namespace, 'app', { 'a.yaml': configMap('a') }, { kubeConfig, timeout: '1h', retryInterval: '1s' });
      await home.reaches(namespace, 'app', 'Retrying');
      await home.component(namespace, 'app', { kubeConfig, timeout: '1s', retryInterval: '1s' });
      await home.reaches(namespace, 'app', 'Timeout');
      up = true;
      await home.reaches(namespace, 'app', 'Ready');
    } finally {
      flaky.close();
    }
  });

  test.concurrent('a change of target names what stays behind', async () => {
    const namespace = await home.tenant();
    await home.secret(namespace, 'away', { value: awayConfig() });
    await home.deploy(namespace, 'app', { 'a.yaml': configMap('a') });
    await home.reaches(namespace, 'app', 'Ready');
    await home.component(namespace, 'app', { kubeConfig });
    await home.reaches(namespace, 'app', 'Ready');
    expect(await away.data(namespace, 'a')).toEqual({ key: 'value' });
    await eventually(async () => expect(await home.admin.list(`/api/v1/namespaces/${namespace}/events`))
      .toContainEqual(expect.objectContaining({ reason: 'TargetChanged', message: expect.stringContaining(`ConfigMap ${namespace}/a`) })));
  });

  test.concurrent("the EKS login signs with the tenant's own web identity, never with the operator's keys", async () => {
    const signed = new Set<string>();
    const eks = await proxyTo(away.plane, {
      before: ({ headers }) => {
        signed.add(Buffer.from(headers.authorization!.replace('Bearer k8s-aws-v1.', ''), 'base64url').toString());
        headers.authorization = `Bearer ${awayToken}`;
        return true;
      },
    });
    try {
      const namespace = await home.tenant([rule(['configmaps'])]);
      await home.admin.post(`/api/v1/namespaces/${namespace}/serviceaccounts`, { metadata: { name: 'deployer' } });
      const args = ['--region', 'eu-west-1', 'eks', 'get-token', '--cluster-name', 'prod', '--output', 'json', '--role', ROLE];
      await home.secret(namespace, 'away', { value: awayConfig({ exec: { command: 'aws', args, env: null } }, { server: `https://${eks.host}` }) });
      await home.deploy(namespace, 'app', { 'a.yaml': configMap('a') }, { kubeConfig, retryInterval: '1s' });
      expect((await home.reaches(namespace, 'app', 'LoginFailed')).message).toContain('serviceaccounts/token');
      expect(stsCalls).toEqual([]);

      await home.grant(namespace, account(namespace, 'deployer'), [{ ...rule(['serviceaccounts/token'], ['create']), resourceNames: ['deployer'] }]);
      await home.reaches(namespace, 'app', 'Ready');

      expect(stsCalls.map(({ form, authorization }) => [form.get('RoleArn'), authorization])).toEqual([[ROLE, undefined]]);
      const spec = { token: stsCalls[0].form.get('WebIdentityToken'), audiences: ['sts.amazonaws.com'] };
      const review = await home.admin.post('/apis/authentication.k8s.io/v1/tokenreviews', { spec });
      expect(review.status.user.username).toBe(`system:serviceaccount:${namespace}:deployer`);
      expect([...signed]).toEqual([expect.stringMatching(/^https:\/\/sts\.eu-west-1\.amazonaws\.com\/.*X-Amz-Credential=ASIATENANT%2F/)]);
    } finally {
      eks.close();
    }
  });
});
