import { Command, InvalidArgumentError } from 'commander';
import { CliError, EXIT } from './errors';
import { LiveOptions, addLiveOptions, asJson, formatOption, liveSource } from './options';
import { allChanges, diffMarkdown, diffText, risesToAdmin } from './output/diff';
import { painter } from './output/terminal';
import { driftFindings } from '../review/checks/audit';
import { ClusterDiff, deploymentsBetween, describeDeployment } from '../review/diff';
import { readAssembly } from './sources/assembly';
import { Deployment, predict } from '../review/checks/deployment';
import { HAZARD_KINDS } from '../review/checks/hazards';
import { ClusterAccess } from '../review/model/access';
import { withDeclared, withKnownRoles } from '../review/read/combine';
import { withoutStacks } from '../review/read/without-stacks';
import { count } from '../review/words';

interface DiffOptions extends LiveOptions {
  readonly format: string;
  readonly allow?: string[];
  readonly failOnNewAdmin?: boolean;
}

const FORMATS: Record<string, (clusters: ClusterDiff[]) => string> = {
  text: (clusters) => diffText(clusters, painter(process.stdout)),
  markdown: diffMarkdown,
  json: (clusters) => asJson({ clusters }),
};

export function addDiff(program: Command): void {
  addLiveOptions(program.command('diff'))
    .description('Say who gains and loses what in a deployment, and exit 1 if it is hazardous')
    .usage('[options] <old> <new>\n       eks-access diff [options] <new> --cluster <name>')
    .argument('<dirs...>', 'the cloud assemblies before and after the change; with --cluster, only the one after')
    .addOption(formatOption(...Object.keys(FORMATS)))
    .option('--allow <hazards>', 'kinds of hazard, separated by commas, that are shown but do not fail', hazardKinds)
    .option('--fail-on-new-admin', 'also exit 1 if someone becomes a cluster admin, or gains a path to that')
    .addHelpText('after', `
Hazards:
  ${HAZARD_KINDS.join(', ').replace(/(.{60,}?,) /g, '$1\n  ')}

Examples:
  eks-access diff main.out cdk.out
  eks-access diff main.out cdk.out --format markdown > comment.md
  eks-access diff cdk.out --cluster prod`)
    .action(async (directories: string[], options: DiffOptions) => {
      if (directories.length !== (options.cluster === undefined ? 2 : 1) || (options.awsAuth !== undefined && options.cluster === undefined)) {
        throw new CliError('Give two cloud assemblies, the old and the new, or the new one and --cluster NAME. --aws-auth goes with --cluster.');
      }
      const deployments = options.cluster === undefined
        ? deploymentsBetween(readAssembly(directories[0]), readAssembly(directories[1]))
        : [await againstLive(directories[0], options)];
      const clusters = deployments.map((deployment) => describeDeployment(deployment, options.allow ?? []));
      process.stdout.write(FORMATS[options.format](clusters));
      const isHazardous = clusters.some(({ hazards }) => hazards.some(({ allowed }) => !allowed));
      const hasNewAdmin = options.failOnNewAdmin && clusters.flatMap(allChanges).some(risesToAdmin);
      process.exitCode = isHazardous || hasNewAdmin ? EXIT.findings : EXIT.ok;
    });
}

function hazardKinds(value: string, earlier: string[] = []): string[] {
  const kinds = value.split(',').map((kind) => kind.trim());
  if (!kinds.every((kind) => (HAZARD_KINDS as readonly string[]).includes(kind))) {
    throw new InvalidArgumentError(`The kinds are ${HAZARD_KINDS.join(', ')}.`);
  }
  return [...earlier, ...kinds];
}

async function againstLive(directory: string, options: DiffOptions): Promise<Deployment> {
  const source = await liveSource(options.cluster!, options);
  const declared = await (await import('./sources/deployed')).readAgainstDeployed(directory, await source.describe(), options);
  const live = await source.read('paths');
  const [deployed, wanted] = [declared.deployed, declared.wanted].map(({ app, cluster }) => ({ app, cluster: withKnownRoles(cluster, live) }));
  const now = withDeclared(live, deployed.cluster);
  let unmanaged: ClusterAccess;
  try {
    unmanaged = withoutStacks(now, deployed.cluster, deployed.app.stacks.map(({ stack }) => stack.name));
  } catch (cause) {
    throw new CliError(`${(cause as Error).message}.`, EXIT.failure, { cause });
  }
  const named = { ...now, entries: [...now.entries, ...wanted.cluster.entries], rows: [...now.rows, ...wanted.cluster.rows] };
  const drift = driftFindings(live, deployed.cluster, []).filter(({ kind, severity }) => kind === 'drift' && severity === 'fault');
  const notes = [
    // Whoever gives --aws-auth knows that the API server is not asked.
    ...options.awsAuth === undefined && !live.hasLiveObjects ? live.unread.map(({ what }) => `Not read: ${what}.`) : [],
    ...drift.length > 0 ? [`The cluster differs from its deployed stacks in ${count(drift.length, 'place')}, which "eks-access audit" lists.`] : [],
  ];
  const iam = await (await import('./sources/iam')).readIamOrWarn(named, options);
  return predict(deployed, wanted, { now, unmanaged, iam, notes });
}
