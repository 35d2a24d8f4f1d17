import { Slots } from '../../../../src/runtime/operator/controller/slots';

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

test("namespaces take turns, whatever one's backlog", async () => {
  const slots = new Slots(1);
  const order: string[] = [];
  await Promise.all(['a', 'a', 'a', 'a', 'b', 'c'].map((namespace) => slots.run(namespace, async () => order.push(namespace))));
  expect(order.join('')).toBe('aabcaa');
  expect(slots.depth).toBe(0);
});

test('stuck passes make room for other namespaces, but not for their own, and not without end', async () => {
  const slots = new Slots(2);
  const started: string[] = [];
  const hang = (namespace: string) => slots.run(namespace, () => new Promise(() => started.push(namespace)));
  void ['a', 'a', 'a', 'b'].map(hang);
  await jest.advanceTimersByTimeAsync(500);
  expect(started).toEqual(['a', 'a']);
  await jest.advanceTimersByTimeAsync(5000);
  expect(started).toEqual(['a', 'a', 'b']);
  void [...'cdefghijk'].map(hang);
  await jest.advanceTimersByTimeAsync(60_000);
  expect(started).toHaveLength(10);
});

test('namespaces that are all stuck leave room for one that has nothing running', async () => {
  const slots = new Slots(2);
  void [...'aabbccddee'].map((namespace) => slots.run(namespace, () => new Promise(() => undefined)));
  await jest.advanceTimersByTimeAsync(60_000);
  expect(await slots.run('f', async () => 'served')).toBe('served');
});

test('a failure frees its slot', async () => {
  const slots = new Slots(1);
  await expect(slots.run('a', () => Promise.reject(new Error('no')))).rejects.toThrow('no');
  expect(await slots.run('a', async () => 'next')).toBe('next');
});
