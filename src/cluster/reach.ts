/** EKS finds a cluster by its name alone, in the account and region of whoever calls. Anywhere else, that name is another cluster's. */
import { Aws, CfnRule, Fn, Stack, Token } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import type { ClusterEnvironment, ClusterState } from './state';
import { fail, warn } from '../private/diagnostics';
import { topStack } from '../private/logical-ids';

const PARTS = ['account', 'region'] as const;
const ACTUAL = { account: Aws.ACCOUNT_ID, region: Aws.REGION };

/** Whether synth can tell that a stack is not where the cluster is. */
export function isElsewhere(stack: Stack, env: ClusterEnvironment): boolean {
  return PARTS.some((part) => !Token.isUnresolved(stack[part]) && !Token.isUnresolved(env[part]) && stack[part] !== env[part]);
}

export function elsewhereProblem(stack: Stack, { name, env }: ClusterState): string {
  const shown = (where: ClusterEnvironment): string => PARTS.filter((part) => !Token.isUnresolved(where[part])).map((part) => where[part]).join('/');
  return `the stack ${stack.node.path} is in ${shown(stack)}, and the cluster ${name.label} is in ${shown(env)}. From there, that name means another `
    + "cluster. Declare this in a stack of the cluster's account and region; for a grant, use cluster.grantAccess().";
}

/** Refuses to put a resource for the cluster in a stack that is elsewhere. What synth cannot tell, CloudFormation checks. */
export function checkReach(user: IConstruct, state: ClusterState, stack: Stack = Stack.of(user)): void {
  const { env } = state;
  if (isElsewhere(stack, env)) {
    fail(user, elsewhereProblem(stack, state));
  }
  for (const part of PARTS) {
    if (Token.isUnresolved(stack[part]) && !Token.isUnresolved(env[part])) {
      requireEnvironment(stack, part, env[part]);
    } else if (Token.isUnresolved(env[part]) && !Token.isUnresolved(stack[part])) {
      warn(user, 'clusterEnvironmentUnknown', `This reaches the cluster named ${state.name.label} in the ${part} ${stack[part]}, and the cluster's `
        + `own stack has no ${part}, so the two may be different clusters. Give that stack an env.`);
    }
  }
}

/** Makes CloudFormation refuse the stack anywhere else, before it creates anything. */
export function requireEnvironment(stack: Stack, part: keyof ClusterEnvironment, value: string): void {
  const top = topStack(stack);
  const id = `EksAccessClusterIsIn${value.replace(/-/g, '')}`;
  if (!top.node.tryFindChild(id)) {
    const assertDescription = `This stack is for an EKS cluster in the ${part} ${value}. Deploy it there.`;
    new CfnRule(top, id, { assertions: [{ assert: Fn.conditionEquals(ACTUAL[part], value), assertDescription }] });
  }
}
