import { count, inWords } from '../review/words';
import { Command } from 'commander';
import { apiModeObstacles } from '../review/checks/api-mode';
import { Finding, driftFindings, healthFindings } from '../review/checks/audit';
import { CliError, EXIT } from './errors';
import { sortedSet } from '../review/model/access';
import { LiveOptions, addLiveOptions, asJson, formatOption, liveSource } from './options';
import { Paint, painter } from './output/terminal';
import { Mode } from '../contract/modes';

/** What `audit --format json` prints. */
interface Audit {
  readonly cluster: string;
  readonly authenticationMode: Mode;
  readonly findings: Finding[];
  readonly apiMode: { readonly safe: boolean; readonly obstacles: string[] };
  readonly notes: string[];
}

export function addAudit(program: Command): void {
  addLiveOptions(program.command('audit'))
    .description('Find drift, stale entries and useless rows in a live cluster, and say whether API mode is safe')
    .argument('[dir]', 'a cloud assembly to find drift from')
    .addOption(formatOption('text', 'json'))
    .addHelpText('after', `
Examples:
  eks-access audit --cluster prod
  eks-access audit cdk.out --cluster prod --profile production`)
    .action(async (directory: string | undefined, options: LiveOptions & { format: string }) => {
      const result = await audit(directory, options);
      process.stdout.write(options.format === 'json' ? asJson(result) : auditText(result, painter(process.stdout)));
      process.exitCode = result.findings.some(({ severity }) => severity === 'fault') ? EXIT.findings : EXIT.ok;
    });
}

async function audit(assembly: string | undefined, options: LiveOptions): Promise<Audit> {
  if (options.cluster === undefined) {
    throw new CliError('Give the cluster to audit, with --cluster NAME.');
  }
  const source = await liveSource(options.cluster, options);
  const declared = assembly === undefined
    ? undefined
    : (await (await import('./sources/deployed')).readAgainstDeployed(assembly, await source.describe(), options)).wanted.cluster;
  const live = await source.read();
  const iam = await (await import('./sources/iam')).readIam(live, options);
  const obstacles = apiModeObstacles(live, iam);
  const elsewhere = sortedSet([...live.entries, ...live.rows.filter(({ unused }) => !unused)].map(({ arn }) => arn.split(':')[4]))
    .filter((account) => account !== live.account);
  return {
    cluster: live.name,
    authenticationMode: live.mode,
    findings: [...declared ? driftFindings(live, declared) : [], ...healthFindings(live, iam)],
    apiMode: { safe: obstacles.length === 0, obstacles },
    notes: [...live.notes, ...elsewhere.length > 0 ? [`IAM cannot tell from here whether the principals of ${inWords(elsewhere, 5)} still exist.`] : []],
  };
}

function auditText({ cluster, authenticationMode, findings, apiMode, notes }: Audit, paint: Paint): string {
  const faults = findings.filter(({ severity }) => severity === 'fault');
  const verdict = apiMode.safe ? paint('API mode is safe: nobody depends on aws-auth.', 'green') : paint('API mode is not safe yet:', 'yellow');
  return [
    `${paint(`Cluster ${cluster}`, 'bold')} (mode ${authenticationMode})`,
    ...faults.map(({ kind, message }) => `  ${paint(`FAULT (${kind}):`, 'red')} ${paint(message)}`),
    ...findings.filter(({ severity }) => severity === 'note').map(({ kind, message }) => `  ${paint(`Note (${kind}): ${message}`, 'dim')}`),
    ...notes.map((note) => `  ${paint(`Note: ${note}`, 'dim')}`),
    '',
    ...authenticationMode === 'API' ? [] : [verdict, ...apiMode.obstacles.map((obstacle) => `  ${paint(obstacle)}`), ''],
    faults.length === 0 ? 'No faults.' : `${count(faults.length, 'fault')}.`,
    '',
  ].join('\n');
}
