import * as iam from 'aws-cdk-lib/aws-iam';
import { CALLS, CLUSTER, CREATOR, ROWS, STAGES, Scenario, grant, importCluster, label, newCluster } from './scenario';
import { AccessPolicy, AccessPrincipal, AccessEntryGrant, NodeImage, SelfManagedNodegroup } from '../../src';

const world = Scenario.forEachTest();
const { configMap, dualRows, dualBoth, dualEntries, api } = STAGES;

let admin: string;
let developer: string;
beforeEach(() => {
  admin = world.principal('role/teams/platform/admin');
  developer = world.principal('user/teams/alice');
});

/** Linux and Windows nodes, an admin, a user with a group, and the creator. */
function declareEveryone(cluster, nodes, people) {
  new SelfManagedNodegroup(nodes, 'Linux', { cluster });
  new SelfManagedNodegroup(nodes, 'Windows', { cluster, image: NodeImage.windows() });
  grant(people, 'Admin', cluster, admin, { policies: [AccessPolicy.clusterAdmin()] });
  grant(people, 'Developer', cluster, developer, { kubernetesGroups: ['developers'] });
  grant(people, 'Creator', cluster, CREATOR, { policies: [AccessPolicy.clusterAdmin()], adopt: true });
}

const oneStack = (settings) => world.synth((stack) => {
  const main = stack('Main');
  declareEveryone(newCluster(main, settings), main, main);
});

function everyone(): [string, string][] {
  const roleOf = (name) => [...world.bed.autoScaling.groups.values()].find((group) => group.name.includes(name))!.roleArn!;
  return [
    [roleOf('Linux'), CALLS.node],
    [roleOf('Windows'), CALLS.node],
    [roleOf('Windows'), CALLS.windowsNode],
    [admin, CALLS.admin],
    [developer, CALLS.developer],
    [CREATOR, CALLS.admin],
  ];
}

const usernames = () => Promise.all(everyone().map(async ([arn]) => (await world.whoIs(arn))?.username));

describe('from CONFIG_MAP to API in four deployments', () => {
  test.each(['forward', 'backward'] as const)('no call is refused and the cluster stays (order: %s)', async (order) => {
    await world.deploy(oneStack(configMap), { order });
    const [cluster, names, groups] = [world.bed.eks.cluster(CLUSTER), await usernames(), [...world.bed.autoScaling.groups.keys()]];
    const [[linux], [windows]] = everyone();
    // The calls prove something only if they can be refused.
    expect([await world.status(developer, CALLS.admin), await world.status(linux, CALLS.windowsNode)]).toEqual([403, 403]);
    expect(await world.status(world.principal('role/stranger'), CALLS.developer)).toBe(401);

    const [first, second, , fourth] = await world.withNoRefusal(everyone(), async (watched) => {
      const deployments: string[][] = [];
      for (const settings of [dualRows, dualBoth, dualEntries, { ...api, withAdminRole: true }, api]) {
        deployments.push((await world.deploy(oneStack(settings), { ...watched, order })).map(label));
        expect((await world.rows()).length).toBe(settings === dualRows || settings === dualBoth ? 5 : 0);
        expect(await usernames()).toEqual(names);
      }
      return deployments;
    });

    // A mode change cannot roll back, so nothing else that could fail the update may travel with it.
    expect(first).toEqual([expect.stringMatching(/^Main deploy: update Cluster/)]);
    expect(fourth).toEqual([expect.stringMatching(/^Main deploy: update Cluster/)]);
    expect(second).toContainEqual(expect.stringContaining('associate AmazonEKSClusterAdminPolicy'));
    expect(world.bed.eks.cluster(CLUSTER)).toBe(cluster);
    expect(cluster.mode).toBe('API');
    expect([...world.bed.autoScaling.groups.keys()]).toEqual(groups);
    expect([cluster.entry(linux).type, cluster.entry(windows).type]).toEqual(['EC2_LINUX', 'EC2_WINDOWS']);
    expect(await world.status(developer, CALLS.admin)).toBe(403);

    await world.withNoRefusal([], (watched) => world.destroy('Main', { ...watched, order }));
    expect(world.bed.eks.clusters.size).toBe(0);
  });

  test.each(['strong', 'weak'])('no call is refused with nodes and grants in stacks of their own (%s references)', async (strength) => {
    const app = (settings) => world.synth((stack) => declareEveryone(newCluster(stack('Main'), settings), stack('Nodes'), stack('People')),
      { '@aws-cdk/core:defaultCrossStackReferences': strength });
    await world.deploy(app(configMap));
    await world.withNoRefusal(everyone(), async (watched) => {
      for (const settings of [dualRows, dualBoth, dualEntries, api]) {
        await world.deploy(app(settings), { ...watched, order: 7 });
      }
    });
    expect(await world.rows()).toEqual([]);
    await world.withNoRefusal([], async (watched) => {
      await world.destroy('People', watched);
      await world.destroy('Nodes', watched);
    });
    expect([await world.whoIs(admin), await world.whoIs(developer)]).toEqual([undefined, undefined]);
    expect(await world.status(CREATOR, CALLS.admin)).toBe(200);
  });

  test('a stack that loses its function in the third deployment holds up no export of the cluster', async () => {
    const app = (settings) => world.synth((stack) => {
      grant(stack('People'), 'Admin', newCluster(stack('Main'), settings), admin, { policies: [AccessPolicy.clusterAdmin()] });
    }, { '@aws-cdk/core:defaultCrossStackReferences': 'strong' });
    await world.deploy(app(dualBoth));
    await world.withNoRefusal([[admin, CALLS.admin]], (watched) => world.deploy(app(dualEntries), watched));
    expect([await world.rows(), world.bed.lambda.functions.size]).toEqual([[], 0]);
  });

  test('no call is refused on an imported cluster that has a managed nodegroup, while entries are slow to take effect', async () => {
    const cluster = world.existingCluster('CONFIG_MAP');
    const managed = world.principal('role/managed-nodes');
    await world.bed.eks.addManagedCompute(cluster, 'managed', managed);
    world.bed.eks.propagationMs = 150;
    const app = (settings) => world.synth((stack) => {
      const main = stack('Main');
      declareEveryone(importCluster(main, settings), main, main);
    });
    const settled = () => new Promise((resolve) => setTimeout(resolve, world.bed.eks.propagationMs));
    await world.deploy(app(configMap));
    await world.withNoRefusal([...everyone(), [managed, CALLS.node]], async (watched) => {
      cluster.changeMode('API_AND_CONFIG_MAP');
      for (const settings of [dualRows, dualBoth, dualEntries]) {
        await world.deploy(app(settings), watched);
        await settled();
      }
      expect(await world.rows()).toEqual([managed]);
      cluster.changeMode('API');
      await world.deploy(app(api), watched);
    });
  });

  test("skipping the second deployment does refuse the admin, between its entry and the entry's policy", async () => {
    await world.deploy(oneStack(configMap));
    await world.deploy(oneStack(dualRows));
    await expect(world.withNoRefusal(everyone(), (watched) => world.deploy(oneStack(dualEntries), watched)))
      .rejects.toThrow(/403 for \S+platform\/admin on \S+ after Main deploy: create AccessEntry/);
  });

  test('the second and third deployments can be undone', async () => {
    await world.deploy(oneStack(configMap));
    await world.deploy(oneStack(dualRows));
    const rows = await world.bed.authenticator.awsAuth();
    await world.withNoRefusal(everyone(), async (watched) => {
      for (const settings of [dualBoth, dualEntries, dualBoth, dualRows]) {
        await world.deploy(oneStack(settings), { ...watched, order: 'backward' });
      }
    });
    expect(await world.bed.authenticator.awsAuth()).toEqual(rows);
    expect(world.entries()).toEqual([CREATOR]);
  });
});

test.each(['forward', 'backward'] as const)('a cluster born in the dual mode needs no adminRole, and migrates too (order: %s)', async (order) => {
  const app = (settings) => world.synth((stack) => {
    const main = stack('Main');
    const cluster = newCluster(main, { ...settings, withAdminRole: false });
    new SelfManagedNodegroup(main, 'Linux', { cluster });
    grant(main, 'Admin', cluster, admin, { policies: [AccessPolicy.clusterAdmin()] });
  });
  // With the stock execution role, and with the handler refused for its first moments.
  world.bed.eks.propagationMs = 1000;
  world.bed.lambda.maxSeconds = 150;
  await world.bed.cloudFormation.deploy(app(dualRows), { order });
  world.bed.eks.propagationMs = 0;
  await world.withNoRefusal([[admin, CALLS.admin]], async (watched) => {
    for (const settings of [dualBoth, dualEntries, api]) {
      await world.bed.cloudFormation.deploy(app(settings), { ...watched, order });
    }
  });
  expect(await world.rows()).toEqual([]);
  expect(world.entries().filter((arn) => arn.includes('/eks-access/'))).toEqual([]);
  expect(world.bed.lambda.functions.size).toBe(0);
});

describe('a mode change cannot roll back', () => {
  test('a failure beside it stops the rollback, nobody loses access, and skipping the cluster recovers the stack', async () => {
    await world.deploy(oneStack(configMap));
    const careless = world.synth((stack) => {
      const main = stack('Main');
      const cluster = newCluster(main, dualRows);
      declareEveryone(cluster, main, main);
      const role = new iam.Role(main, 'Newcomer', { assumedBy: new iam.AccountRootPrincipal() });
      new AccessEntryGrant(main, 'NewcomerGrant', { cluster, principal: AccessPrincipal.fromRole(role), kubernetesGroups: ['developers'] });
    });
    const rows = await world.rows();
    const [{ logicalId }] = world.bed.cloudFormation.stack('Main').resources('AWS::EKS::Cluster');
    await world.withNoRefusal(everyone(), async (watched) => {
      await expect(world.deploy(careless, { ...watched, fail: (step) => step.phase === 'deploy' && /^Custom/.test(step.type) ? 'after' : undefined }))
        .rejects.toThrow(/UPDATE_ROLLBACK_FAILED[^]*Unsupported authentication mode update from API_AND_CONFIG_MAP to CONFIG_MAP/);
      await world.bed.cloudFormation.continueRollback('Main', [logicalId], watched);
      expect(await world.rows()).toEqual(rows);
      for (const settings of [dualRows, dualBoth]) {
        await world.deploy(oneStack(settings), watched);
      }
    });
    expect(world.bed.cloudFormation.stack('Main').status).toBe('UPDATE_COMPLETE');
  });

  test('a stack that rolls back to declaring CONFIG_MAP is not wedged, and the handler reports the true mode', async () => {
    const cluster = world.existingCluster('CONFIG_MAP');
    const app = (settings) => world.synth((stack) => {
      const main = stack('Main');
      grant(main, 'Developer', importCluster(main, settings), developer, { kubernetesGroups: ['developers'] });
    });
    await world.deploy(app(configMap));
    cluster.changeMode('API_AND_CONFIG_MAP');
    await world.withNoRefusal([[developer, CALLS.developer]], async (watched) => {
      await expect(world.deploy(app(dualRows), { ...watched, fail: (step) => step.phase === 'deploy' ? 'after' : undefined }))
        .rejects.toMatchObject({ status: 'UPDATE_ROLLBACK_COMPLETE' });
      const [rows] = world.bed.cloudFormation.stack('Main').resources(ROWS);
      expect([rows.properties.DeclaredMode, rows.attributes.AuthenticationMode]).toEqual(['CONFIG_MAP', 'API_AND_CONFIG_MAP']);
      await world.deploy(app(dualRows), watched);
    });
    expect(world.bed.endpoint.calls.map(({ action }) => action)).not.toContain('eks:UpdateClusterConfig');
  });

  test('going straight to API fails, and rolls back with nothing lost', async () => {
    await world.deploy(oneStack(configMap));
    await world.withNoRefusal(everyone(), async (watched) => {
      await expect(world.deploy(oneStack(api), watched)).rejects.toThrow(/UPDATE_ROLLBACK_COMPLETE[^]*from CONFIG_MAP to API$/);
    });
  });
});
