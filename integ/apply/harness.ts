import { ApplyEngine, ApplyInput, DeleteInput, EngineOptions, InventoryItem, PassResult } from '../../src/runtime/apply';
import { KubeClient } from '../../src/runtime/kube';
import { eventually } from '../bed/eventually';

export type Manifest = Record<string, any>;

/** An owner that keeps its inventory as a controller would. */
export class TestOwner {
  public inventory: InventoryItem[] = [];
  public readonly engine: ApplyEngine;

  constructor(public client: KubeClient, public readonly namespace: string, public readonly name: string, options: Partial<EngineOptions> = {}) {
    this.engine = new ApplyEngine({ name: 'test-engine', ...options });
  }

  public get names(): string[] {
    return this.inventory.map(({ name }) => name).sort();
  }

  public async apply(objects: unknown[], more: Partial<ApplyInput> = {}): Promise<PassResult> {
    return this.keep(await this.engine.apply({
      ...this.input(),
      namespace: this.namespace,
      objects,
      saveInventory: async (inventory) => { this.inventory = inventory; },
      ...more,
    }));
  }

  public async delete(more: Partial<DeleteInput> = {}): Promise<PassResult> {
    return this.keep(await this.engine.delete({ ...this.input(), ...more }));
  }

  /** Repeats passes until one is done: applying passes if `objects` is given, and otherwise deleting ones. */
  public settle(objects?: unknown[], more: Partial<ApplyInput> = {}): Promise<PassResult> {
    return eventually(async () => {
      const result = await (objects ? this.apply(objects, more) : this.delete(more));
      if (!result.done) {
        throw result.error ?? new Error(JSON.stringify(result.waiting));
      }
      return result;
    });
  }

  private input(): Pick<ApplyInput, 'client' | 'owner' | 'inventory'> {
    return { client: this.client, owner: `Component ${this.namespace}/${this.name}`, inventory: this.inventory };
  }

  private keep(result: PassResult): PassResult {
    this.inventory = result.inventory;
    return result;
  }
}

/** `directives` become annotations of the engine. */
export function manifest(apiVersion: string, kind: string, name: string, rest: Manifest = {}, directives: Manifest = {}): Manifest {
  const annotations = Object.fromEntries(Object.entries(directives).map(([key, value]) => [`eks-access.dev/${key}`, String(value)]));
  return { apiVersion, kind, ...rest, metadata: { name, annotations, ...rest.metadata } };
}

export function configMap(name: string, data: Manifest = { key: 'value' }, directives: Manifest = {}): Manifest {
  return manifest('v1', 'ConfigMap', name, { data }, directives);
}

export function job(name: string, image: string, spec: Manifest = {}, directives: Manifest = {}): Manifest {
  const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image }] } };
  return manifest('batch/v1', 'Job', name, { spec: { ...spec, template } }, directives);
}

export function deployment(name: string, container: Manifest = {}, directives: Manifest = {}): Manifest {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'main', image: 'example.test/app:1', ...container }] } };
  return manifest('apps/v1', 'Deployment', name, { spec: { replicas: 1, selector: { matchLabels: labels }, template } }, directives);
}

/** Defines the kind Widget. The last version is the stored one. */
export function widgetCrd(group: string, served: Record<string, boolean> = { v1: true }): Manifest {
  const schema = { openAPIV3Schema: { 'type': 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = Object.entries(served).map(([name, on], index, all) => ({ name, served: on, storage: index === all.length - 1, schema }));
  const spec = { group, scope: 'Namespaced', names: { kind: 'Widget', plural: 'widgets' }, versions };
  return manifest('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `widgets.${group}`, { spec });
}
