import { Stack } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { MODES, isMode } from '../../contract/modes';
import { HANDLER_ROLE_PATH } from '../../contract/resources';
import { fail } from '../../private/diagnostics';
import { literal } from '../../private/tokens';
import type { AccessOptions } from '../cluster-props';
import { AccessMechanism, AuthenticationMode } from '../modes';

const ALLOWED: Record<AuthenticationMode, AccessMechanism[]> = {
  [AuthenticationMode.CONFIG_MAP]: [AccessMechanism.AWS_AUTH],
  [AuthenticationMode.API_AND_CONFIG_MAP]: [AccessMechanism.ACCESS_ENTRIES, AccessMechanism.AWS_AUTH, AccessMechanism.BOTH],
  [AuthenticationMode.API]: [AccessMechanism.ACCESS_ENTRIES],
};

/** The mechanism for a mode: the one that was asked for if the mode allows it, else the mode's default. */
export function chooseMechanism(cluster: IConstruct, mode: AuthenticationMode, options: AccessOptions, created: boolean): AccessMechanism {
  if (!isMode(mode)) {
    fail(cluster, `authenticationMode is '${mode}'. Give one of ${MODES.join(', ')}; it must be known at synth.`);
  }
  const { accessMechanism, adminRole } = options;
  if (accessMechanism !== undefined && !ALLOWED[mode].includes(accessMechanism)) {
    fail(cluster, `accessMechanism ${accessMechanism} does not work in authentication mode ${mode}. Use ${ALLOWED[mode].join(' or ')}.`);
  }
  if (mode === AuthenticationMode.CONFIG_MAP && !adminRole) {
    fail(cluster, missingAdminRole(Stack.of(cluster), created));
  }
  if (mode === AuthenticationMode.API_AND_CONFIG_MAP && adminRole && accessMechanism === undefined) {
    fail(cluster, 'API_AND_CONFIG_MAP with an adminRole needs an explicit accessMechanism, so that no step of a migration is skipped. '
      + 'Coming from CONFIG_MAP, deploy AWS_AUTH, then BOTH, then ACCESS_ENTRIES, each by itself.');
  }
  return accessMechanism ?? ALLOWED[mode][0];
}

function missingAdminRole(stack: Stack, created: boolean): string {
  const account = `arn:${literal(stack.partition) ?? 'aws'}:iam::${literal(stack.account) ?? 'ACCOUNT'}`;
  const trust = {
    Effect: 'Allow',
    Action: 'sts:AssumeRole',
    Principal: { AWS: `${account}:root` },
    Condition: { ArnLike: { 'aws:PrincipalArn': `${account}:role${HANDLER_ROLE_PATH}*` } },
  };
  return [
    'authentication mode CONFIG_MAP needs an adminRole: a role that is already a cluster admin, which the Lambda function assumes to edit aws-auth.',
    ...(created ? [
      "A new cluster's only admin is its creator, the stack's CloudFormation execution role, and the CDK's stock one trusts only CloudFormation.",
      'So deploy with an execution role of your own, and give that as adminRole.',
    ] : []),
    `Its trust policy needs this statement: ${JSON.stringify(trust)}.`,
    'Or use authentication mode API_AND_CONFIG_MAP with accessMechanism AWS_AUTH, which needs no set-up.',
  ].join(' ');
}
