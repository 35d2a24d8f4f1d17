import { isDeepStrictEqual } from 'node:util';
import { COMPONENT_TYPE, Component } from './component';
import { Pass } from './pass';
import { compareVersions } from './resource-version';
import { ComponentStatus } from '../../../contract/component';
import { ApplyEngine } from '../../apply';
import { Change, Informer, KubeClient, ObjectHeader, isConflict, isNotFound, keyOf, refOf } from '../../kube';
import { ReconcileError, stale } from '../result';

const MAX_CONFLICTS = 5;

/** Every Component, never older than the operator's own last write to it. */
export class ComponentStore {
  public readonly informer: Informer<Component>;
  /** Answers to our writes that the watch has not delivered yet. */
  private readonly written = new Map<string, Component>();

  public constructor(
    private readonly client: KubeClient,
    private readonly engine: ApplyEngine,
    onChange: (change: Change<Component>) => void,
    onError: (error: Error) => void,
  ) {
    this.informer = new Informer(client, {
      ...COMPONENT_TYPE,
      transform: slim,
      onError,
      onChange: (change) => {
        const key = keyOf(change.object);
        if (change.type === 'deleted' || !isNewer(this.written.get(key), change.object)) {
          this.written.delete(key);
        }
        onChange(change);
      },
    });
  }

  public get(key: string): Component | undefined {
    const [namespace, name] = key.split('/');
    return this.written.get(key) ?? this.informer.get(namespace, name);
  }

  public async addFinalizer(component: Component): Promise<Component> {
    return this.write(component, (current) => {
      if (current.metadata.deletionTimestamp) {
        throw stale(`Component ${keyOf(component)} is being deleted.`);
      }
      return this.engine.addFinalizer(this.client, current);
    }).then((saved) => withAnswer(component, saved));
  }

  public removeFinalizer(component: Component): Promise<Component> {
    return this.write(component, (current) => this.engine.removeFinalizer(this.client, current));
  }

  /** Updates the pass's Component. Writes nothing if the status is as it was. */
  public async saveStatus(pass: Pick<Pass, 'component' | 'signal'>, status: ComponentStatus): Promise<void> {
    const { component, signal } = pass;
    if (isDeepStrictEqual(JSON.parse(JSON.stringify(status)), component.status)) {
      return;
    }
    const saved = await this.write(component, (current) => {
      // The API server ignores the metadata, but takes whatever differs there away from its field manager. So it gets the newest.
      const { uid, resourceVersion } = current.metadata;
      const metadata = { ...(this.get(keyOf(current)) ?? current).metadata, uid, resourceVersion };
      return this.client.replace({ ...COMPONENT_TYPE, metadata, status }, { subresource: 'status', fieldManager: this.engine.fieldOwner, signal });
    });
    pass.component = withAnswer(component, saved);
  }

  /** An edit of the spec or the metadata meanwhile does not lose the write. Another writer's status is never overwritten. */
  private async write(component: Component, send: (current: Component) => Promise<ObjectHeader>): Promise<Component> {
    const outdated = (): ReconcileError => stale(`Component ${keyOf(component)} changed while it was being reconciled.`);
    let current = component;
    for (let attempt = 0; attempt < MAX_CONFLICTS; attempt++) {
      try {
        return this.remember(await send(current));
      } catch (error) {
        if (!isConflict(error) && !isNotFound(error)) {
          throw error;
        }
      }
      const live = await this.client.get<Component>(refOf(component));
      if (live?.metadata.uid !== component.metadata.uid) {
        throw outdated();
      }
      current = this.remember(live);
      if (!isDeepStrictEqual(live.status, component.status)) {
        throw outdated();
      }
    }
    throw outdated();
  }

  private remember(answer: ObjectHeader): Component {
    const component = slim(answer);
    const known = this.get(keyOf(component));
    if (known?.metadata.uid === component.metadata.uid && isNewer(component, known)) {
      this.written.set(keyOf(component), component);
    }
    return component;
  }
}

/** A pass keeps the spec and the generation that it began with, or its status would vouch for a spec that it never applied. */
function withAnswer(component: Component, { metadata: { resourceVersion, finalizers }, status }: Component): Component {
  return { ...component, metadata: { ...component.metadata, resourceVersion, finalizers }, status };
}

function isNewer(a: Component | undefined, b: Component): boolean {
  return compareVersions(a?.metadata.resourceVersion, b.metadata.resourceVersion) > 0;
}

function slim(object: ObjectHeader): Component {
  object.metadata.managedFields = undefined;
  return object as Component;
}
