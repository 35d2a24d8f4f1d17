import { createHash } from 'node:crypto';
import { Aws, CfnResource, Stack, Token } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { UNKNOWN, parsePrincipalArn } from '../../contract/arn';
import { literal, masked, referencedResource } from '../../private/tokens';

/** What a cluster or a principal is known by. Logical ids are made from this, so it must never change. */
export interface Identity {
  /** Equal for every way of writing the same thing in one app. */
  readonly key: string;
  /** The readable part of a logical id. */
  readonly label: string;
  /** Set if the name is generated, so that only a construct's path identifies it. */
  readonly construct?: IConstruct;
}

/** A principal's ARN, and what synth can tell from it. */
export interface PrincipalSpelling {
  readonly arn: string;
  /** Undefined for an opaque token. */
  readonly identity?: Identity;
  /** The ARN as the rules take it, filled in for a role or user that this app creates. */
  readonly shape: string;
  /** The role or user, if this app creates it. */
  readonly resource?: CfnResource;
}

const KINDS: Record<string, 'role' | 'user' | undefined> = { 'AWS::IAM::Role': 'role', 'AWS::IAM::User': 'user' };

/** Identifies a cluster by its name, or else by the construct that creates it or, failing that, imports it. */
export function identifyCluster(name: string, fallback: IConstruct): Identity {
  const resource = referencedResource(name);
  const known = literal(name) ?? literal((resource as { name?: string } | undefined)?.name);
  return known === undefined ? byPath(resource ?? fallback) : { key: `name:${known}`, label: known };
}

/** Identifies a principal by account, kind and lower-case name. `clusterAccount` counts as one account however it is written. */
export function identifyPrincipal(arn: string, clusterAccount: string): PrincipalSpelling {
  const named = (account: string, kind: string, name: string): Identity => {
    const own = account === clusterAccount || account === Aws.ACCOUNT_ID;
    return { key: `${own ? 'own' : account}/${kind}/${name.toLowerCase()}`, label: name.toLowerCase() || kind };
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

/** A logical id in `stack` that depends on the given identities alone. The last one's label is its readable part. */
export function logicalIdFor(prefix: string, stack: Stack, ...identities: Identity[]): string {
  const parts = identities.map(({ key, construct }) => (construct ? pathFrom(stack, construct) : key));
  const hash = createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 12).toUpperCase();
  const words = identities[identities.length - 1].label.split(/[^A-Za-z0-9]+/);
  return `${prefix}${words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join('').slice(0, 64)}${hash}`;
}

function byPath(construct: IConstruct): Identity {
  const ids = idsBelowStack(construct).filter((id) => id !== 'Resource' && id !== 'Default');
  return { key: `path:${construct.node.path}`, label: ids.join(' '), construct };
}

/** Like the CDK's own ids, this ignores the ids of stacks and stages, which users rename without touching what is deployed. */
function pathFrom(stack: Stack, construct: IConstruct): string {
  const owner = topStack(construct);
  return `path:${owner === topStack(stack) ? '' : masked(owner.stackName)}/${idsBelowStack(construct).join('/')}`;
}

function idsBelowStack(construct: IConstruct): string[] {
  return construct.node.scopes.slice(topStack(construct).node.scopes.length).map((scope) => scope.node.id);
}

/** The stack that deploys a construct: its own, or the outermost around a nested one. */
export function topStack(construct: IConstruct): Stack {
  const stack = Stack.of(construct);
  return stack.nestedStackParent ? topStack(stack.nestedStackParent) : stack;
}
