import { isDeepStrictEqual } from 'node:util';
import { CONSTRUCT_IDS } from '../../contract/assembly';
import { inWords } from '../words';
import { Deployment } from './deployment';
import type { Hazard } from './hazards';
import { NodeChange, nodeChangeInWords } from './nodes';
import { MODES, modeChangeProblem } from '../../contract/modes';
import { HANDLER_ENVIRONMENT } from '../../contract/resources';
import { sortedSet } from '../model/access';
import { Declared } from '../read/declared';
import { CLUSTER_TYPES, StackResource } from '../read/resolve';
import { Json, NESTED_STACK } from '../read/template';

export function modeHazards(deployment: Deployment, nodes: NodeChange[]): Hazard[] {
  const { before: { mode: from }, after: { mode: to }, old, wanted } = deployment;
  if (!from || !to || from === to) {
    return mismatches(deployment);
  }
  const problem = modeChangeProblem(from, to);
  if (problem) {
    const kind = MODES.indexOf(to) < MODES.indexOf(from) ? 'mode-reversed' : 'mode-skipped';
    return [{ kind, message: `${problem[0].toUpperCase()}${problem.slice(1)}.` }];
  }
  const stack = wanted.cluster.created?.stack;
  const others = stack ? otherChanges(old, wanted, stack) : [];
  const message = `The step to ${to} cannot be rolled back, so a failure of any other change in ${stack} would leave that stack stuck. `
    + `It also changes ${inWords(others, 5)}. Deploy the mode by itself.`;
  const replacements = nodes.filter(({ outcome }) => outcome !== 'removed').map((change): Hazard => ({
    kind: 'nodes-replaced',
    message: `${nodeChangeInWords(change)} Do not let that happen in the step to ${to}, which cannot be rolled back.`,
  }));
  return [...others.length > 0 ? [{ kind: 'mode-not-alone' as const, message }] : [], ...replacements];
}

/** What the app writes by a mechanism that the live cluster does not have. */
function mismatches({ live, old: { cluster: old }, wanted: { cluster: wanted }, after: { mode } }: Deployment): Hazard[] {
  const rowsOf = ({ rows, accounts }: typeof old): string[] =>
    [...rows, ...accounts].map((each) => JSON.stringify({ ...each, constructs: undefined }));
  const deployedRows = new Set(rowsOf(old));
  let message: string | undefined;
  if (live && mode === 'CONFIG_MAP' && wanted.entries.some(({ madeFor }) => !madeFor)) {
    message = 'The app has access entries, and the cluster is in CONFIG_MAP mode, which refuses them. First take it to API_AND_CONFIG_MAP.';
  } else if (live && mode === 'API' && rowsOf(wanted).some((row) => !deployedRows.has(row))) {
    message = "The app writes aws-auth rows, and the cluster is in API mode, which ignores them. Declare the cluster's real mode.";
  }
  return message ? [{ kind: 'mode-mismatch', message }] : [];
}

function otherChanges(old: Declared, wanted: Declared, stack: string): string[] {
  const [olds, news] = [old, wanted].map(({ app, cluster }) => new Map(app.resources
    .filter(({ origin, scope }) => origin.stack === stack && scope.account === cluster.account && scope.region === cluster.region)
    .filter(({ Type }) => Type !== 'AWS::CDK::Metadata' && Type !== NESTED_STACK)
    .map((resource) => [resource.origin.resource, resource])));
  // What is only removed goes in the clean-up, where a failure rolls nothing back.
  return sortedSet([...news]
    .filter(([id]) => !isDeepStrictEqual(besidesTheStep(olds.get(id)), besidesTheStep(news.get(id))))
    .map(([, { Type, origin }]) => `${CLUSTER_TYPES.includes(Type) ? 'other properties of ' : ''}${origin.constructs[0]}`));
}

/** A resource's properties without the mode, and without the handler's use of adminRole, which the last step may end. */
function besidesTheStep(resource: StackResource | undefined): Json {
  if (!resource) {
    return undefined;
  }
  const isHandler = resource.logicalId.startsWith(CONSTRUCT_IDS.handler);
  const isCluster = CLUSTER_TYPES.includes(resource.Type);
  const text = JSON.stringify([resource.Type, resource.Properties ?? {}], (key, value) => {
    if (isCluster && /^accessConfig$/i.test(key)) {
      return value.BootstrapClusterCreatorAdminPermissions;
    }
    if (isHandler && key === 'Statement') {
      return value.filter(({ Action, Resource: target }: Json) => Action !== 'sts:AssumeRole' || !target);
    }
    return isHandler && key === HANDLER_ENVIRONMENT.adminRoleArn ? undefined : value;
  });
  // CloudFormation hands a template back with a question mark for each character beyond ASCII.
  return JSON.parse(text.replace(/[^ -~]/gu, '?'));
}
