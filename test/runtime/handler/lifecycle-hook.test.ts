import { World } from './world';
import { AwsError } from '../../../integ/bed/aws/service';

let world: World;
beforeEach(async () => {
  world = await new World().start('API', ['eks:DescribeCluster', 'autoscaling:CompleteLifecycleAction'], { ADMIN_ROLE_ARN: 'unused in API mode' });
  world.autoScaling.addGroup('nodes').hooks.set('drain', undefined);
});
afterEach(() => world.stop());

test.each([
  ['has gone', () => world.eks.clusters.clear(), 'no cluster', 60],
  ['refuses the handler', () => (world.before = () => 401), 'does not know the handler', 60],
  ['never answers', () => (world.before = () => new Promise(() => {})), 'did not finish in 1 s', 0.6],
])('the hook is completed when the cluster %s', async (_, spoil, logged, timeoutSeconds) => {
  spoil();
  const action = world.autoScaling.terminate('nodes', 'i-1');
  await world.invoker.invoke({ drain: action.event.detail, timeoutSeconds }, 10_000);
  expect(action.result).toBe('CONTINUE');
  expect(world.log.join()).toContain(logged);
});

test('it outlasts throttling, and an event that comes twice does no harm', async () => {
  world.eks.clusters.clear();
  let throttled = 0;
  world.endpoint.beforeCall = ({ action }) => {
    if (action.startsWith('autoscaling:') && throttled++ === 0) {
      throw new AwsError('Throttling', 'Rate exceeded');
    }
  };
  const action = world.autoScaling.terminate('nodes', 'i-1');
  await world.invoker.invoke({ drain: action.event.detail });
  expect(action.result).toBe('CONTINUE');
  await world.invoker.invoke({ drain: action.event.detail });
  expect(world.log.at(-1)).toContain('no longer waiting');
});
