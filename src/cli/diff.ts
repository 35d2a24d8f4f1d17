import { Command, InvalidArgumentError } from 'commander';
import { changesBetween } from './checks/changes';
import { Deployment, pairClusters, predict } from './checks/deployment';
import { HAZARD_KINDS, hazardsOf } from './checks/hazards';
import { notesOn } from './checks/notes';
import { CliError, EXIT } from './errors';
import { clusterName } from './model/names';
import { LiveOptions, addLiveOptions, asJson, formatOption, liveSource } from './options';
import { ClusterDiff, diffMarkdown, diffText } from './output/diff';
import { painter } from './output/terminal';
import { readAssembly } from './sources/assembly';
import { declaredAccess } from './sources/declared';
import { ResolvedApp } from './sources/resolve';
import { StackSource } from './sources/template';

interface DiffOptions extends LiveOptions {
  readonly format: string;
  readonly allow?: string[];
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
      const deployments = options.cluster === undefined ? between(directories[0], directories[1]) : [await againstLive(directories[0], options)];
      const clusters = deployments.map((deployment) => describe(deployment, options.allow ?? []));
      process.stdout.write(FORMATS[options.format](clusters));
      process.exitCode = clusters.some(({ hazards }) => hazards.some(({ allowed }) => !allowed)) ? EXIT.findings : EXIT.ok;
    });
}

function hazardKinds(value: string, earlier: string[] = []): string[] {
  const kinds = value.split(',').map((kind) => kind.trim());
  if (!kinds.every((kind) => (HAZARD_KINDS as readonly string[]).includes(kind))) {
    throw new InvalidArgumentError(`The kinds are ${HAZARD_KINDS.join(', ')}.`);
  }
  return [...earlier, ...kinds];
}

function between(oldDirectory: string, newDirectory: string): Deployment[] {
  const [olds, news] = [readAssembly(oldDirectory), readAssembly(newDirectory)];
  const [oldApp, newApp] = [new ResolvedApp(withEnvironments(olds, news)), new ResolvedApp(withEnvironments(news, olds))];
  return pairClusters(declaredAccess(oldApp), declaredAccess(newApp))
    .map(([old, wanted]) => predict({ app: oldApp, cluster: old }, { app: newApp, cluster: wanted }));
}

/** A stack that is given an env, or loses it, stays where it is deployed. */
function withEnvironments(stacks: StackSource[], others: StackSource[]): StackSource[] {
  return stacks.map((stack) => {
    const [twin, another] = others.filter(({ name }) => name === stack.name);
    return twin && !another ? { ...stack, account: stack.account ?? twin.account, region: stack.region ?? twin.region } : stack;
  });
}

async function againstLive(directory: string, options: DiffOptions): Promise<Deployment> {
  const source = await liveSource(options.cluster!, options);
  const { deployed, wanted } = await (await import('./sources/deployed')).readAgainstDeployed(directory, await source.describe(), options);
  const now = await source.read();
  const beneath = (await import('./sources/beneath')).beneathStacks(now, deployed.cluster, deployed.app.stacks.map(({ stack }) => stack.name));
  const named = { ...now, entries: [...now.entries, ...wanted.cluster.entries], rows: [...now.rows, ...wanted.cluster.rows] };
  return predict(deployed, wanted, { now, beneath, directory: await (await import('./sources/iam')).readDirectoryOrWarn(named, options) });
}

function describe(deployment: Deployment, allowed: string[]): ClusterDiff {
  const { before, after } = deployment;
  return {
    name: clusterName(before),
    modeBefore: before.mode,
    modeAfter: after.mode,
    hazards: hazardsOf(deployment).map((hazard) => ({ ...hazard, allowed: allowed.includes(hazard.kind) })),
    changes: changesBetween(before, after),
    notes: notesOn(deployment),
  };
}
