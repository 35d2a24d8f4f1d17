/**
 * Each kind of step that `paths` knows is read from the live cluster and then really taken: by one principal for whom it must work,
 * and by one who lacks a part of it.
 */
import * as https from 'node:https';
import { AddressInfo } from 'node:net';
import * as path from 'node:path';
import { CreateAccessEntryCommand, AssociateAccessPolicyCommand, EKSClient } from '@aws-sdk/client-eks';
import { AssumeRoleCommand, STSClient } from '@aws-sdk/client-sts';
import * as iam from 'aws-cdk-lib/aws-iam';
import { ENGINEER, Engineer, parsed, runCli } from './run';
import { AccessEntryGrant, AccessPolicy, AccessPrincipal, ComponentOperator, KubernetesResources } from '../../src';
import { binding, rbacRole, rule } from '../../test/rbac';
import { A, CALLS, CLUSTER, STAGES, Scenario, newCluster } from '../access/scenario';
import { POLICY_PREFIX } from '../bed/aws/access-policies';
import { AWS_AUTH } from '../bed/aws/aws-auth';
import { eventually } from '../bed/eventually';
import { KubeClient } from '../bed/kube-client';
import { freePort } from '../bed/processes';
import { tool } from '../bed/tools/installer';
import { BUNDLE } from '../operator/cluster';

const world = Scenario.forEachTest({ controllers: ['serviceaccount-token', 'clusterrole-aggregation'] });
const engineer = Engineer.forEachTest(world);
const RBAC = 'rbac.authorization.k8s.io';
const BINDINGS = `/apis/${RBAC}/v1/clusterrolebindings`;
const VAULT = '/api/v1/namespaces/vault';

const admin = () => world.bed.plane.admin;
const isAdmin = async (client: KubeClient, headers = {}) => (await client.request('GET', CALLS.admin, undefined, headers)).status === 200;
const becomes = (check: () => Promise<boolean>) => eventually(check).then(() => true);
const pod = (name: string, serviceAccountName = 'root') => ({ metadata: { name }, spec: { serviceAccountName, containers: [{ name: 'c', image: 'x' }] } });

/** What the kubelet does for a pod. */
async function tokenOfPod({ metadata: { name, uid }, spec }): Promise<KubeClient> {
  const boundObjectRef = { apiVersion: 'v1', kind: 'Pod', name, uid };
  return admin().withToken(await world.bed.plane.serviceAccountToken('vault', spec.serviceAccountName, { boundObjectRef }));
}

/** The bed has no kubelet to run a command, so a request that the API server has authorized counts as done. */
const isAuthorized = async (client: KubeClient, method: string, url: string) => (await client.request(method, url)).status !== 403;

/** The place of the binding, or '' for the whole cluster, and its rules. */
type Rights = [namespace: string, ...rules: object[]];
type Attempt = (client: KubeClient, name: string) => Promise<boolean>;

const STEPS: [kind: string, works: Rights, fails: Rights, attempt: Attempt][] = [
  ['pods', ['vault', rule('create', 'pods')], ['plain', rule('create', 'pods')], async (client, name) => {
    const { status, body } = await client.request('POST', `${VAULT}/pods`, pod(name));
    return status === 201 && isAdmin(await tokenOfPod(body));
  }],
  ['exec', ['vault', rule('create get', 'pods/exec')], ['vault', rule('get', 'pods pods/log')],
    (client) => isAuthorized(client, 'POST', `${VAULT}/pods/running/exec?command=cat&stdout=true`)],
  ['nodes-proxy', ['', rule('get', 'nodes/proxy')], ['vault', rule('get', 'nodes/proxy')], (client) => isAuthorized(client, 'GET', '/api/v1/nodes/one/proxy/pods')],
  ['token', ['vault', rule('create', 'serviceaccounts/token', '', 'root')], ['vault', rule('create', 'serviceaccounts/token', '', 'default')], async (client) => {
    const { status, body } = await client.request('POST', `${VAULT}/serviceaccounts/root/token`, { spec: {} });
    return status === 201 && isAdmin(admin().withToken(body.status.token));
  }],
  ['token-secret', ['vault', rule('create get', 'secrets')], ['vault', rule('create', 'secrets')], async (client, name) => {
    const metadata = { name, annotations: { 'kubernetes.io/service-account.name': 'root' } };
    await client.post(`${VAULT}/secrets`, { metadata, type: 'kubernetes.io/service-account-token' });
    await eventually(async () => (await admin().get(`${VAULT}/secrets/${name}`)).data?.token ?? false);
    const { status, body } = await client.request('GET', `${VAULT}/secrets/${name}`);
    return status === 200 && isAdmin(admin().withToken(atob(body.data.token)));
  }],
  ['token-secret', ['vault', rule('list', 'secrets')], ['vault', rule('get', 'secrets', '', 'other')], async (client) => {
    const { status, body } = await client.request('GET', `${VAULT}/secrets?fieldSelector=metadata.name=kept`);
    return status === 200 && isAdmin(admin().withToken(atob(body.items[0].data.token)));
  }],
  ['bind', ['', rule('patch', 'clusterrolebindings', RBAC), rule('bind', 'clusterroles', RBAC)], ['', rule('patch', 'clusterrolebindings', RBAC)],
    async (client, name) => {
      const patch = [{ op: 'add', path: '/subjects/-', value: { kind: 'Group', apiGroup: RBAC, name } }];
      return (await client.request('PATCH', `${BINDINGS}/root`, patch, { 'content-type': 'application/json-patch+json' })).status === 200
        && becomes(() => isAdmin(client));
    }],
  ['impersonate', ['vault', rule('impersonate', 'serviceaccounts')], ['plain', rule('impersonate', 'serviceaccounts')],
    (client) => isAdmin(client, { 'impersonate-user': 'system:serviceaccount:vault:root' })],
  ['impersonate', ['', rule('impersonate', 'groups'), rule('impersonate', 'users', '', 'nobody')], ['', rule('impersonate', 'groups')],
    (client) => isAdmin(client, { 'impersonate-user': 'nobody', 'impersonate-group': 'system:masters' })],
  ['bind',
    ['', rule('create', 'clusterrolebindings', RBAC), rule('bind', 'clusterroles', RBAC)],
    ['', rule('create', 'clusterrolebindings', RBAC), rule('bind', 'clusterroles', RBAC, 'view')],
    async (client, name) => (await client.request('POST', BINDINGS, binding(`${name}-more`, 'ClusterRole/cluster-admin', `Group/${name}`))).status === 201
      && becomes(() => isAdmin(client))],
  ['escalate', ['', rule('update escalate', 'clusterroles', RBAC)], ['', rule('update', 'clusterroles', RBAC)],
    async (client, name) => (await client.request('PUT', `/apis/${RBAC}/v1/clusterroles/${name}`, rbacRole(name, rule('*', '*', '*')))).status === 200
      && becomes(() => isAdmin(client))],
  ['aws-auth', ['kube-system', rule('update', 'configmaps', '', 'aws-auth')], ['kube-system', rule('update', 'configmaps', '', 'coredns')], async (client, name) => {
    const friend = world.principal(`role/friend-of-${name}`);
    const data = { mapRoles: `- {rolearn: '${friend}', username: friend, groups: [system:masters]}` };
    await client.request('PUT', AWS_AUTH, { metadata: { name: 'aws-auth' }, data });
    return isAdmin(world.bed.kubeAs(friend));
  }],
  ['webhook',
    ['', rule('create', 'mutatingwebhookconfigurations', 'admissionregistration.k8s.io')],
    ['', rule('create', 'validatingwebhookconfigurations', 'admissionregistration.k8s.io')],
    rewriteNextBinding],
];

/** Adds itself to the next binding that an admin makes. */
async function rewriteNextBinding(client: KubeClient, name: string): Promise<boolean> {
  const patch = btoa(JSON.stringify([{ op: 'add', path: '/subjects/-', value: { kind: 'Group', apiGroup: RBAC, name } }]));
  const server = https.createServer(world.bed.plane.serverKeyPair, async (request, response) => {
    const review = JSON.parse(Buffer.concat(await request.toArray()).toString());
    response.end(JSON.stringify({ ...review, request: undefined, response: { uid: review.request.uid, allowed: true, patchType: 'JSONPatch', patch } }));
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const hooks = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations';
  const { status } = await client.request('POST', hooks, {
    metadata: { name },
    webhooks: [{
      name: 'rewrite.example.com',
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      clientConfig: { url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`, caBundle: btoa(world.bed.plane.ca) },
      failurePolicy: 'Ignore',
      rules: [{ apiGroups: [RBAC], apiVersions: ['v1'], operations: ['CREATE'], resources: ['clusterrolebindings'] }],
    }],
  });
  let count = 0;
  const result = status === 201 && await becomes(async () => {
    await admin().post(BINDINGS, binding(`routine-${count++}`, 'ClusterRole/cluster-admin', 'Group/operators'));
    return isAdmin(client);
  });
  await admin().delete(`${hooks}/${name}`);
  server.close();
  server.closeAllConnections();
  return result;
}

async function firstSteps(...args: string[]): Promise<Record<string, string[]>> {
  const [{ goals: [{ routes }] }] = parsed(await engineer.run('paths', ...args, '--cluster', CLUSTER, '--format', 'json')).clusters;
  return Object.fromEntries(routes.map(({ principal, path: hops }) => [principal, hops.map(({ kind }) => kind)]));
}

function letEngineerRead(): void {
  const live = world.bed.eks.cluster(CLUSTER);
  live.associate(live.createEntry({ principalArn: ENGINEER }).principal.arn, `${POLICY_PREFIX}AmazonEKSAdminViewPolicy`, { type: 'cluster' });
}

/** A new role, in a group of its own name that has these rights. */
async function holder(name: string, [namespace, ...rules]: Rights): Promise<string> {
  const principalArn = world.principal(`role/${name}`);
  world.bed.eks.cluster(CLUSTER).createEntry({ principalArn, kubernetesGroups: [name] });
  const place = namespace ? `${namespace}/${name}` : name;
  await admin().create(rbacRole(place, ...rules));
  await admin().create(binding(place, `${namespace ? '' : 'Cluster'}Role/${name}`, `Group/${name}`));
  return principalArn;
}

beforeAll(async () => {
  await Promise.all(['vault', 'plain'].map((name) => admin().post('/api/v1/namespaces', { metadata: { name } })));
  await admin().post(`${VAULT}/serviceaccounts`, { metadata: { name: 'root' } });
  await admin().post(`${VAULT}/pods`, pod('running'));
  const metadata = { name: 'kept', annotations: { 'kubernetes.io/service-account.name': 'root' } };
  await admin().post(`${VAULT}/secrets`, { metadata, type: 'kubernetes.io/service-account-token' });
  await eventually(async () => (await admin().get(`${VAULT}/secrets/kept`)).data?.token ?? false);
});

test('each step inside the cluster works where it is listed, and fails where it is not', async () => {
  world.existingCluster('API_AND_CONFIG_MAP');
  letEngineerRead();
  await world.writeAwsAuth({});
  await admin().create(binding('root', 'ClusterRole/cluster-admin', 'ServiceAccount/vault/root'));
  const arns = await Promise.all(STEPS.map(([, works, fails], index) => Promise.all([holder(`works-${index}`, works), holder(`fails-${index}`, fails)])));
  const listed = await firstSteps();
  expect(arns.map((pair) => pair.map((arn) => listed[arn]?.[0]))).toEqual(STEPS.map(([kind]) => [kind, undefined]));

  for (const [index, [kind, , , attempt]] of STEPS.entries()) {
    const [works, fails] = arns[index].map((arn) => world.bed.kubeAs(arn));
    expect([kind, await isAdmin(works), await attempt(fails, `fails-${index}`), await attempt(works, `works-${index}`)]).toEqual([kind, false, false, true]);
  }
});

test('audit names a binding that was made by hand, and does not pass in silence if it cannot read them', async () => {
  const developer = world.principal('role/dev');
  const assembly = world.synth((stack) => newCluster(stack('Main'), STAGES.api)
    .grantAccess('Dev', { principal: AccessPrincipal.fromArn(developer), kubernetesGroups: ['dev'] }));
  await world.deploy(assembly);
  await admin().create(binding('by-hand', 'ClusterRole/edit', 'Group/dev'));
  const audit = () => engineer.run('audit', assembly, '--cluster', CLUSTER, '--principal', 'dev', '--fail-on-unread');
  expect(await audit()).toMatchObject({ code: 4, stdout: expect.stringMatching(/Give --role-arn[^]*No faults in what could be read/) });
  letEngineerRead();
  expect(await audit()).toMatchObject({ code: 1, stdout: expect.stringContaining('ClusterRoleBinding by-hand is not in the assembly, and gives ClusterRole edit') });
});

test('aws-auth is no step in API mode', async () => {
  world.existingCluster('API');
  letEngineerRead();
  await world.writeAwsAuth({});
  const [, rights, , attempt] = STEPS.find(([kind]) => kind === 'aws-auth')!;
  const arn = await holder('writer', rights);
  expect([(await firstSteps())[arn], await attempt(world.bed.kubeAs(arn), 'writer')]).toEqual([undefined, false]);
});

test("a service account's IAM role is a step if its entry gives more", async () => {
  const live = world.existingCluster('API');
  letEngineerRead();
  const roles = ['strong', 'weak'].map((name) => live.createEntry({ principalArn: world.principal(`role/${name}`) }).principal.arn);
  live.associate(roles[0], `${POLICY_PREFIX}AmazonEKSClusterAdminPolicy`, { type: 'cluster' });
  const arns = await Promise.all(roles.map(async (roleArn, index) => {
    const namespace = await world.bed.plane.namespace();
    live.podIdentities.set(`a-${index}`, { namespace, serviceAccount: 'default', roleArn });
    const arn = await holder(`deployer-${index}`, [namespace, rule('create', 'pods')]);
    await eventually(() => world.bed.kubeAs(arn).post(`/api/v1/namespaces/${namespace}/pods`, pod('mine', 'default')));
    return arn;
  }));
  const listed = await firstSteps();
  expect(arns.map((arn) => listed[arn])).toEqual([['pods', 'service-account', 'workload-identity', 'admin'], undefined]);
  // The agent that hands a pod its role's credentials is not on the bed.
  expect(await Promise.all(roles.map((arn) => isAdmin(world.bed.kubeAs(arn))))).toEqual([true, false]);
});

test('a Component is a step where the operator may act as a stronger account, which an access policy alone cannot use', async () => {
  await world.deploy(world.synth((stack) => {
    const main = stack('Main');
    const operator = new ComponentOperator(main, 'Operator', { cluster: newCluster(main, STAGES.api), defaultServiceAccount: 'deployer', waitForReady: false });
    ['strong', 'weak'].forEach((namespace) => operator.addTenant(namespace, { namespace }));
  }));
  letEngineerRead();
  await admin().create(binding('strong', 'ClusterRole/cluster-admin', 'ServiceAccount/strong/deployer'));
  const arns = await Promise.all(['strong', 'weak'].map((name) => holder(name, [name, rule('create', 'components blueprints', 'components.eks-access.dev')])));
  const listed = await firstSteps();
  expect(arns.map((arn) => listed[arn]?.[0])).toEqual(['component', undefined]);

  const { plane } = world.bed;
  const operator = plane.run('operator', process.execPath, [BUNDLE, '--default-service-account=deployer', `--metrics-address=127.0.0.1:${await freePort()}`], {
    PATH: path.dirname(tool('eks-access-render')),
    KUBECONFIG: await plane.serviceAccountKubeconfig('eks-access-operator', 'eks-access-operator'),
    ...world.bed.environment(ENGINEER),
  });
  const apiVersion = 'components.eks-access.dev/v1alpha1';
  const states = await Promise.all(['strong', 'weak'].map(async (name, index) => {
    const [client, metadata] = [world.bed.kubeAs(arns[index]), { namespace: name, name: 'more' }];
    const files = { 'more.yaml': JSON.stringify(binding(`${name}-more`, 'ClusterRole/cluster-admin', `Group/${name}`)) };
    await client.create({ apiVersion, kind: 'Blueprint', metadata, spec: { files } });
    const made = await client.create({ apiVersion, kind: 'Component', metadata, spec: { sourceRef: { blueprint: { name: 'more' } } } });
    return eventually(async () => /^(Ready|Error)$/.exec((await admin().get(await admin().pathOf(made))).status?.state)?.[0] ?? false, operator);
  }));
  await operator.stop();
  expect([states, await becomes(() => isAdmin(world.bed.kubeAs(arns[0]))), await isAdmin(world.bed.kubeAs(arns[1]))]).toEqual([['Ready', 'Error'], true, false]);

  const live = world.bed.eks.cluster(CLUSTER);
  const editor = live.createEntry({ principalArn: world.principal('role/editor') }).principal.arn;
  live.associate(editor, `${POLICY_PREFIX}AmazonEKSEditPolicy`, { type: 'namespace', namespaces: ['weak'] });
  const { status } = await world.bed.kubeAs(editor).request('POST', `/apis/${apiVersion}/namespaces/weak/components`, {});
  expect([(await engineer.run('can', editor, 'create', 'components', '-n', 'weak', '--cluster', CLUSTER)).code, status]).toEqual([1, 403]);
});

test('IAM rights over entries, roles and the handler are steps, as the assembly shows them', async () => {
  const RIGHTS = {
    entries: [['eks:CreateAccessEntry', 'eks:AssociateAccessPolicy'], '*'],
    noPolicies: [['eks:CreateAccessEntry'], '*'],
    assumes: [['sts:AssumeRole'], `${A}:role/owner`],
    assumesOther: [['sts:AssumeRole'], `${A}:role/entries-not`],
    invokes: [['lambda:InvokeFunction'], '*'],
    invokesOther: [['lambda:InvokeFunction'], 'arn:aws:lambda:*:*:function:other-*'],
  } as const;
  const assembly = world.synth((stack) => {
    const main = stack('Main');
    const cluster = newCluster(main, STAGES.api);
    const role = (roleName: string) => new iam.Role(main, roleName, { roleName, assumedBy: new iam.AccountRootPrincipal() });
    new AccessEntryGrant(main, 'Owner', { cluster, principal: AccessPrincipal.fromRole(role('owner')), policies: [AccessPolicy.clusterAdmin()] });
    new KubernetesResources(main, 'Any', { cluster, manifests: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'any' } }] });
    Object.entries(RIGHTS)
      .forEach(([name, [actions, resource]]) => role(name).addToPolicy(new iam.PolicyStatement({ actions: [...actions], resources: [resource] })));
  });
  await world.deploy(assembly);
  const [{ goals: [{ routes }] }] = parsed(await runCli(['paths', assembly, '--format', 'json'])).clusters;
  expect(Object.keys(RIGHTS).map((name) => routes.find(({ arn }) => arn === `${A}:role/${name}`)?.path[0].kind))
    .toEqual(['access-entries', undefined, 'assume-role', undefined, 'handler', undefined]);

  const config = (name: string) => {
    const env = world.bed.environment(`${A}:role/${name}`);
    const credentials = { accessKeyId: env.AWS_ACCESS_KEY_ID, secretAccessKey: env.AWS_SECRET_ACCESS_KEY, sessionToken: env.AWS_SESSION_TOKEN };
    return { endpoint: env.AWS_ENDPOINT_URL, region: 'us-east-1', credentials };
  };
  const promote = async (name: string) => {
    const [eks, entry] = [new EKSClient(config(name)), { clusterName: CLUSTER, principalArn: `${A}:role/${name}` }];
    await eks.send(new CreateAccessEntryCommand(entry));
    await eks.send(new AssociateAccessPolicyCommand({ ...entry, policyArn: `${POLICY_PREFIX}AmazonEKSClusterAdminPolicy`, accessScope: { type: 'cluster' } }))
      .catch(({ name: code }) => expect(code).toMatch(/AccessDenied/));
    return isAdmin(world.bed.kubeAs(entry.principalArn));
  };
  const assume = (name: string) => new STSClient(config(name)).send(new AssumeRoleCommand({ RoleArn: `${A}:role/owner`, RoleSessionName: 'me' }))
    .then(() => true, () => false);
  // The bed's Lambda has no API, so the model of IAM decides the call, and the function's own role is tried.
  const [handler] = world.bed.lambda.functions.values();
  const invoke = async (name: string) => world.bed.iam.permits(world.bed.iam.signIn(`${A}:role/${name}`), 'lambda:InvokeFunction', handler.arn)
    && isAdmin(world.bed.kubeAs(handler.roleArn));
  expect(await Promise.all([promote('entries'), promote('noPolicies'), assume('assumes'), assume('assumesOther'), invoke('invokes'), invoke('invokesOther')]))
    .toEqual([true, false, true, false, true, false]);
});
