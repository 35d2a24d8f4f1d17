import { Aws, CfnResource, Stack, Token } from 'aws-cdk-lib';
import type { IRole } from 'aws-cdk-lib/aws-iam';
import { StableName, byPath } from './logical-ids';
import { literal, masked, referencedResource } from './tokens';
import { UNKNOWN, parsePrincipalArn, principalIdentity } from '../contract/arn';

/** A principal's ARN, and what synth can tell from it. */
export interface PrincipalSpelling {
  readonly arn: string;
  /** Undefined for an opaque token. */
  readonly identity?: StableName;
  /** The ARN as the rules take it, filled in for a role or user that this app creates. */
  readonly shape: string;
  /** The role or user, if this app creates it. */
  readonly resource?: CfnResource;
}

/** Stands for the cluster's account in a principal's key, however that account is written. */
export const OWN_ACCOUNT = 'own';

const KINDS: Record<string, 'role' | 'user' | undefined> = { 'AWS::IAM::Role': 'role', 'AWS::IAM::User': 'user' };

/** Identifies a principal by account, kind and lower-case name. `clusterAccount` counts as one account however it is written. */
export function identifyPrincipal(arn: string, clusterAccount: string): PrincipalSpelling {
  const named = (account: string, kind: string, name: string): StableName => {
    const own = account === clusterAccount || account === Aws.ACCOUNT_ID;
    return { key: principalIdentity(own ? OWN_ACCOUNT : account, kind, name), label: name.toLowerCase() || kind };
  };

  // `Role.fromRoleName(..., role.roleName)` puts the reference in the last part of the ARN.
  const resource = referencedResource(arn) ?? referencedResource(arn.slice(arn.lastIndexOf('/') + 1));
  const kind = KINDS[resource?.cfnResourceType ?? ''];
  if (resource && kind) {
    const { roleName, userName, path } = resource as { roleName?: string; userName?: string; path?: string };
    const name = literal(roleName ?? userName);
    const account = Stack.of(resource).account;
    const whole = referencedResource(arn) !== undefined;
    return {
      arn,
      resource: whole ? resource : undefined,
      identity: name === undefined ? byPath(resource) : named(account, kind, name),
      shape: masked(whole ? `arn:${Aws.PARTITION}:iam::${account}:${kind}${path ?? '/'}${name ?? UNKNOWN}` : arn),
    };
  }

  const shape = masked(arn);
  const parsed = parsePrincipalArn(shape);
  if ('problem' in parsed || parsed.name.includes(UNKNOWN)) {
    return { arn, shape };
  }
  const account = arn.split(':')[4];
  const hidden = Token.isUnresolved(account) && account !== Aws.ACCOUNT_ID && account !== clusterAccount;
  return { arn, shape, identity: hidden ? undefined : named(account, parsed.kind, parsed.name) };
}

/** Under `Role.customizeRoles`, a role that is yet to be precreated has an ARN with no name. Synth goes on, to write its report. */
export function identifyRole(role: IRole, clusterAccount: string): PrincipalSpelling {
  const arn = role.roleArn;
  return arn.endsWith(':role') ? { arn, shape: UNKNOWN, identity: byPath(role) } : identifyPrincipal(arn, clusterAccount);
}

/** Compares an ARN with a synthesizer's, in which the partition is a placeholder. */
export function sameRole(arn: string, synthesizerArn: string | undefined): boolean {
  const tail = (text: string): string => text.slice(text.indexOf(':iam::')).toLowerCase();
  return synthesizerArn !== undefined && arn.includes(':iam::') && tail(arn) === tail(synthesizerArn);
}
