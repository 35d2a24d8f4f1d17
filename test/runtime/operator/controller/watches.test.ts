import { PassThrough } from 'node:stream';
import { setImmediate as turn } from 'node:timers/promises';
import pino from 'pino';
import { ApiError } from '../../../../src/runtime/kube';
import { ObservedVersion, Watches } from '../../../../src/runtime/operator/controller/watches';

const object = (name: string, resourceVersion: string) => ({ metadata: { namespace: 't', name, resourceVersion } });
let streams: PassThrough[];
let woken: string[];
let watches: Watches;

/** Lists `a` at version 9 as of version 10. */
const client = {
  list: jest.fn(async (_, { transform }) => ({ items: [transform(object('a', '9'))], resourceVersion: '10' })),
  watch: async (_: unknown, { signal }: { signal: AbortSignal }) => {
    const stream = new PassThrough();
    signal.addEventListener('abort', () => stream.end());
    streams.push(stream);
    return stream;
  },
};

const seen = (name: string, resourceVersion?: string, more: object = {}): ObservedVersion =>
  ({ connection: { id: 'tenant', client: client as any }, apiVersion: 'v1', kind: 'ConfigMap', namespace: 't', name, resourceVersion, ...more });

async function follow(component: string, ...observed: ObservedVersion[]) {
  watches.follow(component, observed);
  await turn();
}

async function send(type: string, name: string, resourceVersion: string) {
  streams[0].write(`${JSON.stringify({ type, object: object(name, resourceVersion) })}\n`);
  await turn();
}

beforeEach(() => {
  [streams, woken] = [[], []];
  watches = new Watches({ maxWatches: 8, log: pino({ enabled: false }), onChange: (component) => woken.push(component) });
});
afterEach(() => watches.close());

test('one identity shares a watch, and another never does', async () => {
  await follow('t/one', seen('a', '9'));
  await follow('t/two', seen('b'));
  expect(streams).toHaveLength(1);
  await follow('u/three', seen('a', '9', { connection: { id: 'other', client } }));
  expect([streams.length, woken]).toEqual([2, []]);
});

test('our own write wakes nothing, even when the watch is behind it; a later one does', async () => {
  await follow('t/one', seen('a', '100'));
  await send('MODIFIED', 'a', '99');
  await send('MODIFIED', 'a', '100');
  expect([woken, watches.showsUnchanged(seen('a', '100'))]).toEqual([[], true]);
  await send('MODIFIED', 'a', '101');
  expect([woken, watches.showsUnchanged(seen('a', '100'))]).toEqual([['t/one'], false]);
});

test('what changed before the watch began is noticed', async () => {
  watches.follow('t/edited', [seen('a', '8')]);
  watches.follow('t/deleted', [seen('b', '7')]);
  await follow('t/created', seen('a'));
  expect(woken.sort()).toEqual(['t/created', 't/deleted', 't/edited']);
});

test('what changed during a pass is noticed at its end', async () => {
  await follow('t/one', seen('a', '9'));
  watches.mute('t/one');
  await send('DELETED', 'a', '11');
  expect(woken).toEqual([]);
  await follow('t/one', seen('a', '9'));
  expect(woken).toEqual(['t/one']);
});

test('an object that the watch cannot see wakes its Component once, not for ever', async () => {
  await follow('t/one', seen('a', '9'));
  for (let pass = 0; pass < 3; pass++) {
    await follow('t/one', seen('unlabelled', '5'));
  }
  expect(woken).toEqual(['t/one']);
});

test('a refused watch vouches for nothing, and is not asked for again at each pass', async () => {
  client.list.mockClear().mockRejectedValueOnce(new ApiError('forbidden', 403));
  await follow('t/one', seen('absent'));
  await follow('t/one', seen('absent'));
  expect([watches.showsUnchanged(seen('absent')), watches.counts(), client.list.mock.calls.length]).toEqual([false, { open: 0, refused: 1 }, 1]);
});

test('a refused watch is tried again by itself, and then tells what it missed', async () => {
  jest.useFakeTimers({ doNotFake: ['setImmediate', 'nextTick'] });
  client.list.mockRejectedValueOnce(new ApiError('forbidden', 403));
  await follow('t/one', seen('a', '8'));
  expect(woken).toEqual([]);
  await jest.advanceTimersByTimeAsync(2000);
  jest.useRealTimers();
  expect([woken, watches.counts()]).toEqual([['t/one'], { open: 1, refused: 0 }]);
});

test('a server that lists no usable versions does no harm', async () => {
  client.list.mockResolvedValueOnce({ items: [], resourceVersion: null });
  await follow('t/one', seen('a', '9'));
  await follow('t/one', seen('a', '9'));
  expect([woken, watches.showsUnchanged(seen('a', '9'))]).toEqual([[], false]);
});

test('one namespace gets a quarter of the watches', async () => {
  await follow('t/greedy', ...['A', 'B', 'C'].map((kind) => seen('b', undefined, { kind })));
  await follow('u/other', seen('b', undefined, { kind: 'D' }));
  expect(['A', 'B', 'C', 'D'].map((kind) => watches.covers(seen('b', undefined, { kind })))).toEqual([true, true, false, true]);
});
