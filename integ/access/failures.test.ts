import { A, CALLS, CLUSTER, CREATOR, STAGES, Scenario, grant, importCluster, importRole, label, newCluster } from './scenario';
import { AccessPolicy, SelfManagedNodegroup } from '../../src';
import { AWS_AUTH } from '../bed/aws/aws-auth';
import { RunOptions, Step } from '../bed/cloudformation/run';

// Each test is a few dozen deployments.
jest.setTimeout(600_000);

const world = Scenario.forEachTest();
const { configMap, dualRows, dualBoth, dualEntries, api } = STAGES;

const PEOPLE = ['role/admin', 'user/alice', 'role/leaver', 'role/joiner', 'role/nodes', 'role/veteran'];
const [ADMIN, ALICE, LEAVER, JOINER, NODES, VETERAN] = PEOPLE.map((resource) => `${A}:${resource}`);
const FOREIGN_ROWS = { mapRoles: `# Not ours\n- rolearn: ${VETERAN}\n  username: veteran\n  groups:\n    - developers\n` };
const ALWAYS: [string, string][] = [[VETERAN, CALLS.developer], [CREATOR, CALLS.admin]];
const STEADY: [string, string][] = [...ALWAYS, [ADMIN, CALLS.admin], [ALICE, CALLS.developer], [NODES, CALLS.node]];

/** The second version adds, changes and removes grants. */
const app = (settings, version = 1, makeCluster = importCluster) => world.synth((stack) => {
  const main = stack('Main');
  const cluster = makeCluster(main, settings);
  const canHavePolicies = settings.accessMechanism !== 'AWS_AUTH' && settings.accessMechanism !== 'BOTH';
  new SelfManagedNodegroup(main, 'Nodes', { cluster, role: importRole(main, 'NodeRole', NODES) });
  grant(main, 'Admin', cluster, ADMIN, { policies: [AccessPolicy.clusterAdmin()] });
  grant(main, 'Alice', cluster, ALICE, {
    kubernetesGroups: ['developers', `team-${version}`],
    policies: canHavePolicies && version === 2 ? [AccessPolicy.view(), AccessPolicy.edit({ namespaces: ['default'] })] : [],
  });
  grant(main, 'Changing', cluster, version === 1 ? LEAVER : JOINER, { policies: [AccessPolicy.clusterAdmin()] });
  grant(main, 'Veteran', cluster, VETERAN, { username: 'veteran', kubernetesGroups: ['developers', `team-${version}`] });
  grant(main, 'Creator', cluster, CREATOR, { policies: [AccessPolicy.clusterAdmin()], kubernetesGroups: [`team-${version}`], adopt: true });
});

async function begin(mode?: string) {
  await world.reset();
  PEOPLE.forEach((resource) => world.principal(resource));
  await world.writeAwsAuth(FOREIGN_ROWS);
  if (mode) {
    world.existingCluster(mode);
  }
}

/** Who everyone is to the API server, what aws-auth means, and the entries with their tags. */
async function access() {
  const everyone = [ADMIN, ALICE, LEAVER, JOINER, NODES, VETERAN, CREATOR];
  const entries = [...world.bed.eks.clusters.get(CLUSTER)?.entries ?? []].sort(([a], [b]) => a.localeCompare(b));
  return {
    identities: await Promise.all(everyone.map((arn) => world.whoIs(arn))),
    awsAuth: await world.bed.authenticator.awsAuth(),
    entries: entries.map(([arn, { tags }]) => [arn.replace(/\/eks-access\/.*/, '/handler'), Object.keys(tags).length]),
  };
}

/** Every step of a phase, failed before and after it takes effect. Steps that touch no access have nothing to tell the two apart. */
function failuresOf(steps: Step[], phase: string): { name: string; fail: RunOptions['fail'] }[] {
  const chosen = steps.filter((step) => step.phase === phase);
  expect(chosen.length).toBeGreaterThan(0);
  return chosen.flatMap((step) => (/^(Custom|AWS::EKS)::/.test(step.type) ? ['before', 'after'] as const : ['after'] as const).map((when) => ({
    name: `${when} ${label(step)}`,
    fail: ({ index }) => index === step.index ? when : undefined,
  })));
}

describe('a failure at each step in turn', () => {
  test.each([
    ['CONFIG_MAP', configMap],
    ['both mechanisms and no adminRole', { ...dualBoth, withAdminRole: false }],
  ])('of a create leaves things as they were: %s', async (_, settings) => {
    const assembly = app(settings);
    await begin(settings.authenticationMode);
    const before = await access();
    const steps = await world.deploy(assembly);
    await world.destroy('Main');
    for (const { name, fail } of failuresOf(steps, 'deploy')) {
      const failure = await world.withNoRefusal(ALWAYS, (watched) => world.deploy(assembly, { ...watched, fail }).catch((error) => error));
      expect([name, failure.status, await access(), await world.awsAuthData()]).toEqual([name, 'ROLLBACK_COMPLETE', before, FOREIGN_ROWS]);
    }
  });

  test.each([
    ['changed grants in CONFIG_MAP', configMap, configMap, 2],
    ['changed grants on access entries', dualEntries, dualEntries, 2],
    ['the second step of a migration', dualRows, dualBoth, 1],
    ['the third step of a migration', dualBoth, dualEntries, 1],
  ])('of an update rolls back to the access there was, and a clean-up is retried: %s', async (_, from, to, version) => {
    const [old, updated] = [app(from), app(to, version)];
    await begin(from.authenticationMode);
    await world.deploy(old);
    const before = await access();
    const steps = await world.deploy(updated);
    const after = await access();
    expect(after).not.toEqual(before);
    await world.deploy(old);

    await world.withNoRefusal(STEADY, async (watched) => {
      for (const { name, fail } of failuresOf(steps, 'deploy')) {
        const failure = await world.deploy(updated, { ...watched, fail }).catch((error) => error);
        expect([name, failure.status, await access()]).toEqual([name, 'UPDATE_ROLLBACK_COMPLETE', before]);
      }
      for (const { name, fail } of steps.some(({ phase }) => phase === 'clean-up') ? failuresOf(steps, 'clean-up') : []) {
        const retried = await world.deploy(updated, { ...watched, fail });
        expect([name, retried.filter(({ error }) => error).length, await access()]).toEqual([name, 1, after]);
        await world.deploy(old, watched);
      }
    });
  });

  test('of a rollback can be continued', async () => {
    const [old, updated] = [app(dualBoth), app(dualBoth, 2)];
    await begin('API_AND_CONFIG_MAP');
    await world.deploy(old);
    const before = await access();
    const last = (await world.deploy(updated)).filter(({ phase }) => phase === 'deploy').length - 1;
    await world.deploy(old);
    const failLast: RunOptions['fail'] = ({ index }) => index === last ? 'after' : undefined;
    const { steps } = await world.deploy(updated, { fail: failLast }).catch((error) => error);

    await world.withNoRefusal(STEADY, async (watched) => {
      for (const { name, fail } of failuresOf(steps, 'rollback')) {
        const failure = await world.deploy(updated, { ...watched, fail: (step) => failLast(step) ?? fail!(step) }).catch((error) => error);
        await world.bed.cloudFormation.continueRollback('Main', [], watched);
        expect([name, failure.status, await access()]).toEqual([name, 'UPDATE_ROLLBACK_FAILED', before]);
      }
    });
  });

  test.each([
    ['CONFIG_MAP', configMap],
    ['both mechanisms and no adminRole', { ...dualBoth, withAdminRole: false }],
  ])('of a delete can be retried: %s', async (_, settings) => {
    await begin(settings.authenticationMode);
    const before = await access();
    await world.deploy(app(settings));
    // Each step fails before its effect, then after it, and then succeeds.
    const attempts = new Map<string, number>();
    const fail = (step: Step) => {
      attempts.set(step.logicalId, (attempts.get(step.logicalId) ?? 0) + 1);
      return (['before', 'after'] as const)[attempts.get(step.logicalId)! - 1];
    };
    const resources = world.bed.cloudFormation.stack('Main').resources().length;
    await world.withNoRefusal(ALWAYS, async (watched) => {
      for (let failures = 0; failures < 2 * resources; failures++) {
        await expect(world.destroy('Main', { ...watched, fail })).rejects.toThrow(/DELETE_FAILED\n.*The test failed this step/);
      }
      await world.destroy('Main', watched);
    });
    expect([await access(), await world.awsAuthData()]).toEqual([before, FOREIGN_ROWS]);
    expect((await world.bed.plane.admin.get(AWS_AUTH)).metadata.annotations).toBeUndefined();
  });

  test('of a new CONFIG_MAP cluster leaves nothing behind', async () => {
    const assembly = app(configMap, 1, newCluster);
    await begin();
    const steps = await world.deploy(assembly);
    for (const { name, fail } of failuresOf(steps.filter(({ type }) => /^(Custom|AWS::EKS)::/.test(type)), 'deploy')) {
      await begin();
      const failure = await world.deploy(assembly, { fail }).catch((error) => error);
      expect([name, failure.status, world.bed.eks.clusters.size, world.bed.lambda.functions.size]).toEqual([name, 'ROLLBACK_COMPLETE', 0, 0]);
    }
  });
});

test('a mode change that fails before it takes effect rolls back, and can be tried again', async () => {
  await begin();
  await world.deploy(app(configMap, 1, newCluster));
  await world.withNoRefusal(STEADY, async (watched) => {
    for (const settings of [dualRows, dualBoth, dualEntries, api]) {
      const assembly = app(settings, 1, newCluster);
      if (settings === dualRows || settings === api) {
        const before = await access();
        const fail = ({ type, phase }: Step) => type === 'AWS::EKS::Cluster' && phase === 'deploy' ? 'before' as const : undefined;
        await expect(world.deploy(assembly, { ...watched, fail })).rejects.toMatchObject({ status: 'UPDATE_ROLLBACK_COMPLETE' });
        expect(await access()).toEqual(before);
      }
      await world.deploy(assembly, watched);
    }
  });
  expect(world.bed.eks.cluster(CLUSTER).mode).toBe('API');
});
