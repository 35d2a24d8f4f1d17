/** The order between a cluster's nodes and what runs on them. */
import { CfnResource, Stack } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { NodeSource } from './node-sources';
import { topStack } from '../private/logical-ids';

/** Whether the nodes wait for something in or around `construct`, directly or through other constructs. */
export function nodesWaitFor(source: NodeSource, construct: IConstruct): boolean {
  return waitsFor([source.construct, ...source.refersTo ?? []], construct);
}

/** Whether one of `waiters` waits for something in or around `construct`, directly or through other constructs. */
export function waitsFor(waiters: IConstruct[], construct: IConstruct): boolean {
  const around = new Set(construct.node.scopes);
  const seen = new Set<IConstruct>();
  const queue = waiters.flatMap(dependenciesOf);
  for (const needed of queue) {
    if (around.has(needed) || needed.node.scopes.includes(construct)) {
      return true;
    }
    if (!seen.has(needed)) {
      seen.add(needed);
      queue.push(...dependenciesOf(needed));
    }
  }
  return false;
}

/** Whether the nodes' stack must be deployed after that of `construct`, so that depending on it would make a cycle. */
export function nodesDeployLater(source: NodeSource, construct: IConstruct, cluster: IConstruct): boolean {
  return isDeployedAfter(source.construct, construct, cluster);
}

/** Whether the stack of `other` must be deployed after that of `construct`. */
export function isDeployedAfter(other: IConstruct, construct: IConstruct, cluster: IConstruct): boolean {
  const [theirs, ours] = [topStack(other), topStack(construct)];
  const reaches = (from: Stack): boolean => from === ours || from.dependencies.some(reaches);
  return theirs !== ours && (ours === topStack(cluster) || reaches(theirs));
}

/** A dependency of a construct holds for everything in it, so its scopes' dependencies count too. */
function dependenciesOf(construct: IConstruct): IConstruct[] {
  const parts = construct.node.findAll();
  const ofResources = parts.filter(CfnResource.isCfnResource).flatMap((resource) => resource.obtainDependencies());
  return [...[...construct.node.scopes, ...parts].flatMap((each) => each.node.dependencies), ...ofResources];
}

/** Has a resource wait for the others of its kind in its stack, so that no two are created or deleted at once. */
export function inTurn(resource: CfnResource, earlier: CfnResource[]): void {
  resource.node.addDependency(...earlier.filter((other) => topStack(other) === topStack(resource) && !waitsFor([other], resource)));
}
