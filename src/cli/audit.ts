import { Command } from 'commander';
import { CliError, EXIT } from './errors';
import { LiveOptions, addFilterOptions, addLiveOptions, asJson, formatOption, liveSource } from './options';
import { principalKey } from '../contract/arn';
import { Paint, painter } from './output/terminal';
import { Mode } from '../contract/modes';
import { apiModeObstacles } from '../review/checks/api-mode';
import { Finding, adminFindings, driftFindings, healthFindings, undeclaredBindings } from '../review/checks/audit';
import { sortedSet } from '../review/model/access';
import { withDeclared, withKnownRoles } from '../review/read/combine';
import { SubjectFilter, passes } from '../review/report';
import { unreadLines } from './output/answers';
import { allUnread } from '../review/rights/answers';
import { Authorizer } from '../review/rights/authorizer';
import { isCalled, outsideSubject } from '../review/rights/subjects';
import { count, inWords } from '../review/words';

/** What `audit --format json` prints. */
interface Audit {
  readonly cluster: string;
  readonly account: string;
  readonly region: string;
  readonly authenticationMode: Mode;
  readonly findings: Finding[];
  readonly apiMode: { readonly safe: boolean; readonly obstacles: string[] };
  readonly unread: string[];
  readonly notes: string[];
}

export function addAudit(program: Command): void {
  addFilterOptions(addLiveOptions(program.command('audit')))
    .description('Find drift, stale entries and useless rows in a live cluster, and say whether API mode is safe')
    .argument('[dir]', 'a cloud assembly to find drift from')
    .addOption(formatOption('text', 'json'))
    .option('--fail-on-unread', `exit ${EXIT.unknown} if there is no fault, and something could not be read`)
    .addHelpText('after', `
Examples:
  eks-access audit --cluster prod
  eks-access audit cdk.out --cluster prod --profile production`)
    .action(async (directory: string | undefined, options: LiveOptions & SubjectFilter & { format: string; failOnUnread?: boolean }) => {
      const result = await audit(directory, options);
      process.stdout.write(options.format === 'json' ? asJson(result) : auditText(result, painter(process.stdout)));
      const otherwise = options.failOnUnread && result.unread.length > 0 ? EXIT.unknown : EXIT.ok;
      process.exitCode = result.findings.some(({ severity }) => severity === 'fault') ? EXIT.findings : otherwise;
    });
}

async function audit(assembly: string | undefined, options: LiveOptions & SubjectFilter): Promise<Audit> {
  if (options.cluster === undefined) {
    throw new CliError('Give the cluster to audit, with --cluster NAME.');
  }
  const source = await liveSource(options.cluster, options);
  const wanted = assembly === undefined
    ? undefined
    : (await (await import('./sources/deployed')).readAgainstDeployed(assembly, await source.describe(), options)).wanted;
  const live = await source.read('paths');
  const declared = wanted && withKnownRoles(wanted.cluster, live);
  const authorizer = new Authorizer(declared ? withDeclared(live, declared) : live);
  const iam = await (await import('./sources/iam')).readIam(live, options);
  const obstacles = apiModeObstacles(live, iam);
  const elsewhere = sortedSet([...live.entries, ...live.rows.filter(({ unused }) => !unused)].map(({ arn }) => arn.split(':')[4]))
    .filter((account) => account !== live.account);
  const drift = declared ? driftFindings(live, declared, wanted.app.stacks.map(({ stack }) => stack.name)) : [];
  // The assembly's objects stand in for unread ones, and must not be reported as live.
  const rbac = live.hasLiveObjects ? [...declared ? undeclaredBindings(authorizer, declared) : [], ...adminFindings(authorizer)] : [];
  return {
    cluster: live.name,
    account: live.account,
    region: live.region,
    authenticationMode: live.mode,
    findings: filtered([...drift, ...healthFindings(live, iam), ...rbac], authorizer, options),
    unread: allUnread(authorizer),
    apiMode: { safe: obstacles.length === 0, obstacles },
    notes: [...live.notes, ...elsewhere.length > 0 ? [`IAM cannot tell from here whether the principals of ${inWords(elsewhere, 5)} still exist.`] : []],
  };
}

function filtered(findings: Finding[], authorizer: Authorizer, { principal: pattern, namespace }: SubjectFilter): Finding[] {
  const there = new Set(authorizer.subjects.filter((subject) => passes(authorizer, subject, { namespace })).flatMap(({ key, name }) => [key, name]));
  return findings.filter(({ principal = '', namespace: own }) =>
    (pattern === undefined || isCalled(outsideSubject(principal, authorizer.cluster), pattern))
    && (namespace === undefined || own === namespace || there.has(principal) || there.has(principalKey(principal))));
}

function auditText({ cluster, account, region, authenticationMode, findings, apiMode, unread, notes }: Audit, paint: Paint): string {
  const faults = findings.filter(({ severity }) => severity === 'fault');
  const verdict = apiMode.safe ? paint('API mode is safe: nobody depends on aws-auth.', 'green') : paint('API mode is not safe yet:', 'yellow');
  return [
    `${paint(`Cluster ${cluster}`, 'bold')} (mode ${authenticationMode}, ${account}, ${region})`,
    ...faults.map(({ kind, message }) => `  ${paint(`FAULT (${kind}):`, 'red')} ${paint(message)}`),
    ...findings.filter(({ severity }) => severity === 'note').map(({ kind, message }) => `  ${paint(`Note (${kind}): ${message}`, 'dim')}`),
    ...notes.map((note) => `  ${paint(`Note: ${note}`, 'dim')}`),
    ...unreadLines(unread, paint),
    '',
    ...authenticationMode === 'API' ? [] : [verdict, ...apiMode.obstacles.map((obstacle) => `  ${paint(obstacle)}`), ''],
    faults.length === 0 ? `No faults${unread.length > 0 ? ' in what could be read' : ''}.` : `${count(faults.length, 'fault')}.`,
    '',
  ].join('\n');
}
