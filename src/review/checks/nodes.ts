/** Says which running nodes a deployment replaces, and what a new version of Kubernetes does to them. */
import { Deployment } from './deployment';
import type { Hazard } from './hazards';
import { Nodegroup } from '../model/access';
import { originNames } from '../model/names';
import { Declared } from '../read/declared';
import { fingerprint } from '../read/template';
import { inWords } from '../words';

/** What `diff --format json` prints of each group whose nodes go. */
export interface NodeChange {
  readonly nodes: string;
  readonly kind: Nodegroup['kind'];
  readonly outcome: 'replaced' | 'may be replaced' | 'removed';
  readonly drained: boolean;
  readonly reason: string;
}

/** A kubelet may be this many minor versions behind the API server, and never ahead. */
const MAX_SKEW = 3;

export function nodeChanges(deployment: Deployment): NodeChange[] {
  return pairs(deployment).flatMap(([old, wanted]): NodeChange[] => {
    const found = wanted ? replacement(deployment, old, wanted) : !old.retained && ['removed', 'the group leaves the app'] as const;
    return found ? [{ nodes: nameOf(wanted ?? old), kind: old.kind, outcome: found[0], drained: old.drains, reason: found[1] }] : [];
  });
}

export function nodeChangeInWords({ nodes, kind, outcome, drained, reason }: NodeChange): string {
  const verb = { 'replaced': 'will be replaced', 'may be replaced': 'may be replaced', 'removed': 'will be removed' }[outcome];
  return `The ${kind} nodes of ${nodes} ${verb}${drained ? '' : ', with no draining'}: ${reason}.`;
}

export function versionHazards(deployment: Deployment): Hazard[] {
  const { before: { version: from }, after: { version: to } } = deployment;
  const distance = minor(to) - minor(from);
  const hazards: Hazard[] = [];
  if (distance > 1) {
    hazards.push({ kind: 'version-skipped', message: `EKS refuses to go from ${from} to ${to}. Deploy each version in turn, 1.${minor(from) + 1} first.` });
  } else if (distance < 0) {
    const why = distance === -1 ? 'EKS goes back one version only within 7 days of the upgrade, and refuses it later' : 'EKS never goes back that far';
    hazards.push({ kind: 'version-reversed', message: `The version goes back from ${from} to ${to}. ${why}. Keep ${from}.` });
  }
  for (const [old, wanted] of pairs(deployment)) {
    const problem = wanted && (distance !== 0 || old.version !== wanted.version) && skewProblem(old, wanted, from, to);
    hazards.push(...problem ? [{ kind: 'node-version' as const, message: `The nodes of ${nameOf(wanted)} ${problem}` }] : []);
  }
  return hazards;
}

export function versionNotes(deployment: Deployment): string[] {
  const { before: { version: from }, after: { version: to } } = deployment;
  if (minor(to) - minor(from) !== 1) {
    return [];
  }
  const behind = pairs(deployment).flatMap(([, wanted]) =>
    (wanted && ['managed', 'self-managed'].includes(wanted.kind) && wanted.version !== to && !isPinned(wanted) ? [nameOf(wanted)] : []));
  return [
    `If something else in the stack fails, its rollback cannot take the cluster back to ${from}.`,
    ...behind.length > 0 ? [`The nodes of ${inWords(behind, 5)} stay at the version that they have.`] : [],
  ];
}

/** Updates that CloudFormation or EKS refuses. */
export function nodegroupHazards(deployment: Deployment): Hazard[] {
  return pairs(deployment).flatMap(([old, wanted]): Hazard[] => {
    const [replacing, rolling, others] = (['createOnly', 'madeFrom', 'settings'] as const).map((part) => (wanted ? changed(old[part], wanted[part]) : []));
    let problem: string | undefined;
    if (replacing.length > 0) {
      const keepsName = wanted!.isNamed && !replacing.some((name) => /^(Nodegroup|FargateProfile)Name$/.test(name));
      problem = keepsName ? `${inWords(replacing)} cannot change in place, and its name is taken. Give it a new name too` : undefined;
    } else if (rolling.length > 0 && others.length > 0) {
      problem = `EKS refuses a change of ${inWords(rolling, 3)} together with ${inWords(others, 3)}. Deploy one, and then the other`;
    }
    return problem ? [{ kind: 'nodegroup-refused', message: `The update of ${nameOf(wanted!)} would fail: ${problem}.` }] : [];
  });
}

function replacement(deployment: Deployment, old: Nodegroup, wanted: Nodegroup): [NodeChange['outcome'], string] | undefined {
  const properties = [...changed(old.createOnly, wanted.createOnly), ...wanted.rolls ? changed(old.madeFrom, wanted.madeFrom) : []];
  const byController = old.kind === 'Karpenter' || old.kind === 'Auto Mode';
  if (properties.length > 0) {
    return [byController ? 'may be replaced' : 'replaced', `${inWords(properties, 5)} ${properties.length === 1 ? 'changes' : 'change'}`];
  }
  if (byController && minor(deployment.after.version) > minor(deployment.before.version)) {
    return [old.kind === 'Auto Mode' ? 'replaced' : 'may be replaced', 'they follow the version of the cluster'];
  }
  if (!wanted.rolls || wanted.image === undefined) {
    return undefined;
  }
  const [oldTags, newTags] = [deployment.old, deployment.wanted].map((side) => fingerprint(Object.entries(stackOf(side, wanted)?.tags ?? {}).sort()));
  if (wanted.floats) {
    return ['may be replaced', `each deployment of ${wanted.stack} takes the latest image. Pin it, with cachedInContext`];
  }
  return oldTags === newTags ? undefined : ['may be replaced', `the tags of ${wanted.stack} change, and CloudFormation passes them to the launch template`];
}

function skewProblem(old: Nodegroup, wanted: Nodegroup, from: string | undefined, to: string | undefined): string | undefined {
  if (isPinned(wanted) && wanted.image === old.image && minor(to) > minor(from)) {
    return `keep the pinned image ${wanted.image} while the cluster goes to ${to}. Give them an image for ${to}, now or in the next deployment.`;
  }
  const skew = minor(to) - minor(wanted.version);
  if (skew < 0 || skew > MAX_SKEW) {
    return `would run ${wanted.version} on a cluster of ${to}. Nodes may be up to ${MAX_SKEW} versions behind, and never ahead.`;
  }
  return undefined;
}

function pairs({ old, wanted }: Deployment): [Nodegroup, Nodegroup | undefined][] {
  const successors = new Map(wanted.cluster.nodegroups.map((group) => [group.resource, group]));
  return old.cluster.nodegroups.map((group) => [group, successors.get(group.resource)]);
}

function stackOf({ app, cluster }: Declared, group: Nodegroup): { tags?: Record<string, string> } | undefined {
  const here = app.stacks.filter(({ account, region }) => account === cluster.account && region === cluster.region);
  return here.find(({ stack }) => stack.name === group.stack)?.stack;
}

function changed(old: Record<string, string> = {}, wanted: Record<string, string> = {}): string[] {
  return Object.keys({ ...old, ...wanted }).filter((name) => old[name] !== wanted[name]);
}

function isPinned({ image }: Nodegroup): boolean {
  return image?.startsWith('ami-') ?? false;
}

function nameOf(group: Nodegroup): string {
  return inWords(originNames([group]));
}

/** NaN if it is not known, so that no comparison holds. */
function minor(version: string | undefined): number {
  return Number(/^1\.(\d+)/.exec(version ?? '')?.[1]);
}
