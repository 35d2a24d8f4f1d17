import { createHash } from 'node:crypto';
import { Stack } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { literal, masked, referencedResource } from './tokens';

/** What a cluster or a principal is known by. Logical ids are made from this, so it must never change. */
export interface StableName {
  /** Equal for every way of writing the same thing in one app. */
  readonly key: string;
  /** The readable part of a logical id. */
  readonly label: string;
  /** Set if the name is generated, so that only a construct's path identifies it. */
  readonly construct?: IConstruct;
}

/** Identifies a cluster by its name, or else by the construct that creates it or, failing that, imports it. */
export function identifyCluster(name: string, fallback: IConstruct): StableName {
  const resource = referencedResource(name);
  const known = literal(name) ?? literal((resource as { name?: string } | undefined)?.name);
  return known === undefined ? byPath(resource ?? fallback) : { key: `name:${known}`, label: known };
}

/** A logical id in `stack` that depends on the given names alone. The last one's label is its readable part. */
export function logicalIdFor(prefix: string, stack: Stack, ...names: StableName[]): string {
  const parts = names.map(({ key, construct }) => (construct ? pathFrom(stack, construct) : key));
  const hash = createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 12).toUpperCase();
  const words = names[names.length - 1].label.split(/[^A-Za-z0-9]+/);
  return `${prefix}${words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join('').slice(0, 64)}${hash}`;
}

/** Names something whose physical name is generated. */
export function byPath(construct: IConstruct): StableName {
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
