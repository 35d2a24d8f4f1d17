/** Each change is judged by `diff`, from two assemblies and against the live cluster, and then deployed to see what really happens. */
import { Stack } from 'aws-cdk-lib';
import { CfnAccessEntry, CfnNodegroup } from 'aws-cdk-lib/aws-eks';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Engineer, Result, parsed } from './run';
import { AccessEntryGrant, AccessEntryType, AccessPolicy, AccessPrincipal, NodeImage, SelfManagedNodegroup } from '../../src';
import { A, CALLS, CLUSTER, CREATOR, STAGES, Scenario, grant, importCluster, importRole, newCluster } from '../access/scenario';

const world = Scenario.forEachTest();
const engineer = Engineer.forEachTest(world);
const { configMap, dualRows, dualBoth, dualEntries, api } = STAGES;
const ADMINS = { policies: [AccessPolicy.clusterAdmin()] };
const DEVELOPERS = { kubernetesGroups: ['developers'] };
const NO_CREATOR = { bootstrapClusterCreatorAdminPermissions: false };

let admin: string;
let developer: string;
let nodes: string;
beforeEach(() => {
  [admin, developer, nodes] = ['role/team/admin', 'user/alice', 'role/nodes'].map((resource) => world.principal(resource));
});

function kindsIn(result: Result): string[] {
  const { code, clusters } = parsed(result);
  const kinds = clusters.flatMap((cluster) => cluster.hazards.map(({ kind }) => kind));
  expect([code, result.stderr]).toEqual([kinds.length > 0 ? 1 : 0, '']);
  return kinds;
}

const between = (before: string, after: string) => engineer.run('diff', before, after, '--format', 'json');
const againstLive = (after: string) => engineer.live('diff', after, '--format', 'json');

/** Deploys `before`, and returns the kinds of hazard on which both comparisons must agree. */
async function hazards(before: string, after: string): Promise<string[]> {
  await world.deploy(before);
  const [declared, live] = (await Promise.all([between(before, after), againstLive(after)])).map(kindsIn);
  expect(live).toEqual(declared);
  return live;
}

const inMain = (build: (main: Stack) => void) => world.synth((stack) => build(stack('Main')));
const newRole = (stack: Stack, props = {}) => new iam.Role(stack, 'Role', { assumedBy: new iam.AccountRootPrincipal(), ...props });

/** A cluster made elsewhere, whose creator has no rights. */
const bareCluster = (mode: string) => world.bed.eks.addCluster({ name: CLUSTER, mode, creatorArn: CREATOR, creatorIsAdmin: false });

describe('harmless', () => {
  test('the four steps of a migration raise nothing, and take nothing from anyone', async () => {
    const app = (settings) => world.synth((stack) => {
      const [main, people] = [stack('Main'), stack('People')];
      const cluster = newCluster(main, settings, { clusterName: undefined });
      new SelfManagedNodegroup(main, 'Linux', { cluster, image: NodeImage.amazonLinux2023({ amiId: 'ami-0123456789abcdef0' }) });
      new SelfManagedNodegroup(main, 'Windows', { cluster, image: NodeImage.windows({ amiId: 'ami-0123456789abcdef1' }) });
      grant(people, 'Creator', cluster, CREATOR, { ...ADMINS, adopt: true });
      grant(people, 'Admin', cluster, admin, ADMINS);
      grant(people, 'Developer', cluster, developer, { ...DEVELOPERS, username: 'alice' });
      new AccessEntryGrant(people, 'Ci', { cluster, principal: AccessPrincipal.fromRole(newRole(people, { path: '/ci/' })), ...DEVELOPERS });
    });
    let before = app(configMap);
    await world.deploy(before);
    for (const after of [dualRows, dualBoth, dualEntries, api].map(app)) {
      for (const result of await Promise.all([between(before, after), againstLive(after)])) {
        const { code, clusters: [{ hazards: found, changes, notes }] } = parsed(result);
        expect({ code, found, losses: changes.filter(({ loses }) => loses.length > 0) }).toEqual({ code: 0, found: [], losses: [] });
        expect(notes.join()).not.toContain('Refused for a moment');
      }
      await world.withNoRefusal([[admin, CALLS.admin], [developer, CALLS.developer]], (watched) => world.deploy(after, watched));
      before = after;
    }
    expect(await engineer.live('diff', before)).toEqual({ code: 0, stdout: "Nobody's access changes. No hazards.\n", stderr: '' });
  });

  test('one admin replaces another, and a nodegroup goes with its role', async () => {
    const successor = world.principal('role/successor');
    const app = (arn: string, groups: string[]) => inMain((main) => {
      const cluster = newCluster(main, api, NO_CREATOR);
      grant(main, 'Admin', cluster, arn, ADMINS);
      groups.forEach((id) => new SelfManagedNodegroup(main, id, { cluster }));
    });
    const after = app(successor, ['Stays']);
    expect(await hazards(app(admin, ['Stays', 'Goes']), after)).toEqual([]);
    await world.withNoRefusal([], (watched) => world.deploy(after, watched));
    expect([await world.status(admin, CALLS.admin), await world.status(successor, CALLS.admin)]).toEqual([401, 200]);
  });

  test("the removal of an entry is seen to revive somebody else's row", async () => {
    bareCluster('API_AND_CONFIG_MAP');
    const app = (arns: string[]) => inMain((main) => {
      const cluster = importCluster(main, dualEntries);
      arns.forEach((arn, index) => grant(main, `Grant${index}`, cluster, arn, DEVELOPERS));
    });
    await world.deploy(app([admin, developer]));
    await world.writeAwsAuth({ mapUsers: `- {userarn: '${developer}', groups: [system:masters]}` });
    expect((await engineer.live('diff', app([admin]))).stdout)
      .toContain(`${developer} loses the group developers; gains cluster-admin in the whole cluster, now through aws-auth`);
    await world.deploy(app([admin]));
    expect(await world.status(developer, CALLS.admin)).toBe(200);
  });
});

describe('last-admin', () => {
  test('its grant is narrowed', async () => {
    bareCluster('API');
    const app = (policy: AccessPolicy) => inMain((main) => grant(main, 'Admin', importCluster(main, api), admin, { policies: [policy] }));
    const after = app(AccessPolicy.view());
    expect(await hazards(app(AccessPolicy.clusterAdmin()), after)).toEqual(['last-admin']);
    await world.deploy(after);
    expect([world.entries(), await world.status(admin, CALLS.admin)]).toEqual([[admin], 403]);
  });

  test('its role leaves the app, and its grant stays', async () => {
    bareCluster('API');
    const arn = `${A}:role/owners`;
    const app = (withRole: boolean) => world.synth((stack) => {
      const [roles, main] = [stack('Roles'), stack('Main')];
      new iam.User(roles, 'Other');
      if (withRole) {
        newRole(roles, { roleName: 'owners' });
      }
      grant(main, 'Admin', importCluster(main, api), arn, ADMINS);
    });
    expect(await hazards(app(true), app(false))).toEqual(['last-admin']);
    await world.deploy(app(false));
    expect([world.entries(), world.bed.iam.find(arn)]).toEqual([[arn], undefined]);
  });

  test("its successor's name is misspelt, which aws-auth does not mind", async () => {
    bareCluster('API_AND_CONFIG_MAP');
    const successor = world.principal('role/successor');
    const app = (arn: string) => inMain((main) => grant(main, 'Admin', importCluster(main, { ...dualRows, withAdminRole: false }), arn, ADMINS));
    await world.deploy(app(admin));
    expect(kindsIn(await againstLive(app(successor)))).toEqual([]);
    const after = app(`${A}:role/sucessor`);
    expect(await engineer.live('diff', after)).toMatchObject({ code: 1, stdout: expect.stringMatching(/last-admin.*IAM does not have \S+role\/sucessor/) });
    await world.deploy(after);
    expect([await world.status(admin, CALLS.admin), await world.status(successor, CALLS.admin)]).toEqual([401, 401]);
  });
});

describe('nodes-lose-access', () => {
  test("the entry is in an earlier stack than the role's last group", async () => {
    const app = (withGroup: boolean) => world.synth((stack) => {
      const [main, later] = [stack('Main'), stack('Nodes')];
      const cluster = importCluster(main, api);
      grant(main, 'Admin', cluster, admin, ADMINS);
      new iam.User(later, 'Other');
      later.addDependency(main);
      if (withGroup) {
        new SelfManagedNodegroup(later, 'Nodes', { cluster, role: importRole(later, 'NodeRole', nodes) });
      }
    });
    bareCluster('API');
    expect(await hazards(app(true), app(false))).toEqual(['nodes-lose-access']);
    await world.deploy(app(false), { stacks: ['Main'] });
    expect([world.bed.autoScaling.groups.size, await world.status(nodes, CALLS.node)]).toEqual([1, 401]);
  });

  test('a managed nodegroup takes the row of a shared role with it', async () => {
    world.existingCluster('CONFIG_MAP');
    const app = (withManaged: boolean) => world.synth((stack) => {
      const [managed, main] = [stack('Managed'), stack('Main')];
      new iam.User(managed, 'Other');
      if (withManaged) {
        new CfnNodegroup(managed, 'Group', { clusterName: CLUSTER, nodeRole: nodes, subnets: ['subnet-0a'] });
      }
      new SelfManagedNodegroup(main, 'Nodes', { cluster: importCluster(main, configMap), role: importRole(main, 'NodeRole', nodes) });
    });
    expect(await hazards(app(true), app(false))).toEqual(['nodes-lose-access']);
    await world.deploy(app(false));
    expect([world.bed.autoScaling.groups.size, await world.status(nodes, CALLS.node)]).toEqual([1, 401]);
  });
});

describe('the mode', () => {
  const bare = (settings) => inMain((main) => newCluster(main, settings));

  test.each([
    ['mode-skipped', configMap, api, 'from CONFIG_MAP to API'],
    ['mode-reversed', api, dualEntries, 'from API to API_AND_CONFIG_MAP'],
  ])('%s', async (kind, from, to, refusal) => {
    expect(await hazards(bare(from), bare(to))).toEqual([kind]);
    await expect(world.deploy(bare(to))).rejects.toThrow(`Unsupported authentication mode update ${refusal}`);
  });

  test('mode-not-alone', async () => {
    const after = inMain((main) => grant(main, 'Typo', newCluster(main, dualEntries), `${A}:role/missing`, DEVELOPERS));
    expect(await hazards(bare(configMap), after)).toEqual(['mode-not-alone']);
    await expect(world.deploy(after)).rejects.toMatchObject({ status: 'UPDATE_ROLLBACK_FAILED' });
  });

  test.each([
    ['CONFIG_MAP', api, 'must be set to one of'],
    ['API', configMap, 'API'],
  ])('mode-mismatch, where the cluster is in %s', async (mode, declared, refusal) => {
    world.existingCluster(mode);
    const after = inMain((main) => grant(main, 'Developer', importCluster(main, declared), developer, DEVELOPERS));
    expect(kindsIn(await againstLive(after))).toEqual(['mode-mismatch']);
    await expect(world.deploy(after)).rejects.toThrow(new RegExp(`ROLLBACK_COMPLETE\n.*${refusal}`));
  });

  test('api-lockout', async () => {
    await world.deploy(bare(dualEntries));
    await world.writeAwsAuth({ mapUsers: `- {userarn: '${developer}', groups: [developers]}` });
    expect(kindsIn(await againstLive(bare(api)))).toEqual(['api-lockout']);
    expect(await engineer.run('diff', bare(dualEntries), bare(api)))
      .toMatchObject({ code: 0, stdout: expect.stringContaining('also ends the aws-auth rows that this app does not declare') });
    expect(await world.status(developer, CALLS.developer)).toBe(200);
    await world.deploy(bare(api));
    expect(await world.status(developer, CALLS.developer)).toBe(401);
  });
});

describe('the cluster', () => {
  test('cluster-replaced, which fails if its name is fixed', async () => {
    const app = (props: object) => inMain((main) => grant(main, 'Admin', newCluster(main, api, props), admin, ADMINS));
    expect(await hazards(app({}), app(NO_CREATOR))).toEqual(['cluster-replaced']);
    await expect(world.deploy(app(NO_CREATOR))).rejects.toThrow('Cluster already exists');
  });

  test('cluster-replaced, which succeeds if its name is generated', async () => {
    const app = (serviceIpv4Cidr: string) => inMain((main) => newCluster(main, api, { clusterName: undefined, serviceIpv4Cidr }));
    expect(await hazards(app('172.20.0.0/16'), app('172.21.0.0/16'))).toEqual(['cluster-replaced']);
    const [old] = world.bed.eks.clusters.keys();
    await world.deploy(app('172.21.0.0/16'));
    expect([world.bed.eks.clusters.size, world.bed.eks.clusters.has(old)]).toEqual([1, false]);
  });

  test('cluster-deleted', async () => {
    const after = inMain((main) => grant(main, 'Admin', importCluster(main, api), admin, ADMINS));
    expect(await hazards(inMain((main) => newCluster(main, api)), after)).toEqual(['cluster-deleted']);
    await world.deploy(after);
    expect(world.bed.eks.clusters.size).toBe(0);
  });
});

describe('entry-collision', () => {
  test.each([
    ['a new type', { type: AccessEntryType.EC2_LINUX }, { type: AccessEntryType.EC2_WINDOWS }, 'already in use'],
    ['a new logical id', { entryId: 'one' }, { entryId: 'two' }, 'already in use'],
    ['adopt is switched on', DEVELOPERS, { ...DEVELOPERS, adopt: true }, 'Update of resource type is not permitted'],
  ])('%s', async (_, from, to, refusal) => {
    bareCluster('API');
    const app = (options: object) => inMain((main) => grant(main, 'Grant', importCluster(main, api), nodes, options));
    expect(await hazards(app(from), app(to))).toEqual(['entry-collision']);
    await expect(world.deploy(app(to))).rejects.toThrow(refusal);
  });

  test('a move to an earlier stack', async () => {
    bareCluster('API');
    const app = (moved: boolean) => world.synth((stack) => {
      const [main, later] = [stack('Main'), stack('Later')];
      const cluster = importCluster(main, api);
      grant(main, 'Admin', cluster, admin, ADMINS);
      grant(later, 'Other', cluster, nodes, DEVELOPERS);
      grant(moved ? main : later, 'Developer', cluster, developer, DEVELOPERS);
    });
    expect(await hazards(app(false), app(true))).toEqual(['entry-collision']);
    await expect(world.deploy(app(true))).rejects.toThrow('already in use');
  });

  test('an entry that exists, until it is adopted', async () => {
    world.existingCluster('API');
    const app = (adopt: boolean) => inMain((main) => grant(main, 'Creator', importCluster(main, api), CREATOR, { ...ADMINS, adopt }));
    expect(kindsIn(await againstLive(app(false)))).toEqual(['entry-collision']);
    await expect(world.deploy(app(false))).rejects.toThrow('already in use');
    expect(kindsIn(await againstLive(app(true)))).toEqual([]);
    await world.deploy(app(true));
  });
});

describe('entry-demotes-row', () => {
  test("somebody else's row", async () => {
    world.existingCluster('API_AND_CONFIG_MAP');
    await world.writeAwsAuth({ mapRoles: `- {rolearn: '${A}:role/admin', groups: [system:masters]}` });
    const after = inMain((main) => grant(main, 'Viewer', importCluster(main, dualEntries), admin, { policies: [AccessPolicy.view()] }));
    expect(kindsIn(await againstLive(after))).toEqual(['entry-demotes-row']);
    expect(await world.status(admin, CALLS.admin)).toBe(200);
    await world.deploy(after);
    expect(await world.status(admin, CALLS.admin)).toBe(403);
  });

  test("the app's own row", async () => {
    world.existingCluster('API_AND_CONFIG_MAP');
    const app = (settings, options: object) => inMain((main) => grant(main, 'Developer', importCluster(main, settings), developer, options));
    const after = app(dualEntries, { kubernetesGroups: ['testers'] });
    expect(await hazards(app(dualRows, DEVELOPERS), after)).toEqual(['entry-demotes-row']);
    await world.deploy(after);
    expect(await world.status(developer, CALLS.developer)).toBe(403);
  });

  test('the row of nodes from elsewhere, by a standard entry of plain CloudFormation', async () => {
    world.existingCluster('API_AND_CONFIG_MAP');
    await world.writeAwsAuth({ mapRoles: `- {rolearn: '${nodes}', username: 'system:node:{{EC2PrivateDNSName}}', groups: [system:nodes]}` });
    const after = inMain((main) => new CfnAccessEntry(main, 'Entry', { clusterName: CLUSTER, principalArn: nodes }));
    expect(kindsIn(await againstLive(after))).toEqual(['nodes-lose-access', 'entry-demotes-row']);
    expect(await world.status(nodes, CALLS.node)).toBe(200);
    await world.deploy(after);
    expect(await world.status(nodes, CALLS.node)).toBe(403);
  });
});

test('principal-recreated', async () => {
  world.existingCluster('API');
  const arn = `${A}:role/dev`;
  const app = (moved: boolean) => world.synth((stack) => {
    const [first, second, main] = [stack('First'), stack('Second'), stack('Main')];
    [first, second].forEach((each) => new iam.User(each, 'Other'));
    newRole(moved ? second : first, { roleName: 'dev' });
    grant(main, 'Developer', importCluster(main, api), arn, DEVELOPERS);
  });
  expect(await hazards(app(false), app(true))).toEqual(['principal-recreated']);
  expect(await world.status(arn, CALLS.developer)).toBe(200);
  await world.deploy(app(true));
  expect(await world.status(arn, CALLS.developer)).toBe(401);
});
