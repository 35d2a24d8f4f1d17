import { Component, resolved } from './component';
import { NamedReference } from '../../../contract/component';
import { keyOf } from '../../kube';

export function referenceKey(kind: 'Component' | 'Blueprint', metadata: NamedReference): string {
  return `${kind} ${keyOf({ metadata })}`;
}

/** Finds the Components whose spec names a dependency or a Blueprint. */
export class References {
  private readonly referrers = new Map<string, Set<string>>();
  private readonly targets = new Map<string, string[]>();

  public to(target: string): string[] {
    return [...this.referrers.get(target) ?? []];
  }

  /** Replaces what a Component refers to. One that has gone refers to nothing. */
  public set(key: string, component: Component | undefined): void {
    for (const target of this.targets.get(key) ?? []) {
      const keys = this.referrers.get(target);
      if (keys?.delete(key) && keys.size === 0) {
        this.referrers.delete(target);
      }
    }
    this.targets.delete(key);
    if (component) {
      const targets = targetsOf(component);
      this.targets.set(key, targets);
      targets.forEach((target) => this.referrers.set(target, (this.referrers.get(target) ?? new Set<string>()).add(key)));
    }
  }
}

function targetsOf(component: Component): string[] {
  const { dependencies = [], sourceRef: { blueprint } } = component.spec;
  return [
    ...dependencies.map((dependency) => referenceKey('Component', resolved(component, dependency))),
    ...blueprint ? [referenceKey('Blueprint', resolved(component, blueprint))] : [],
  ];
}
