import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { CALLS, CREATOR, ROWS, STAGES, Scenario, grant, importCluster, importRole, newCluster } from './scenario';
import { AccessPolicy, NodeImage, SelfManagedNodegroup } from '../../src';

// `withNoRefusal` calls as every running group after each step. So each test here also shows that nodes start after their access exists,
// and lose it only after they have gone.

const world = Scenario.forEachTest();
const { configMap, dualBoth, api } = STAGES;
const MECHANISMS = [['a row', configMap], ['a row and an entry', dualBoth], ['an entry', api]] as const;

const groupRoles = () => [...world.bed.autoScaling.groups.values()].map((group) => group.roleArn!);
const authorized = async () => [...new Set([...await world.rows(), ...world.entries()])].filter((arn) => arn !== CREATOR);

describe.each(MECHANISMS)('with %s', (_, settings) => {
  const deployEach = (assemblies: string[], order, callers: [string, string][] = []) => world.withNoRefusal(callers, async (watched) => {
    for (const assembly of assemblies) {
      await world.deploy(assembly, { ...watched, order });
    }
  });

  test.each(['forward', 'backward'] as const)('deleting a group removes what authorized it, and nothing else (order: %s)', async (order) => {
    const app = (names: string[]) => world.synth((stack) => {
      const main = stack('Main');
      const cluster = newCluster(main, settings);
      names.forEach((name) => new SelfManagedNodegroup(main, name, { cluster, image: name === 'Windows' ? NodeImage.windows() : undefined }));
    });
    await deployEach([app(['Linux', 'Windows'])], order);
    expect(await authorized()).toHaveLength(2);
    await deployEach([app(['Linux'])], order);
    expect(await authorized()).toEqual(groupRoles().map((arn) => arn.toLowerCase()));
    await deployEach([app([])], order);
    expect(await authorized()).toEqual([]);
  });

  test('groups that share a role keep their access through a deletion and a renaming, and the last takes it along', async () => {
    const arn = world.principal('role/fleet/nodes');
    world.existingCluster(settings.authenticationMode);
    const app = (names: string[]) => world.synth((stack) => {
      const main = stack('Main');
      const cluster = importCluster(main, settings);
      names.forEach((name) => new SelfManagedNodegroup(main, name, { cluster, role: importRole(main, `${name}Role`, arn) }));
    });
    await deployEach([app(['First', 'Second'])], 'backward');
    await deployEach([app(['Second']), app(['Renamed'])], 'backward', [[arn, CALLS.node]]);
    await world.withNoRefusal([], (watched) => world.destroy('Main', watched));
    expect([await authorized(), await world.whoIs(arn)]).toEqual([[], undefined]);
  });

  test('a group in a stack of its own can go while another stack has one on the same role', async () => {
    const app = (stacks: string[]) => world.synth((stack) => {
      const main = stack('Main');
      const cluster = newCluster(main, settings);
      const role = new iam.Role(main, 'NodeRole', { path: '/fleet/', assumedBy: new iam.ServicePrincipal('ec2.amazonaws.com') });
      stacks.forEach((name) => new SelfManagedNodegroup(stack(name), 'Nodes', { cluster, role }));
    }, { '@aws-cdk/core:defaultCrossStackReferences': 'weak' });
    await deployEach([app(['Blue', 'Green'])], 'backward');
    const [arn] = groupRoles();
    await world.withNoRefusal([[arn, CALLS.node]], async (watched) => {
      await world.destroy('Blue', watched);
      await world.deploy(app(['Green']), watched);
    });
    await world.destroy('Green');
    await world.deploy(app([]));
    expect([await authorized(), await world.whoIs(arn)]).toEqual([[], undefined]);
  });

  test('renaming and moving constructs cuts nobody off', async () => {
    const [admin, developer] = [world.principal('role/admin'), world.principal('user/alice')];
    const app = (prefix: string) => world.synth((stack) => {
      const main = stack('Main');
      const cluster = newCluster(main, settings);
      const scope: any = new Construct(main, prefix);
      new SelfManagedNodegroup(scope, `${prefix}Nodes`, { cluster });
      grant(scope, `${prefix}Admin`, cluster, admin, { policies: [AccessPolicy.clusterAdmin()] });
      grant(scope, `${prefix}Developer`, cluster, developer, { kubernetesGroups: ['developers'] });
    });
    await world.deploy(app('Old'));
    await deployEach([app('New')], 3, [[admin, CALLS.admin], [developer, CALLS.developer]]);
    expect(await authorized()).toEqual(expect.arrayContaining([admin, developer, groupRoles()[0].toLowerCase()]));
    expect(await authorized()).toHaveLength(3);
  });
});

describe('in aws-auth', () => {
  const separateApp = (name: string, arn: string, image?: NodeImage) => world.synth((stack) => {
    const own = stack(name);
    new SelfManagedNodegroup(own, 'Nodes', { cluster: importCluster(own, configMap), role: importRole(own, 'Role', arn), image });
  });

  test('a row that two apps need goes with the last, and keeps the Windows group only while it is needed', async () => {
    const arn = world.principal('role/nodes');
    world.existingCluster('CONFIG_MAP');
    await world.deploy(separateApp('Linux', arn));
    await world.withNoRefusal([[arn, CALLS.node]], async (watched) => {
      await world.deploy(separateApp('Windows', arn, NodeImage.windows()), watched);
      expect(await world.status(arn, CALLS.windowsNode)).toBe(200);
      await world.destroy('Windows', watched);
    });
    expect(await world.status(arn, CALLS.windowsNode)).toBe(403);
    await world.destroy('Linux');
    expect(await world.rows()).toEqual([]);
  });

  test("a managed group's row outlives our group on the same role, whether ours failed or was deleted", async () => {
    const arn = world.principal('role/nodes');
    await world.bed.eks.addManagedCompute(world.existingCluster('CONFIG_MAP'), 'managed', arn);
    const before = await world.awsAuthData();
    await world.withNoRefusal([[arn, CALLS.node]], async (watched) => {
      const fail = ({ type, phase }) => type === ROWS && phase === 'deploy' ? 'after' as const : undefined;
      await expect(world.deploy(separateApp('Ours', arn), { ...watched, fail })).rejects.toMatchObject({ status: 'ROLLBACK_COMPLETE' });
      await world.deploy(separateApp('Ours', arn), watched);
      await world.destroy('Ours', watched);
    });
    expect(await world.awsAuthData()).toEqual(before);
  });
});
