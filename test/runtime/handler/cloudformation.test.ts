import { failed, succeeded } from './invoker';
import { A, World } from './world';
import { AwsError } from '../../../integ/bed/aws/service';

const TYPE = 'Custom::EksAccessAwsAuth';
const Rows = [{ Arn: `${A}:role/dev` }];

let world: World;
beforeEach(async () => {
  world = await new World().start('API_AND_CONFIG_MAP', ['eks:DescribeCluster']);
});
afterEach(() => world.stop());

test.each([
  ['Custom::Other', {}, /does not know the resource type Custom::Other/],
  [TYPE, { FormatVersion: '2' }, /FormatVersion '2'/],
  [TYPE, { Rows: 'none' }, /./],
])('%s with %j fails, and can be deleted', async (type, properties, reason) => {
  const resource = world.invoker.resource(type);
  expect(await resource.put(properties)).toMatchObject(failed(reason));
  expect(await resource.delete()).toMatchObject(succeeded());
});

test('a long reason keeps its beginning and its fix within the size limit', async () => {
  const answer = await world.invoker.resource(TYPE).put({ Accounts: ['😀"\n'.repeat(5000)] });
  expect(answer).toMatchObject(failed(/^'😀.* \.\.\. .*Give all 12 digits$/s));
});

test.each([
  ['the API server', { remainingMs: 1000 }, {}, () => (world.before = () => new Promise(() => {}))],
  ['EKS', {}, { ServiceTimeout: '1' }, () => (world.endpoint.beforeCall = () => new Promise(() => {}))],
])('it answers before its time is up when %s never does', async (_, placement, properties, hang) => {
  hang();
  expect(await world.invoker.resource(TYPE, placement).put({ Rows, ...properties })).toMatchObject(failed(/did not finish in 1 s/));
});

test('it repeats an answer that S3 refuses, and throws without the URL if none gets through', async () => {
  const statuses = [503, 200];
  world.endpoint.unsigned.set('/answer', () => ({ status: statuses.shift() ?? 403, body: '' }));
  const event = { RequestType: 'Delete', PhysicalResourceId: 'not-created', ResponseURL: `${world.endpoint.url}/answer?secret` };
  await world.invoker.invoke(event);
  expect(statuses).toEqual([]);
  await expect(world.invoker.invoke(event)).rejects.toThrow(/^The answer did not reach CloudFormation \(status 403\)\. If the [^?]*$/);
});

test('a Delete in a cluster that was replaced succeeds without permission, and says so; in its own cluster it fails', async () => {
  const placement = { remainingMs: 120_000 };
  const resource = world.invoker.resource(TYPE, placement);
  await resource.put({ Rows });
  placement.remainingMs = 2000;
  world.endpoint.beforeCall = () => {
    throw new AwsError('AccessDeniedException', 'not authorized', 403);
  };
  expect(await resource.delete()).toMatchObject(failed(/not authorized/));
  process.env.CLUSTER_NAME = 'next';
  expect(await resource.delete()).toMatchObject(succeeded(/no longer serves the cluster 'prod'/));
});

test("only a reason that is not a Create's names the log group, which the rollback of a Create may delete", async () => {
  const resource = world.invoker.resource(TYPE);
  expect((await world.invoker.resource(TYPE).put({ Rows: [null] })).Reason).toMatch(/^TypeError: .* at [^]*(?<!log group \/handler\))$/);
  await resource.put({ Rows });
  expect(await resource.put({ Accounts: ['1'] })).toMatchObject(failed(/\(log group \/handler\)$/));
});

test('another kind of event is refused', async () => {
  await expect(world.invoker.invoke({})).rejects.toThrow('neither');
});
