import { WorkQueue } from '../../../src/runtime/kube';

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

beforeEach(() => jest.useFakeTimers({ now: 0 }));
afterEach(() => jest.useRealTimers());

function start(reconcile, options = {}) {
  const stop = new AbortController();
  const runs = [];
  const queue = new WorkQueue({
    concurrency: 2,
    reconcile: (key) => {
      runs.push([key, Date.now()]);
      return reconcile(key, runs.length);
    },
    ...options,
  });
  return { queue, runs, stop, running: queue.run(stop.signal) };
}

test('keys are merged while they wait, run again if added while running, and keep to the concurrency', async () => {
  const { queue, runs } = start(() => sleep(100));
  ['a', 'b', 'c', 'c', 'a'].forEach((key) => queue.add(key));
  await jest.advanceTimersByTimeAsync(50);
  ['a', 'a'].forEach((key) => queue.add(key));
  expect(queue.depth).toBe(2);
  await jest.advanceTimersByTimeAsync(1000);
  expect(runs.map(([key, time]) => `${key}${Math.floor(time / 100)}`)).toEqual(['a0', 'b0', 'c1', 'a1']);
});

test('failures back off up to the limit, and a success resets them', async () => {
  const delays = [];
  const { queue } = start(async (_, count) => count === 6 ? { requeueAfterMs: 1 } : count < 8 && Promise.reject(new Error('no')), {
    maxDelayMs: 400,
    onError: (_key, _error, delay) => delays.push(delay),
  });
  queue.add('a');
  await jest.advanceTimersByTimeAsync(10_000);
  const ceilings = [100, 200, 400, 400, 400, 100];
  expect(delays.map((delay, index) => delay >= ceilings[index] / 2 && delay <= ceilings[index])).toEqual(Array(6).fill(true));
});

test('the earlier of two delays counts, a huge one does not fire at once, and forget cancels', async () => {
  const { queue, runs } = start(async () => undefined);
  [500, 200, 900].forEach((delay) => queue.addAfter('a', delay));
  queue.addAfter('far', 2 ** 40);
  queue.addAfter('gone', 100);
  queue.forget('gone');
  await jest.advanceTimersByTimeAsync(2000);
  expect(runs.map(([key, time]) => [key, Math.round(time / 100)])).toEqual([['a', 2]]);
});

test('on abort it finishes what has begun, starts nothing, and leaves no timer', async () => {
  const { queue, runs, stop, running } = start(() => sleep(100).then(() => ({ requeueAfterMs: 1000 })), { concurrency: 1 });
  ['a', 'b'].forEach((key) => queue.add(key));
  await jest.advanceTimersByTimeAsync(10);
  stop.abort();
  const ended = running.then(() => Date.now());
  await jest.advanceTimersByTimeAsync(200);
  expect([await ended >= 100, runs.length, jest.getTimerCount()]).toEqual([true, 1, 0]);
});
