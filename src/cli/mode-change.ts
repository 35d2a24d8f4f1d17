import { setTimeout as sleep } from 'node:timers/promises';
import { DescribeUpdateCommand, UpdateClusterConfigCommand } from '@aws-sdk/client-eks';
import { callAws } from './aws';
import { CliError, EXIT } from './errors';
import { say } from './output/terminal';
import { readIamOrWarn } from './sources/iam';
import { DescribedCluster, LiveSource, STACK_TAG } from './sources/live';
import type { ModeOptions } from './update-authentication-mode';
import { MANAGED_CLUSTER_TAG } from '../contract/assembly';
import { MODES, Mode, modeChangeProblem } from '../contract/modes';
import { apiModeObstacles, demotedByEks } from '../review/checks/api-mode';
import { ClusterAccess } from '../review/model/access';

const MAX_PAUSE_MS = 10_000;

const EFFECTS: Partial<Record<Mode, string>> = {
  API_AND_CONFIG_MAP: "EKS makes access entries for the cluster's creator, managed nodegroups and Fargate profiles. aws-auth keeps working.",
  API: 'EKS stops reading aws-auth.',
};

export async function changeMode(name: string, target: Mode, options: ModeOptions): Promise<void> {
  const print = (line: string): void => void process.stdout.write(`${line}\n`);
  const source = new LiveSource(name, options);
  const cluster = await source.describe();
  if (cluster.mode === target) {
    return print(`${name} is already in ${target} mode. There is nothing to do.`);
  }
  const steps = MODES.slice(MODES.indexOf(cluster.mode) + 1, MODES.indexOf(target) + 1);
  if (steps.length === 0) {
    throw new CliError(`For ${name}, ${modeChangeProblem(cluster.mode, target)}.`, EXIT.findings);
  }
  checkOwner(cluster, steps[0]);
  print(`Plan for ${name} in ${cluster.account}/${cluster.region}. No step can be undone.`);
  steps.forEach((mode, index) => print(`  ${index + 1}. ${steps[index - 1] ?? cluster.mode} -> ${mode}: ${EFFECTS[mode]}`));
  if (target === 'API') {
    await checkApiIsSafe(source, options);
  } else {
    (await losses(source, demotedByEks)).forEach((loss) => say(`warning: ${loss}`));
  }
  if (!options.approve) {
    return say('Nothing was changed. Add --approve to carry out this plan.');
  }

  for (const mode of steps) {
    const [now, waited] = await settled(source, options);
    if (MODES.indexOf(now.mode) < MODES.indexOf(mode)) {
      // Time has passed, and only now can the entries that EKS made be seen.
      if (mode === 'API' && (waited || steps.length > 1) && !options.force) {
        await checkApiIsSafe(source, options);
      }
      await step(source, mode, options);
    }
    print(`${name} is now in ${mode} mode.`);
  }
}

function checkOwner({ name, tags }: DescribedCluster, next: Mode): void {
  const stack = tags[STACK_TAG];
  if (stack && tags[MANAGED_CLUSTER_TAG]) {
    throw new CliError(`${name} belongs to the stack ${stack}, which cdk-eks-access synthesized. Change that stack instead: set authenticationMode to `
      + `${next}${next === 'API' ? '' : ' and accessMechanism to AWS_AUTH'}, check it with "eks-access diff", and deploy that by itself. `
      + `If the cluster has outlived that stack, remove its tag ${MANAGED_CLUSTER_TAG}.`, EXIT.findings);
  }
  if (stack) {
    say(`warning: ${name} belongs to the stack ${stack}, which will drift from it. Set the same mode in whatever writes that stack's template.`);
  }
}

/** Who would lose what, or else why that cannot be told. */
async function losses(source: LiveSource, find: (live: ClusterAccess) => string[] | Promise<string[]>): Promise<string[]> {
  return source.read().then(find, (error) => {
    if (!(error instanceof CliError)) {
      throw error;
    }
    return [`Nobody can tell who would lose access. ${error.message}`];
  });
}

async function checkApiIsSafe(source: LiveSource, options: ModeOptions): Promise<void> {
  const obstacles = await losses(source, async (live) => apiModeObstacles(live, await readIamOrWarn(live, options)));
  if (obstacles.length > 0 && !options.force) {
    throw new CliError([`API mode is not safe yet, so ${source.name} stays in ${(await source.describe()).mode} mode:`,
      ...obstacles.map((obstacle) => `  ${obstacle}`),
      'In API_AND_CONFIG_MAP mode, deploy the plan of "eks-access migrate". To go on regardless, add --force.'].join('\n'), EXIT.findings);
  }
  obstacles.forEach((obstacle) => say(`warning: ${obstacle}`));
}

/** EKS takes one update at a time. */
async function settled(source: LiveSource, options: ModeOptions): Promise<[cluster: DescribedCluster, waited: boolean]> {
  let polls = 0;
  const cluster = await poll(`Waiting for ${source.name} to be ACTIVE`, options, async () => {
    polls++;
    const now = await source.describe();
    if (['DELETING', 'FAILED'].includes(now.status)) {
      throw new CliError(`${source.name} is ${now.status}, so its mode cannot change.`, EXIT.failure);
    }
    return now.status === 'ACTIVE' ? now : undefined;
  });
  return [cluster, polls > 1];
}

async function step({ eks, name }: LiveSource, authenticationMode: Mode, options: ModeOptions): Promise<void> {
  const { update } = await callAws(`take ${name} to ${authenticationMode}`, () =>
    eks.send(new UpdateClusterConfigCommand({ name, accessConfig: { authenticationMode } })));
  const what = `Taking ${name} to ${authenticationMode} (update ${update!.id})`;
  say(what);
  await poll(what, options, async () => {
    const { status, errors = [] } = (await callAws(`follow the update ${update!.id}`, () =>
      eks.send(new DescribeUpdateCommand({ name, updateId: update!.id })))).update!;
    if (status === 'Failed' || status === 'Cancelled') {
      const why = errors.map(({ errorCode, errorMessage }) => errorMessage ?? errorCode).join('; ') || 'EKS gives no reason';
      throw new CliError(`The step to ${authenticationMode} is ${status}: ${why}`, EXIT.failure);
    }
    return status === 'Successful' || undefined;
  });
}

async function poll<T>(what: string, { timeout }: ModeOptions, check: () => Promise<T | undefined>): Promise<T> {
  const started = Date.now();
  for (let pauseMs = 250; ; pauseMs = Math.min(pauseMs * 2, MAX_PAUSE_MS)) {
    const result = await check();
    if (result !== undefined) {
      return result;
    }
    const elapsedMs = Date.now() - started;
    if (elapsedMs > timeout * 60_000) {
      throw new CliError(`${what} took more than ${timeout} minutes. EKS carries on. Run this command again to go on from there.`, EXIT.failure);
    }
    if (elapsedMs > 1000) {
      say(`${what}: ${Math.round(elapsedMs / 1000)} s`);
    }
    await sleep(pauseMs);
  }
}
