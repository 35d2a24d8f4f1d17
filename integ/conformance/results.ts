import { parse } from 'yaml';

/** How many core tests each profile has in the pinned release. */
export const CORE_TESTS: Record<string, number> = { 'GATEWAY-HTTP': 37, 'GATEWAY-GRPC': 15, 'GATEWAY-TLS': 20, 'GATEWAY-TCP': 19, 'GATEWAY-UDP': 20 };

export interface Outcomes {
  readonly exitCode: number | null;
  /** PASS, FAIL or SKIP, by the test's name. */
  readonly tests: ReadonlyMap<string, string>;
}

interface Level {
  readonly result: string;
  readonly statistics: { Passed: number; Failed: number; Skipped: number };
}

interface Profile {
  readonly name: string;
  readonly core: Level;
  readonly extended?: Level;
}

export function summaryOf(outcomes: Outcomes, report: string | undefined): string {
  const count = (verdict: string): number => named(outcomes, verdict).length;
  const level = (each?: Level): string => each ? `${each.statistics.Passed} passed, ${each.statistics.Failed} failed` : 'none';
  return [
    `${count('PASS')} tests passed and ${count('FAIL')} failed; ${count('SKIP')} need features that the GatewayClass does not advertise.`,
    ...profilesOf(report).map(({ name, core, extended }) => `${name}: core ${level(core)}; extended ${level(extended)}.`),
  ].map((line) => `${line}\n`).join('');
}

/**
 * Why a run does not count as a pass. The report alone cannot say: the suite enters a parallel test as passed when it starts.
 * With no `requested` test, the whole suite ran.
 */
export function problemsOf(outcomes: Outcomes, requested: string[], report: string | undefined): string[] {
  const problems = named(outcomes, 'FAIL').map((name) => `${name} failed. Run it alone with 'npm run conformance -- ${name}'.`);
  if (outcomes.exitCode !== 0 && problems.length === 0) {
    problems.push(`The suite ended with ${outcomes.exitCode ?? 'a signal'} outside any test. See suite.log.`);
  }
  for (const name of requested.filter((each) => !['PASS', 'FAIL'].includes(outcomes.tests.get(each) ?? ''))) {
    problems.push(`${name} did not run: ${outcomes.tests.has(name) ? 'the GatewayClass lacks a feature that it needs' : 'there is no such test'}.`);
  }
  for (const [name, expected] of requested.length === 0 ? Object.entries(CORE_TESTS) : []) {
    const passed = profilesOf(report).find((profile) => profile.name === name)?.core.statistics.Passed ?? 0;
    if (passed !== expected) {
      problems.push(`${name} passed ${passed} of its ${expected} core tests.`);
    }
  }
  return problems;
}

function named({ tests }: Outcomes, verdict: string): string[] {
  return [...tests].filter(([, each]) => each === verdict).map(([name]) => name);
}

function profilesOf(report: string | undefined): Profile[] {
  return report === undefined ? [] : parse(report).profiles;
}
