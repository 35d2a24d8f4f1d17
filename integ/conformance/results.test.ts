import { problemsOf } from './results';

const outcomes = (exitCode, tests) => ({ exitCode, tests: new Map(Object.entries(tests)) });
const profile = (name, Passed) => ({ name, core: { statistics: { Passed } } });
const STREAMS = [profile('GATEWAY-TLS', 20), profile('GATEWAY-TCP', 19), profile('GATEWAY-UDP', 20)];
const report = (http, grpc) => JSON.stringify({ profiles: [profile('GATEWAY-HTTP', http), profile('GATEWAY-GRPC', grpc), ...STREAMS] });

test('a whole run passes with every core test, and a single test without a report', () => {
  expect(problemsOf(outcomes(0, { One: 'PASS', Mesh: 'SKIP' }), [], report(37, 15))).toEqual([]);
  expect(problemsOf(outcomes(0, { One: 'PASS' }), ['One'], undefined)).toEqual([]);
});

test.each([
  ['a failure that the report does not show', outcomes(1, { One: 'FAIL' }), [], report(37, 15), 'One failed'],
  ['a failed set-up', outcomes(1, {}), [], undefined, 'ended with 1 outside any test'],
  ['a core test that did not run', outcomes(0, {}), [], report(37, 14), 'GATEWAY-GRPC passed 14 of its 15'],
  ['a missing report', outcomes(0, {}), [], undefined, 'GATEWAY-HTTP passed 0 of its 37'],
  ['a misspelt test', outcomes(0, {}), ['Onne'], undefined, 'there is no such test'],
  ['a named test that was skipped', outcomes(0, { One: 'SKIP' }), ['One'], undefined, 'lacks a feature'],
])('%s is no pass', (_, given, requested, text, problem) => {
  expect(problemsOf(given, requested, text)[0]).toContain(problem);
});
