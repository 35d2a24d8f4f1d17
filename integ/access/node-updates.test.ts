/** Nodes are replaced only when the user asks, and a replacement that does not join is rolled back. */
import { Duration, Tags } from 'aws-cdk-lib';
import { STAGES, Scenario, importCluster } from './scenario';
import { NodeImage, SelfManagedNodegroup } from '../../src';
import { ACCOUNT, REGION } from '../bed/aws/service';

const world = Scenario.forEachTest();
const PARAMETER = '/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id';
const group = () => [...world.bed.autoScaling.groups.values()][0];

beforeEach(() => void world.existingCluster('API'));

function deploy(props: object, { team = 'a', context = {}, groups = 1 } = {}) {
  return world.deploy(world.synth((stack) => {
    const main = stack('Main');
    Tags.of(main).add('team', team);
    const cluster = importCluster(main, STAGES.api);
    for (let index = 0; index < groups; index++) {
      new SelfManagedNodegroup(main, `Nodes${index}`, { cluster, ...props });
    }
  }, context));
}

test('with the image in the context, neither a new image nor a new tag of the stack replaces a node', async () => {
  const context = { [`ssm:account=${ACCOUNT}:parameterName=${PARAMETER}:region=${REGION}`]: world.bed.ec2.latestImage(PARAMETER) };
  const props = { image: NodeImage.amazonLinux2023({ cachedInContext: true }), inheritTags: false };
  await deploy(props, { context });
  world.bed.ec2.releaseImages();
  await deploy(props, { context, team: 'b' });
  expect(group()).toMatchObject({ terminated: [], tags: { team: 'b' } });
  await deploy({}, { team: 'b' });
  expect(group().terminated).toHaveLength(2);
});

test('a rolling update waits for each node, and stops at one that does not join', async () => {
  const props = { waitForJoin: { timeout: Duration.seconds(8) }, drain: {} };
  await deploy(props);
  await deploy({ ...props, labels: { edition: 'second' } });
  expect(group().instances.map(({ userData, problem }) => [userData.includes('second'), problem])).toEqual([[true, undefined], [true, undefined]]);

  world.bed.autoScaling.breaks = ({ userData }) => userData.includes('third');
  await expect(deploy({ ...props, labels: { edition: 'third' } })).rejects.toThrow(/UPDATE_ROLLBACK_COMPLETE[^]*Received 0 SUCCESS/);
  const all = [...group().instances, ...group().terminated];
  expect(all.filter(({ userData }) => userData.includes('third'))).toHaveLength(1);
  expect(group().instances.map(({ problem }) => problem)).toEqual([undefined, undefined]);
});

test("forty draining groups fit the function's role", async () => {
  await deploy({ drain: {}, minSize: 0 }, { groups: 40 });
  expect(world.bed.autoScaling.groups.size).toBe(40);
});

test('a group with no room for a node can be updated', async () => {
  await deploy({ maxSize: 0 });
  await deploy({ maxSize: 0, labels: { a: 'b' } });
  expect(group().instances).toEqual([]);
});
