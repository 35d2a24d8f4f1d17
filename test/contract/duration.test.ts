import { durationMillis } from '../../src/contract/duration';

test.each([['0', 0], ['90s', 90_000], ['1h30m', 5_400_000], ['1.5h', 5_400_000], ['250ms', 250], ['1m5ms', 60_005], ['2000µs', 2]])(
  '%s is %d ms', (text, millis) => expect(durationMillis(text)).toBe(millis));

test.each(['', '10', '1d', '-5s', '5 s', '1H', 's', '1s\n'])('%j is no duration', (text) => expect(durationMillis(text)).toBeUndefined());
