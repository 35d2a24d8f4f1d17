import * as fs from 'node:fs';
import { CfnParameter, NestedStack } from 'aws-cdk-lib';
import { EndpointAccess, KubernetesVersion } from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { A, CALLS, CLUSTER, CREATOR, ROWS, STAGES, Scenario, grant, importCluster, importRole, newCluster } from './scenario';
import { AccessEntryGrant, AccessManagedCluster, AccessPolicy, AccessPrincipal, AuthenticationMode } from '../../src';
import { POLICY_PREFIX } from '../bed/aws/access-policies';
import { AWS_AUTH } from '../bed/aws/aws-auth';
import { ACCOUNT, AwsError, REGION } from '../bed/aws/service';

const world = Scenario.forEachTest();
const { configMap, dualRows, dualBoth, dualEntries, api } = STAGES;
const DEVELOPERS = { kubernetesGroups: ['developers'] };

/** An app of one stack that imports the cluster. `grants` are options by ARN. */
const imported = (settings, grants: Record<string, object>, name = 'Main') => world.synth((stack) => {
  const main = stack(name);
  const cluster = importCluster(main, settings);
  Object.entries(grants).forEach(([arn, options], index) => grant(main, `Grant${index}`, cluster, arn, options));
});

describe('on a cluster made elsewhere', () => {
  const row = (name, group) => `- rolearn: ${A}:role/${name}\n  username: ${name}\n  groups:\n  - ${group}\n`;
  const STYLES = {
    'by hand': {
      mapRoles: `# Fargate\n${row('fargate', 'system:node-proxier')}`
        + `- roleARN: ${A}:role/Veteran # on call\n  username: veteran\n  groups: [developers]\n`,
      mapAccounts: '- 012345678901\n',
      notes: 'kept',
    },
    'by the CDK': {
      mapRoles: JSON.stringify([{ rolearn: `${A}:role/veteran`, username: 'veteran', groups: ['developers'] }]),
      mapUsers: '[]',
      mapAccounts: '["012345678901"]',
    },
    'by Terraform': {
      mapRoles: `- "groups":\n  - "developers"\n  "rolearn": "${A}:role/veteran"\n  "username": "veteran"\n`,
      mapAccounts: '- "012345678901"\n',
    },
    'twice over, on Windows': {
      mapRoles: (row('veteran', 'nobody') + row('veteran', 'developers')).replaceAll('\n', '\r\n'),
      mapAccounts: '[012345678901]',
    },
  };

  test.each(Object.entries(STYLES))('an aws-auth written %s keeps its rights, and is as it was afterwards', async (_, data) => {
    const [veteran, newcomer, user] = ['role/veteran', 'role/newcomer', 'user/bob'].map((resource) => world.principal(resource));
    const guest = world.principal('role/guest', '012345678901');
    const metadata = { labels: { team: 'platform' }, annotations: { 'example.test/ticket': '007' } };
    world.existingCluster('CONFIG_MAP');
    await world.writeAwsAuth(data, metadata);
    await world.withNoRefusal([[veteran, CALLS.developer], [guest, '/apis']], async (watched) => {
      const grants = { [newcomer]: DEVELOPERS, [user]: DEVELOPERS, [veteran]: { policies: [AccessPolicy.clusterAdmin()] } };
      await world.deploy(imported(configMap, grants), watched);
      expect([await world.status(newcomer, CALLS.developer), await world.status(user, CALLS.developer), await world.status(veteran, CALLS.admin)])
        .toEqual([200, 200, 200]);
      await world.destroy('Main', watched);
    });
    const after = await world.bed.plane.admin.get(AWS_AUTH);
    expect([after.data, after.metadata.labels, after.metadata.annotations]).toEqual([data, metadata.labels, metadata.annotations]);
  });

  test('an aws-auth that does not parse fails the stack, and is not touched', async () => {
    const data = { mapRoles: `- rolearn: ${A}:role/veteran\n   username: [\n` };
    world.existingCluster('CONFIG_MAP');
    await world.writeAwsAuth(data);
    await expect(world.deploy(imported(configMap, { [world.principal('role/dev')]: DEVELOPERS })))
      .rejects.toThrow(/is ROLLBACK_COMPLETE\n.*mapRoles.*Nothing was changed/s);
    expect(await world.awsAuthData()).toEqual(data);
  });

  test.each([
    ['does not trust the handler', false, /cannot assume the adminRole .*role\/other.*trust policy/],
    ['is no cluster admin', true, /does not know the adminRole .*role\/other.*already a cluster admin/],
  ])('an adminRole that %s fails with the remedy, and rolls back', async (_, trusts, reason) => {
    world.existingCluster('CONFIG_MAP');
    const { arn } = world.bed.iam.addRole({ name: 'other', trust: trusts ? world.bed.iam.find(CREATOR)!.trust : [] });
    const failure = await world.deploy(world.synth((stack) => {
      const main = stack('Main');
      const attributes = { clusterName: CLUSTER, authenticationMode: AuthenticationMode.CONFIG_MAP, adminRole: importRole(main, 'Other', arn) };
      grant(main, 'Dev', AccessManagedCluster.fromClusterAttributes(main, 'Cluster', attributes), world.principal('role/dev'), DEVELOPERS);
    })).catch((error) => error);
    expect([failure.status, failure.reasons]).toEqual(['ROLLBACK_COMPLETE', [expect.stringMatching(reason)]]);
  });

  test('rows are refused once the live mode is API, and the message says so', async () => {
    world.existingCluster('API');
    await expect(world.deploy(imported(configMap, { [world.principal('role/dev')]: DEVELOPERS })))
      .rejects.toThrow(/is ROLLBACK_COMPLETE\n.*is API, not CONFIG_MAP/);
  });

  test.each([
    ['the map has gone', () => world.bed.plane.admin.delete(AWS_AUTH)],
    ['the row has gone', () => world.bed.plane.admin.patch(AWS_AUTH, { data: { mapRoles: '[]' } })],
    ['the cluster has gone', () => world.bed.eks.clusters.clear()],
    ['the mode is now API', () => ['API_AND_CONFIG_MAP', 'API'].forEach((mode) => world.bed.eks.cluster(CLUSTER).changeMode(mode))],
  ])('the stack can be deleted when %s', async (_, happen) => {
    world.existingCluster('CONFIG_MAP');
    await world.deploy(imported(configMap, { [world.principal('role/dev')]: DEVELOPERS }));
    await happen();
    await world.destroy('Main');
    expect(world.bed.lambda.functions.size).toBe(0);
  });

  test('the handler rides out throttling, and logs no credential', async () => {
    const developer = world.principal('role/dev');
    world.existingCluster('CONFIG_MAP');
    world.bed.lambda.maxSeconds = 150;
    world.bed.endpoint.beforeCall = ({ action }) => {
      if (world.bed.endpoint.calls.filter((call) => call.action === action).length <= 3) {
        const [code, status] = action.startsWith('eks:') ? ['TooManyRequestsException', 429] : ['Throttling', 400];
        throw new AwsError(code, 'Rate exceeded', status);
      }
    };
    await world.deploy(imported(configMap, { [developer]: DEVELOPERS }));
    expect(await world.status(developer, CALLS.developer)).toBe(200);
    expect(fs.readFileSync(world.bed.lambda.logFile, 'utf8')).toMatch(/SUCCESS/);
    expect(fs.readFileSync(world.bed.lambda.logFile, 'utf8')).not.toMatch(/k8s-aws-v1\.|Signature=|\+\/==/);
  });

  test('a row that several stacks need has the groups of them all, and goes with the last', async () => {
    const arn = world.principal('role/shared');
    world.existingCluster('CONFIG_MAP');
    const groups = async () => (await world.whoIs(arn))?.groups;
    for (const name of ['One', 'Two', 'Three']) {
      await world.deploy(imported(configMap, { [arn]: { kubernetesGroups: ['developers', name.toLowerCase()] } }, name));
    }
    expect(await groups()).toEqual(['developers', 'one', 'three', 'two']);
    await world.withNoRefusal([[arn, CALLS.developer]], async (watched) => {
      await world.destroy('One', watched);
      await world.destroy('Three', watched);
    });
    expect(await groups()).toEqual(['developers', 'two']);
    await world.destroy('Two');
    expect([await groups(), await world.awsAuthData()]).toEqual([undefined, {}]);
  });

  test('renaming the imported cluster loses no row', async () => {
    const arn = world.principal('role/dev');
    world.existingCluster('CONFIG_MAP');
    const app = (id: string) => world.synth((stack) => {
      const main = stack('Main');
      const adminRole = importRole(main, `${id}Admin`, CREATOR);
      const attributes = { clusterName: CLUSTER, authenticationMode: AuthenticationMode.CONFIG_MAP, adminRole };
      grant(main, `${id}Dev`, AccessManagedCluster.fromClusterAttributes(main, id, attributes), arn, DEVELOPERS);
    });
    await world.deploy(app('Old'));
    await world.withNoRefusal([[arn, CALLS.developer]], (watched) => world.deploy(app('New'), watched));
  });

  test('a whole account gets in with no rights, until its grant goes', async () => {
    const guest = world.principal('role/ci/guest', '012345678901');
    world.existingCluster('CONFIG_MAP');
    await world.deploy(world.synth((stack) => {
      const main = stack('Main');
      new AccessEntryGrant(main, 'Partner', { cluster: importCluster(main, configMap), principal: AccessPrincipal.fromAccount('012345678901') });
    }));
    expect(await world.whoIs(guest)).toEqual({ username: 'arn:aws:iam::012345678901:role/guest', groups: [] });
    await world.destroy('Main');
    expect(await world.whoIs(guest)).toBeUndefined();
  });

  test('a row that would take its rights from the adminRole, and so lock the handler out, is refused', async () => {
    world.existingCluster('CONFIG_MAP');
    const hidden = world.synth((stack) => {
      const main = stack('Main');
      const arn = new CfnParameter(main, 'Arn', { default: CREATOR }).valueAsString;
      grant(main, 'Deployer', importCluster(main, configMap), arn, { entryId: 'deployer', ...DEVELOPERS });
    });
    await world.withNoRefusal([[CREATOR, CALLS.admin]], async (watched) => {
      await expect(world.deploy(hidden, watched)).rejects.toThrow(/is ROLLBACK_COMPLETE\n.*role\/deployer/);
    });
    expect(() => imported(configMap, { [CREATOR]: DEVELOPERS })).toThrow(/adminRole/);
  });
});

test.each(['forward', 'backward'] as const)('the handler of a private endpoint runs only while its routes exist (order: %s)', async (order) => {
  const arn = world.principal('role/dev');
  const assembly = world.synth((stack) => {
    const main = stack('Main');
    const cluster = new AccessManagedCluster(main, 'Cluster', {
      version: KubernetesVersion.of('1.34'),
      authenticationMode: dualRows.authenticationMode,
      accessMechanism: dualRows.accessMechanism,
      endpointAccess: EndpointAccess.PRIVATE,
    });
    grant(main, 'Dev', cluster, arn, DEVELOPERS);
  }, { [`availability-zones:account=${ACCOUNT}:region=${REGION}`]: [`${REGION}a`, `${REGION}b`] });
  const created = await world.deploy(assembly, { order });
  const [handler] = world.bed.cloudFormation.stack('Main').resources('AWS::Lambda::Function');
  expect([handler.properties.VpcConfig.SubnetIds.length, await world.status(arn, CALLS.developer)]).toEqual([2, 200]);
  const deleted = await world.destroy('Main', { order });

  const relevant = ({ type }) => type === ROWS || /::(Route|NatGateway|SubnetRouteTableAssociation|VPCGatewayAttachment)$/.test(type);
  expect(created.filter(relevant).length).toBeGreaterThan(8);
  expect([created.filter(relevant).at(-1)!.type, deleted.filter(relevant)[0].type]).toEqual([ROWS, ROWS]);
});

describe.each([['aws-auth', configMap], ['access entries', api]])('by %s', (_, settings) => {
  test('principals with a path get in, also when the ARN is known only at deploy time, and from a nested stack', async () => {
    const [runner, bob, given] = ['role/team/ci/runner', 'user/team/bob', 'role/team/given'].map((resource) => world.principal(resource));
    const sso = ['Admin_0123456789abcdef', 'Admin_Ops_fedcba9876543210', 'A_1111111111111111', 'B_2222222222222222']
      .reverse().map((name) => world.principal(`role/aws-reserved/sso.amazonaws.com/AWSReservedSSO_${name}`));
    await world.deploy(world.synth((stack) => {
      const main = stack('Main');
      const cluster = newCluster(main, settings);
      const made = new iam.Role(main, 'Made', { roleName: 'made', path: '/team/', assumedBy: new iam.AccountRootPrincipal() });
      new AccessEntryGrant(main, 'MadeGrant', { cluster, principal: AccessPrincipal.fromRole(made), ...DEVELOPERS });
      new AccessEntryGrant(main, 'Sso', { cluster, principal: AccessPrincipal.fromPermissionSet('Admin'), ...DEVELOPERS });
      grant(main, 'Given', cluster, new CfnParameter(main, 'Arn', { default: given }).valueAsString, { entryId: 'given', ...DEVELOPERS });
      grant(main, 'Runner', cluster, runner, { ...DEVELOPERS, username: 'ci:{{SessionName}}' });
      grant(new NestedStack(main, 'Team'), 'Bob', cluster, bob, DEVELOPERS);
    }));
    const statuses = await Promise.all([runner, bob, given, `${A}:role/team/made`, sso[3], sso[2]].map((arn) => world.status(arn, CALLS.developer)));
    expect(statuses).toEqual([200, 200, 200, 200, 200, 401]);
    expect((await world.whoIs(runner))?.username).toBe('ci:i-0123456789abcdef0');
    await world.destroy('Main', { order: 'backward' });
  });
});

test('access policies hold in their namespaces only, and the stack needs no Lambda', async () => {
  const arn = world.principal('role/dev');
  const [inside, outside] = [await world.bed.plane.namespace('dev'), await world.bed.plane.namespace('ops')];
  world.existingCluster('API');
  await world.deploy(imported(api, { [arn]: { policies: [AccessPolicy.view({ namespaces: ['dev-*'] })] } }));
  const paths = [`${inside}/pods`, `${inside}/secrets`, `${outside}/pods`];
  const statuses = await Promise.all(paths.map((path) => world.status(arn, `/api/v1/namespaces/${path}`)));
  expect([statuses, world.bed.lambda.functions.size]).toEqual([[200, 403, 403], 0]);
});

test('a grant that is removed under both mechanisms is not revived by a row left behind', async () => {
  const [stays, leaves] = [world.principal('role/stays'), world.principal('role/leaves')];
  world.existingCluster('API_AND_CONFIG_MAP');
  await world.deploy(imported(dualBoth, { [stays]: DEVELOPERS, [leaves]: DEVELOPERS }));
  await world.deploy(imported(dualBoth, { [stays]: DEVELOPERS }));
  expect([await world.status(stays, CALLS.developer), await world.status(leaves, CALLS.developer)]).toEqual([200, 401]);
});

test('1,000 grants go into aws-auth in a few writes, change with no gap, and go again', async () => {
  const arns = Array.from({ length: 1001 }, (_, index) => world.principal(`role/teams/engineering/developer-${String(index).padStart(4, '0')}`));
  const app = (chosen: string[]) => imported(dualRows, Object.fromEntries(chosen.map((arn) => [arn, DEVELOPERS])));
  const writes = (steps) => steps.filter(({ type }) => type === ROWS).length;
  world.existingCluster('API_AND_CONFIG_MAP');
  world.bed.lambda.maxSeconds = 150;
  expect(writes(await world.deploy(app(arns.slice(1))))).toBeLessThanOrEqual(5);
  expect(await world.rows()).toHaveLength(1000);

  // One more at the front shifts rows from each resource into the next.
  const counts: number[] = [];
  await world.deploy(app(arns), { onStep: async () => void counts.push((await world.rows()).length) });
  await world.deploy(app(arns.slice(1)), { order: 'backward', onStep: async () => void counts.push((await world.rows()).length) });
  expect([Math.min(...counts), Math.max(...counts), counts.at(-1)]).toEqual([1000, 1001, 1000]);
  expect(await Promise.all([0, 1, 500, 1000].map((index) => world.status(arns[index], CALLS.developer)))).toEqual([401, 200, 200, 200]);
  await world.destroy('Main');
  expect(await world.awsAuthData()).toEqual({});
});

describe('adopt', () => {
  let arn: string;
  const entry = () => {
    const { arn: entryArn, username, groups, tags, policies } = world.bed.eks.cluster(CLUSTER).entry(arn);
    const scopes = Object.fromEntries([...policies].map(([name, { scope }]) => [name, scope]));
    return { entryArn, username, groups: [...groups].sort(), tags, policies: scopes };
  };
  beforeEach(() => {
    arn = world.principal('role/team/veteran');
    const cluster = world.existingCluster('API_AND_CONFIG_MAP');
    cluster.createEntry({ principalArn: arn, kubernetesGroups: ['auditors'], tags: { owner: 'security' } });
    cluster.associate(arn, `${POLICY_PREFIX}AmazonEKSViewPolicy`, { type: 'namespace', namespaces: ['default'] });
  });

  test('without it, an existing entry fails the stack and is left alone', async () => {
    const before = entry();
    await expect(world.deploy(imported(dualEntries, { [arn]: DEVELOPERS }))).rejects.toThrow(/is ROLLBACK_COMPLETE\n.*already in use/);
    expect(entry()).toEqual(before);
  });

  test('takes an entry over, follows the grant with no gap, and puts it back on deletion', async () => {
    const before = entry();
    const app = (options) => imported({ ...dualEntries, withAdminRole: false }, { [arn]: { adopt: true, ...options } });
    await world.withNoRefusal([[arn, CALLS.developer]], async (watched) => {
      await world.deploy(app({ ...DEVELOPERS, username: 'veteran', tags: { owner: 'platform' } }), watched);
      expect(entry()).toMatchObject({ username: 'veteran', groups: ['developers'], tags: { owner: 'platform' } });
      expect(entry().policies).toEqual({});
      await world.deploy(app({ policies: [AccessPolicy.clusterAdmin()] }), watched);
      expect([entry().groups, await world.status(arn, CALLS.admin)]).toEqual([[], 200]);
      await world.destroy('Main', watched);
    });
    expect(entry()).toEqual(before);
  });

  test('puts the entry back when the grant leaves a stack that stays', async () => {
    const [before, other] = [entry(), world.principal('role/other')];
    await world.deploy(imported(dualEntries, { [other]: DEVELOPERS, [arn]: { adopt: true, ...DEVELOPERS } }));
    await world.deploy(imported(dualEntries, { [other]: DEVELOPERS }));
    expect(entry()).toEqual(before);
  });

  test('fails with the remedy where there is nothing to adopt', async () => {
    await expect(world.deploy(imported(dualEntries, { [world.principal('role/new')]: { adopt: true, ...DEVELOPERS } })))
      .rejects.toThrow(/is ROLLBACK_COMPLETE\n.*no access entry for .*role\/new.*leave out adopt/);
  });
});
