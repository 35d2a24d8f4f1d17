import { Component, permitted, resolved } from './component';
import { References, referenceKey } from './references';
import { isReady } from './status';
import { Artifact } from '../../../contract/component';
import { keyOf } from '../../kube';
import { failed, pending } from '../result';
import { sourceKey } from '../sources/sources';

/** The order among Components: dependencies are applied first and deleted last. */
export class Dependencies {
  public constructor(
    private readonly find: (key: string) => Component | undefined,
    private readonly references: References,
    private readonly crossNamespace: boolean,
  ) {}

  /** The keys of a Component's dependencies. A reference that is not allowed has no effect on anyone. */
  public of(component: Component): string[] {
    return (component.spec.dependencies ?? [])
      .map((dependency) => resolved(component, dependency))
      .filter(({ namespace }) => this.crossNamespace || namespace === component.metadata.namespace)
      .map((metadata) => keyOf({ metadata }));
  }

  /** Throws unless every dependency is ready, and at the same artifact where it has the same source. */
  public check(component: Component, artifact?: Artifact): void {
    component.spec.dependencies?.forEach((dependency) => permitted(component, 'Component', dependency, this.crossNamespace));
    const own = keyOf(component);
    const cycle = this.path(component, own);
    if (cycle) {
      throw failed('DependencyCycle', `The dependencies form a cycle: ${cycle.join(' -> ')}. Remove one of them.`);
    }
    for (const key of this.of(component)) {
      const dependency = this.find(key);
      if (!dependency || !isReady(dependency)) {
        throw pending('DependencyNotReady', `Waiting for Component ${key}, which ${dependency ? 'is not ready' : 'does not exist'}.`);
      }
      const { lastAppliedDigest, lastAppliedRevision } = dependency.status!;
      if (artifact && sourceKey(dependency) === sourceKey(component)
        && (lastAppliedDigest !== artifact.digest || lastAppliedRevision !== artifact.revision)) {
        throw pending('DependencyNotReady', `Waiting for Component ${key}, which has the same source, to reach revision ${artifact.revision}.`);
      }
    }
  }

  /** The Components that must go before this one. Those in a cycle with it do not count once they are being deleted too. */
  public holdingUp(component: Component): Component[] {
    const own = keyOf(component);
    return this.references.to(referenceKey('Component', component.metadata))
      .flatMap((key) => this.find(key) ?? [])
      .filter((other) => this.of(other).includes(own) && !(other.metadata.deletionTimestamp && this.path(component, keyOf(other))));
  }

  /** The shortest chain of one dependency or more that leads from a Component to a key. */
  private path(from: Component, to: string): string[] | undefined {
    const start = keyOf(from);
    const cameFrom = new Map<string, string | undefined>([[start, undefined]]);
    for (const key of cameFrom.keys()) {
      const component = key === start ? from : this.find(key);
      for (const next of component ? this.of(component) : []) {
        if (next === to) {
          const chain = [to];
          for (let step: string | undefined = key; step; step = cameFrom.get(step)) {
            chain.push(step);
          }
          return chain.reverse();
        }
        if (!cameFrom.has(next)) {
          cameFrom.set(next, key);
        }
      }
    }
    return undefined;
  }
}
