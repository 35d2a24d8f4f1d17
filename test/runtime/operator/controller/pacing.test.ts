import { intervalsOf } from '../../../../src/runtime/operator/controller/component';
import { Pacing } from '../../../../src/runtime/operator/controller/pacing';

const intervals = (spec: object = {}) => intervalsOf({ sourceRef: {}, ...spec }, 3_600_000);
let now: number;
let pacing: Pacing;

beforeEach(() => {
  now = 0;
  pacing = new Pacing(() => now);
});

test('zero means the default, and nothing is shorter than a second', () => {
  expect(intervals({ requeueInterval: '0s' })).toEqual({ requeueMs: 600_000, retryMs: 60_000, timeoutMs: 600_000, reapplyMs: 3_600_000 });
  expect(intervals({ requeueInterval: '1ns' })).toMatchObject({ requeueMs: 1000, retryMs: 1000, timeoutMs: 1000 });
});

test('passes in between do not put off the resync one', () => {
  expect(pacing.begin(intervals())).toBe(true);
  now = 500_000;
  expect(pacing.begin(intervals())).toBe(false);
  const delay = pacing.afterSuccess(intervals());
  expect(delay).toBeLessThanOrEqual(130_000);
  now += delay;
  expect(pacing.begin(intervals())).toBe(true);
});

test('a short reapplyInterval sets the pace, jitter included', () => {
  pacing.begin(intervals());
  expect(pacing.afterSuccess(intervals({ reapplyInterval: '2s' }))).toBeLessThanOrEqual(2100);
});

test('failures back off up to retryInterval', () => {
  const delays = Array.from({ length: 30 }, () => pacing.afterFailure(intervals({ retryInterval: '8s' })));
  expect(delays[0]).toBeLessThanOrEqual(250);
  expect(delays.at(-1)).toBeGreaterThanOrEqual(4000);
  expect(Math.max(...delays)).toBeLessThanOrEqual(8000);
});

test('a fight slows down, until the spec changes or things are calm', () => {
  const fight = (digest: string) => Array.from({ length: 25 }, () => {
    now += pacing.afterWake();
    pacing.end(digest, ['a']);
    return pacing.afterWake();
  });
  expect([...new Set(fight('a'))]).toEqual([250, 10_000]);
  expect(fight('b')[0]).toBe(250);
  now += 60_000;
  expect(fight('b')[0]).toBe(250);
});
