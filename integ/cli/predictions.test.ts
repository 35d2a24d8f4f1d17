/**
 * Random apps are deployed one after another, and each pair is first given to `diff`. Whatever the bed then does must have been announced.
 * PREDICTION_SEEDS=1,2,3 runs other histories.
 */
import { RemovalPolicy } from 'aws-cdk-lib';
import { KubernetesVersion } from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as fc from 'fast-check';
import { ENGINEER, Engineer, parsed } from './run';
import { AccessPolicy, KubernetesResources, NodeImage, SelfManagedNodegroup } from '../../src';
import { binding, rbacRole, rule } from '../../test/rbac';
import { A, CLUSTER, STAGES, Scenario, grant, newCluster } from '../access/scenario';
import { POLICY_PREFIX } from '../bed/aws/access-policies';
import { eventually } from '../bed/eventually';

const world = Scenario.forEachTest();
const engineer = Engineer.forEachTest(world);

const SEEDS = (process.env.PREDICTION_SEEDS ?? '1,2,3').split(',').map(Number);
const PAIRS_PER_SEED = 7;
/** The last has an admin's entry that was made by hand. */
const PEOPLE = ['ann', 'bob', 'cat', 'dan', 'old'];
const arnOf = (name: string) => `${A}:role/${name}`;

const RIGHTS = {
  admin: { policies: [AccessPolicy.clusterAdmin()] },
  view: { policies: [AccessPolicy.view({ namespaces: ['default'] })] },
  edit: { policies: [AccessPolicy.edit({ namespaces: ['default'] })] },
  custom: { policies: [AccessPolicy.custom({ rules: [rule('list', 'nodes')] })] },
  group: { kubernetesGroups: ['team'] },
};
const HOLDS = {
  created: {},
  renamed: { entryId: 'other' },
  retained: { removalPolicy: RemovalPolicy.RETAIN },
  borrowed: { adopt: true },
  owned: { adopt: true, removalPolicy: RemovalPolicy.DESTROY },
};
const PROBES = [['list', 'pods', 'default'], ['list', 'secrets', 'default'], ['list', 'secrets', 'kube-system'], ['list', 'nodes']];
const FAILURES = /^(mode-(skipped|reversed)|version-(skipped|reversed)|entry-(collision|refused)|export-in-use)$/;

const one = <T>(...items: T[]) => fc.constantFrom(...items);
const person = one(...PEOPLE);
const edit = fc.oneof(
  { weight: 5, arbitrary: fc.tuple(person, one(...Object.keys(RIGHTS))).map(([name, rights]) => ({ [`${name}.rights`]: rights })) },
  { weight: 5, arbitrary: person.map((name) => ({ [`${name}.rights`]: undefined })) },
  { weight: 2, arbitrary: fc.tuple(person, one(...Object.keys(HOLDS))).map(([name, hold]) => ({ [`${name}.hold`]: hold })) },
  { weight: 1, arbitrary: fc.tuple(person, one('Main', 'People')).map(([name, stack]) => ({ [`${name}.stack`]: stack })) },
  { weight: 3, arbitrary: fc.record({ bound: one(undefined, 'secrets', 'cluster-admin') }) },
  { weight: 1, arbitrary: fc.record({ stage: one('dualBoth', 'dualEntries', 'api') }) },
  { weight: 1, arbitrary: fc.record({ version: one('1.33', '1.35', '1.36') }) },
  { weight: 1, arbitrary: fc.record({ label: one('a', 'b') }) },
);

const FIRST = {
  'stage': 'dualEntries',
  'version': '1.34',
  'label': 'a',
  'ann.rights': 'admin',
  'cat.rights': 'view',
  'cat.hold': 'retained',
  'dan.rights': 'group',
  'dan.stack': 'People',
  'dan.hold': 'owned',
  'bob.rights': 'group',
  'bob.stack': 'People',
  'old.hold': 'borrowed',
};

function synth(model): string {
  return world.synth((stack) => {
    const stacks = { Main: stack('Main'), People: stack('People') };
    new iam.User(stacks.People, 'Other');
    const cluster = newCluster(stacks.Main, { ...STAGES[model.stage], withAdminRole: false }, { version: KubernetesVersion.of(model.version) });
    new SelfManagedNodegroup(stacks.Main, 'Nodes', { cluster, labels: { edition: model.label }, image: NodeImage.amazonLinux2023({ amiId: 'ami-0123456789abcdef0' }) });
    for (const name of PEOPLE.filter((each) => model[`${each}.rights`])) {
      const hold = HOLDS[model[`${name}.hold`] ?? 'created'];
      const options = { ...RIGHTS[model[`${name}.rights`]], ...hold, entryId: hold.entryId && `${hold.entryId}-${name}` };
      grant(stacks[model[`${name}.stack`] ?? 'Main'], name, cluster, arnOf(name), options);
    }
    const bindings = {
      'secrets': [binding('default/team', 'ClusterRole/secrets', 'Group/team')],
      'cluster-admin': [binding('team', 'ClusterRole/cluster-admin', 'Group/team')],
    }[model.bound] ?? [];
    new KubernetesResources(stacks.Main, 'Rbac', { cluster, manifests: [rbacRole('secrets', rule('list', 'secrets')), ...bindings] });
  });
}

/** For each person, the probes that pass, or undefined if the cluster does not let them in. */
async function observe(): Promise<(string[] | undefined)[]> {
  // The authorizer's cache has seen every earlier binding once it has seen a later one.
  const { admin } = world.bed.plane;
  const user = `marker-${Date.now()}`;
  await admin.create(binding(user, 'ClusterRole/cluster-admin', `User/${user}`));
  await eventually(async () => (await admin.request('GET', '/api/v1/nodes', undefined, { 'impersonate-user': user })).status === 200);
  return Promise.all(PEOPLE.map(async (name) => {
    const statuses = await Promise.all(PROBES.map(([, resource, namespace]) =>
      world.status(arnOf(name), `/api/v1/${namespace ? `namespaces/${namespace}/` : ''}${resource}?limit=1`)));
    return statuses[0] === 401 ? undefined : PROBES.filter((_, index) => statuses[index] === 200).map(String);
  }));
}

function probesIn(abilities: any[] = []): string[] {
  const has = (list: string[] = [], value: string) => list.includes(value) || list.includes('*');
  return PROBES.filter(([verb, resource, namespace]) => abilities.some(({ namespaces, rules }) => (namespaces?.includes(namespace) ?? true)
    && rules.some((each) => has(each.verbs, verb) && has(each.apiGroups, '') && has(each.resources, resource)))).map(String);
}

async function start(model): Promise<string> {
  await world.reset();
  await world.bed.plane.admin.delete('/apis/rbac.authorization.k8s.io/v1/clusterroles/secrets');
  await world.bed.plane.admin.delete('/apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings/team');
  await Promise.all(['clusterroles', 'namespaces/default/rolebindings'].map(async (kind) => {
    const path = `/apis/rbac.authorization.k8s.io/v1/${kind}`;
    const own = (await world.bed.plane.admin.list(path)).filter(({ metadata }) => metadata.name.startsWith('eks-access:'));
    await Promise.all(own.map(({ metadata }) => world.bed.plane.admin.delete(`${path}/${metadata.name}`)));
  }));
  Engineer.addRole(world);
  PEOPLE.forEach((name) => world.principal(`role/${name}`));
  const assembly = synth(model);
  await world.deploy(assembly);
  const live = world.bed.eks.cluster(CLUSTER);
  for (const [principalArn, policy] of [[ENGINEER, 'AdminView'], [arnOf('old'), 'ClusterAdmin']]) {
    live.createEntry({ principalArn });
    live.associate(principalArn, `${POLICY_PREFIX}AmazonEKS${policy}Policy`, { type: 'cluster' });
  }
  return assembly;
}

const seen = new Set<string>();

test.each(SEEDS)('with the seed %i, every failure, lock-out, gain and replaced node was announced', async (seed) => {
  let model: any = FIRST;
  let deployed = await start(model);
  for (const edits of fc.sample(fc.array(edit, { minLength: 2, maxLength: 3 }), { seed, numRuns: PAIRS_PER_SEED, unbiased: true })) {
    const next = Object.assign({}, model, ...edits);
    const assembly = synth(next);
    const [live, offline] = (await Promise.all([[assembly, '--cluster', CLUSTER], [deployed, assembly]]
      .map((args) => engineer.run('diff', ...args, '--format', 'json')))).map((result) => parsed(result).clusters[0]);
    const kinds = (diff): string[] => diff.hazards.map(({ kind }) => kind);
    const [had, entries] = [await observe(), world.entries()];
    const terminated = () => [...world.bed.autoScaling.groups.values()].flatMap((group) => group.terminated).length;
    const nodesGone = terminated();
    const failure = await world.deploy(assembly).then(() => undefined, (error: Error) => error.message);
    const context = JSON.stringify({ model, next, failure, live: kinds(live), offline: kinds(offline) });
    const check = (claim: string, found: unknown, expected: unknown) =>
      expect({ claim, found, context }).toEqual({ claim, found: expected, context });
    // Two assemblies cannot know an entry that neither holds, or that one which is to be borrowed is missing.
    const isForeign = (name: string) => name === 'old' || (entries.includes(arnOf(name)) ? !model[`${name}.rights`] : next[`${name}.hold`] === 'borrowed');
    const declaredOnly = PEOPLE.every((name) => !next[`${name}.rights`] || !isForeign(name));

    if (failure !== undefined) {
      seen.add('failure');
      check('the failure was announced', kinds(live).some((kind) => FAILURES.test(kind)), true);
      check('also offline', !declaredOnly || kinds(offline).some((kind) => FAILURES.test(kind)), true);
      [model, deployed] = [FIRST, await start(FIRST)];
      continue;
    }
    check('no certain failure was announced', kinds(live).filter((kind) => /skipped|mode-reversed|refused|export/.test(kind)), []);
    check('replaced nodes', [live, offline].map(({ nodes }) => nodes.length > 0), Array(2).fill(terminated() > nodesGone));
    const has = await observe();
    PEOPLE.forEach((name, index) => {
      const [before, after] = [had[index], has[index]];
      const gained = (after ?? []).filter((probe) => !before?.includes(probe));
      const lost = (before ?? []).filter((probe) => !after?.includes(probe));
      const remains = Boolean(model[`${name}.rights`] && !next[`${name}.rights`] && after);
      Object.entries({ gain: gained.length, loss: lost.length, lockOut: before && !after, remains }).forEach(([what, is]) => is && seen.add(what));
      // A move that is announced as a collision may go through, and take the entry with it.
      const isContested = live.hazards.some(({ kind, message }) => kind === 'entry-collision' && message.includes(arnOf(name)));
      for (const [source, diff] of Object.entries(isForeign(name) || model[`${name}.hold`] === 'borrowed' ? { live } : { live, offline })) {
        const change = diff.changes.find(({ principal }) => principal === arnOf(name));
        if (!isContested) {
          check(`${source}: what ${name} gains`, probesIn(change?.mayNow).filter((probe) => !before?.includes(probe)), gained);
          check(`${source}: what ${name} loses`, probesIn(change?.mayNoLonger).filter((probe) => !after?.includes(probe)), lost);
          check(`${source}: ${name} is locked out`, Boolean(change?.before && !change.after), Boolean(before && !after));
          check(`${source}: ${name} is a new admin`, change?.newAdmin ?? false, gained.includes('list,secrets,kube-system'));
        }
      }
      for (const { hazards } of [live, offline]) {
        check(`${name} keeps access`, hazards.some(({ kind, message }) => kind === 'access-remains' && message.includes(arnOf(name))), remains);
      }
    });
    [model, deployed] = [next, assembly];
  }
}, 600_000);

test('the histories met each kind of outcome', () => {
  expect([...seen].sort()).toEqual(['failure', 'gain', 'lockOut', 'loss', 'remains']);
});
