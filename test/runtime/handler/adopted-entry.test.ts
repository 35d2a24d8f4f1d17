import { randomUUID } from 'node:crypto';
import { Placement, failed, succeeded } from './invoker';
import { A, World } from './world';
import { AwsError } from '../../../integ/bed/aws/service';

const PrincipalArn = `${A}:role/admin`;
const ACTIONS = [
  'DescribeCluster', 'DescribeAccessEntry', 'UpdateAccessEntry', 'ListAssociatedAccessPolicies', 'AssociateAccessPolicy', 'DisassociateAccessPolicy',
  'TagResource', 'UntagResource',
].map((action) => `eks:${action}`);

const arnOf = (name: string) => `arn:aws:eks::aws:cluster-access-policy/AmazonEKS${name}Policy`;
const policy = (name: string, ...Namespaces: string[]) =>
  ({ PolicyArn: arnOf(name), AccessScope: Namespaces.length > 0 ? { Type: 'namespace', Namespaces } : { Type: 'cluster' } });
const declare = (rest: object) => ({ PrincipalArn, Type: 'STANDARD', ...rest });
const VIEWER = declare({
  Username: 'viewer', KubernetesGroups: ['new', 'kept'], AccessPolicies: [policy('View', 'b', 'c')], Tags: [{ Key: 'team', Value: 'new' }, { Key: 'x', Value: '' }],
});

let world: World;
let first: ReturnType<typeof entry>;
beforeEach(async () => {
  world = await new World().start('API_AND_CONFIG_MAP', ACTIONS);
  world.eks.pageSize = 1;
  world.cluster.updateEntry({ principalArn: PrincipalArn, kubernetesGroups: ['kept', 'old'] }).tags = { team: 'old', other: 'y' };
  world.cluster.associate(PrincipalArn, arnOf('View'), { type: 'namespace', namespaces: ['a', 'b'] });
  first = entry();
});
afterEach(() => world.stop());

const adopted = (placement?: Placement) => world.invoker.resource('Custom::EksAccessAdoptedEntry', placement);

function entry(arn = PrincipalArn) {
  const { username, groups, policies, tags } = world.cluster.entry(arn);
  const rights = [...policies].flatMap(([name, { scope }]) => (scope.namespaces?.length ? scope.namespaces : ['*']).map((n) => `${/EKS(.*)Policy/.exec(name)![1]} ${n}`));
  return { username, rights: [...groups, ...rights].sort(), tags: { ...tags } };
}

test('takes an entry over, adding before it takes away, and puts it back', async () => {
  const seen: string[][] = [];
  world.endpoint.beforeCall = () => void seen.push(entry().rights);
  const resource = adopted();
  expect(await resource.put(VIEWER)).toMatchObject({ ...succeeded(), Data: { AccessEntryArn: world.cluster.entry(PrincipalArn).arn } });
  const viewer = { username: 'viewer', rights: ['View b', 'View c', 'kept', 'new'], tags: { team: 'new', x: '', other: 'y' } };
  expect(entry()).toMatchObject(viewer);
  expect(await resource.delete()).toMatchObject(succeeded());
  expect(entry()).toEqual(first);
  expect(seen.filter((rights) => ![first, viewer].some((state) => state.rights.every((right) => rights.includes(right))))).toEqual([]);
});

test('a stale answer from EKS does not undo what it has just done', async () => {
  await adopted({ logicalId: 'Other' }).put(declare({}));
  const live = world.cluster.entry(PrincipalArn);
  const stale = live.tags;
  let reads = 0;
  world.endpoint.beforeCall = ({ action }) => void (action === 'eks:DescribeAccessEntry' && ++reads === 2 && (live.tags = stale));
  await adopted().put(declare({ KubernetesGroups: ['new'] }));
  expect(entry().rights).toEqual(['new']);
});

test('keeps the username unless one is declared', async () => {
  await adopted().put(declare({ AccessPolicies: [policy('ClusterAdmin')] }));
  expect(entry()).toMatchObject({ username: first.username, rights: ['ClusterAdmin *'] });
});

test('an update takes rights away in the clean-up', async () => {
  const resource = adopted();
  await resource.put(VIEWER);
  const update = await resource.put(declare({ AccessPolicies: [policy('Edit')] }));
  expect(entry().rights).toEqual(['Edit *', 'View b', 'View c', 'kept', 'new']);
  await update.cleanUp();
  expect(entry()).toMatchObject({ username: first.username, rights: ['Edit *'], tags: first.tags });
  expect(entry().tags).not.toHaveProperty('x');
});

test.each(['old', 'new'])('after a rename, deleting the %s name leaves what the other declares, and then the first state', async (gone) => {
  const [old, renamed] = [adopted({ logicalId: 'Old' }), adopted({ logicalId: 'New' })];
  await old.put(declare({ Username: 'old', KubernetesGroups: ['old'] }));
  await renamed.put(declare({ Username: 'new', KubernetesGroups: ['new'] }));
  expect(entry()).toMatchObject({ username: 'new', rights: ['new', 'old'] });
  const [leaving, staying, name] = gone === 'old' ? [old, renamed, 'new'] as const : [renamed, old, 'old'] as const;
  await leaving.delete();
  expect(entry()).toMatchObject({ username: name, rights: [name] });
  await staying.delete();
  expect(entry()).toEqual(first);
});

test('two stacks may come and go at once, but not disagree on the username', async () => {
  const [one, two] = [adopted({ stack: 'one' }), adopted({ stack: 'two' })];
  await Promise.all([one.put(VIEWER), two.put(declare({ KubernetesGroups: ['two'] }))]);
  expect(entry().rights).toEqual(['View b', 'View c', 'kept', 'new', 'two']);
  expect(await adopted({ stack: 'three' }).put(declare({ Username: 'x' }))).toMatchObject(failed(/the stack one gives it the username 'viewer'/));
  await Promise.all([one.delete(), two.delete()]);
  expect(entry()).toEqual(first);
});

test.each(['Create', 'Delete'])('a %s that fails at any write is undone, or finished, by a Delete', async (type) => {
  let failures = 0;
  for (let done = false; !done; failures++) {
    const resource = adopted();
    if (type === 'Delete') {
      await resource.put(VIEWER);
    }
    let writes = 0;
    world.endpoint.beforeCall = ({ action }) => {
      if (!/Describe|List/.test(action) && writes++ === failures) {
        throw new AwsError('InvalidRequestException', 'injected');
      }
    };
    done = (await (type === 'Create' ? resource.put(VIEWER) : resource.delete())).Status === 'SUCCESS';
    world.endpoint.beforeCall = undefined;
    expect(await resource.delete(failures % 2 === 0 ? undefined : 'app-Resource-INVENTED')).toMatchObject(succeeded());
    expect(entry()).toEqual(first);
  }
  expect(failures).toBeGreaterThan(6);
});

test.each([PrincipalArn, `${A}:role/handler`])('the rollback of a failed Update to %s leaves nothing of it', async (arn) => {
  world.cluster.createEntry({ principalArn: `${A}:role/handler` });
  const resource = adopted();
  await resource.put(VIEWER);
  const before = [entry(), entry(arn)];
  expect(await resource.put(declare({ PrincipalArn: arn, KubernetesGroups: ['x'], AccessPolicies: [policy('Missing')] })))
    .toMatchObject(failed(/AmazonEKSMissingPolicy cannot be given/));
  expect(await resource.put(VIEWER)).toMatchObject(succeeded());
  expect([entry(), entry(arn)]).toEqual(before);
});

test('a node entry is only tagged', async () => {
  const { arn } = world.iam.addRole({ name: 'node' });
  world.cluster.createEntry({ principalArn: arn, type: 'EC2_LINUX' });
  const [before, resource] = [entry(arn), adopted()];
  expect(await resource.put({ PrincipalArn: arn, Type: 'EC2_LINUX' })).toMatchObject(succeeded());
  expect(Object.keys(entry(arn).tags)).toEqual(['eks-access.dev/v1/earlier/0', expect.stringMatching(/^eks-access.dev\/v1\/[\da-f]{12}\/0$/)]);
  await resource.delete();
  expect(entry(arn)).toEqual(before);
});

test('a large state is spread over tags', async () => {
  world.cluster.associate(PrincipalArn, arnOf('Edit'), { type: 'namespace', namespaces: Array.from({ length: 120 }, () => randomUUID()) });
  const [before, resource] = [entry(), adopted()];
  await resource.put(VIEWER);
  expect(entry().tags['eks-access.dev/v1/earlier/10']).toBeDefined();
  await resource.delete();
  expect(entry()).toEqual(before);
});

const tag = (tags: Record<string, string>) => () => Object.assign(world.cluster.entry(PrincipalArn).tags, tags);

test.each([
  [{ PrincipalArn: `${A}:role/handler` }, () => {}, /no access entry for .*leave out adopt/],
  [{ Type: 'EC2_LINUX' }, () => {}, /has the type STANDARD, not EC2_LINUX/],
  [{ KubernetesGroups: ['system:masters'] }, () => {}, /access entries reserve/],
  [{}, () => world.cluster.entry(PrincipalArn).groups.push('eks:managed'), /would not let it be put back.*'eks:managed'/],
  [{}, () => (world.cluster.mode = 'CONFIG_MAP'), /is CONFIG_MAP, which has no access entries/],
  [{}, tag({ 'eks-access.dev/v2/earlier/0': '' }), /format version 2/],
  [{}, tag({ 'eks-access.dev/v1/earlier/0': 'x' }), /are damaged/],
  [{}, tag(Object.fromEntries(Array.from({ length: 47 }, (_, index) => [`k${index}`, '']))), /EKS allows 50/],
])('it refuses and writes nothing (%#)', async (properties, prepare, reason) => {
  prepare();
  const resource = adopted();
  expect(await resource.put(declare(properties))).toMatchObject(failed(reason));
  expect(await resource.delete()).toMatchObject(succeeded());
  expect(world.endpoint.calls.filter(({ action }) => !/Describe|List/.test(action))).toEqual([]);
});

test.each([
  ['entry', () => world.cluster.deleteEntry(PrincipalArn)],
  ['cluster', () => world.eks.clusters.clear()],
])('a Delete succeeds when the %s has gone', async (_, remove) => {
  const resource = adopted();
  await resource.put(VIEWER);
  remove();
  expect(await resource.delete()).toMatchObject(succeeded());
});
