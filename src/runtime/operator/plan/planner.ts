import { ComponentStatus, Operation } from '../../../contract/component';
import { ANNOTATIONS, PlannedChange } from '../../apply';
import { KubeClient, KubeObject, ObjectRef, isConflict, isForbidden, refOf } from '../../kube';
import { Logger } from '../../program';
import { Access } from '../controller/access';
import { Component, intervalsOf } from '../controller/component';
import { applyInput, engineFor } from '../controller/engine-input';
import { readInputs } from '../controller/inputs';
import { Pass } from '../controller/pass';
import { Turn } from '../controller/turn';
import { Renderer } from '../generate';
import { maskedError } from '../generate/mask';
import { crdChanges } from '../helm/crds';
import { hooksOf } from '../helm/hooks';
import { HelmReleases } from '../helm/takeover';
import { Connections } from '../identity/connections';
import { serviceAccountOf } from '../identity/identity';
import { Generator } from '../release/generator';
import { historyOf } from '../release/history';
import { KeptRender } from '../release/kept-render';
import { RenderStore } from '../release/render-store';
import { Revisions, RevisionsParts } from '../release/revisions';
import { Settings } from '../settings';
import { Shares } from '../shares';
import { Blueprints, blueprintOffer } from '../sources/blueprints';
import { Sources } from '../sources/sources';

export interface Plan {
  readonly component: string;
  /** Absent: whoever runs the plan. */
  readonly identity?: string;
  readonly revision: number;
  /** Absent if there would be no new revision. */
  readonly operation?: Operation;
  readonly changes: PlannedChange[];
  readonly hooks: { readonly event: string; readonly ref: ObjectRef }[];
  /** What must be masked in the changes. */
  readonly secrets: string[];
  /** Whether the live objects may hold values from Secrets that `secrets` lacks. */
  readonly hasUnknownSecrets: boolean;
}

export interface PlannerParts {
  readonly client: KubeClient;
  readonly renderer: Renderer;
  readonly settings: Settings;
  readonly renderNamespace: string;
  readonly log: Logger;
}

/** Works out what the operator would do with a Component, with the operator's own code, by reads and dry runs alone. */
export class Planner {
  private readonly signal = new AbortController().signal;

  /** @param blueprints they stand in for those of the same names in the cluster */
  public constructor(private readonly parts: PlannerParts, private readonly blueprints: readonly KubeObject[]) {}

  public async plan(manifest: KubeObject): Promise<Plan> {
    const { client, renderer, settings, renderNamespace, log } = this.parts;
    const pass = await this.passFor(manifest);
    const { spec } = pass.component;
    // Where the operator's flags are unknown, the status shows which account it takes by default.
    const lastAccount = serviceAccountOf(pass.status.identity ?? '')?.name;
    const identities = { ...settings.identities, defaultServiceAccount: settings.identities.defaultServiceAccount ?? lastAccount };
    const access = new Access(new Connections(client), identities, settings.kubeconfigHosts);
    const local = access.local(pass);
    const target = await access.target(pass, local);
    const store = new RenderStore(client, renderNamespace, log);
    const before = pass.status;
    const current = before.revision === undefined ? undefined : await store.load(pass, before.revision);

    const helmReleases = new HelmReleases(renderer);
    const generator = new Generator({ access, renderer });
    const revisions = new Revisions({ generator, renders: readOnly(store), watches: { showsUnchanged: () => false }, helmReleases });
    const changes: PlannedChange[] = [];
    const newCrds: KubeObject[] = [];
    const installCrds = async (crds: KubeObject[]): Promise<KubeObject[]> => {
      changes.splice(0, changes.length, ...await crdChanges(pass, target, crds));
      newCrds.push(...changes.map(({ after }) => after!));
      return newCrds;
    };
    const pinned = spec.rollback?.toRevision;
    const inputs = pinned ? undefined : await readInputs(pass, access, local, await this.sources(access).offer(pass, local));
    const clients = { local, target };
    const render = await (inputs ? revisions.forInputs(pass, { ...clients, installCrds, inputs }) : revisions.pinned(pass, pinned!, clients));

    const input = applyInput(pass, target, render);
    const hooks = hooksToRun(pass, render);
    const previewed = await engineFor(settings).preview({ ...input, expected: [...newCrds, ...render.hooks as KubeObject[]] })
      .catch((error: unknown) => Promise.reject(maskedError(error, render.secrets)));
    const [{ revision, operation }] = historyOf(pass.status);
    access.connections.release(pass.key);
    return {
      component: pass.key,
      identity: local.user,
      revision,
      operation: isSameRevision(before, pass.status) ? undefined : operation,
      changes: [...changes, ...previewed],
      hooks,
      secrets: [...render.secrets, ...current?.secrets ?? []],
      hasUnknownSecrets: !current || current.partial === true,
    };
  }

  private sources(access: Access): Sources {
    const { client, renderer, settings } = this.parts;
    const inCluster = new Blueprints(client, () => undefined, () => undefined);
    const offer: Blueprints['offer'] = async ({ namespace, name }) => {
      const given = this.blueprints.find(({ metadata }) => metadata.namespace === namespace && metadata.name === name);
      return given ? blueprintOffer(await this.asStored(given)) : inCluster.offer({ namespace, name });
    };
    return new Sources({ access, blueprints: { offer }, renderer, settings, signal: this.signal, onChange: () => undefined });
  }

  private async passFor(manifest: KubeObject): Promise<Pass> {
    const { client, settings, log } = this.parts;
    const component = await this.asStored(manifest) as unknown as Component;
    const { namespace, name } = component.metadata;
    const key = `${namespace}/${name}`;
    return {
      key,
      owner: `${await this.clusterId(client, component.status)}/${key}`,
      turn: new Turn(new Shares(1), namespace),
      component,
      status: component.status ?? {},
      intervals: intervalsOf(component.spec, settings.reapplyMs),
      queuedAt: performance.now(),
      signal: this.signal,
      log,
      resync: true,
      lastObserved: [],
      observed: [],
      changed: [],
    };
  }

  /** A tenant may not read kube-system, but its own objects name their owner. */
  private async clusterId(client: KubeClient, status: ComponentStatus | undefined): Promise<string> {
    const read = (ref: ObjectRef): Promise<KubeObject | undefined> =>
      client.get(ref, { metadataOnly: true }).catch((error: unknown) => isForbidden(error) ? undefined : Promise.reject(error));
    const system = await read({ apiVersion: 'v1', kind: 'Namespace', name: 'kube-system' });
    const own = status?.inventory?.find(({ phase }) => phase === 'Ready' || phase === 'Applied');
    return system?.metadata.uid ?? (own && await read(own))?.metadata.annotations?.[ANNOTATIONS.owner]?.split('/')[0] ?? 'unknown';
  }

  /** The object as the API server would store it: checked against the schema, and with the status that it has. */
  private async asStored(manifest: KubeObject): Promise<KubeObject> {
    const { client } = this.parts;
    const live = await client.get(refOf(manifest));
    const annotations = { ...live?.metadata.annotations, ...manifest.metadata.annotations };
    const edits = [{ op: 'replace', path: '/spec', value: manifest.spec }, { op: 'add', path: '/metadata/annotations', value: annotations }];
    // A creation names an unknown field before it finds the name taken. A strict patch would quote the whole object instead.
    const unversioned = { ...manifest, metadata: { ...manifest.metadata, resourceVersion: undefined } };
    const created = await client.create(unversioned, { dryRun: true, strict: true })
      .catch((error: unknown) => isConflict(error) || isForbidden(error) ? undefined : Promise.reject(error));
    const edited = live && await client.patch(refOf(live), edits, { type: 'json', dryRun: true })
      .catch((error: unknown) => isForbidden(error) ? undefined : Promise.reject(error));
    const metadata = { uid: 'new', generation: 1, ...live?.metadata, ...manifest.metadata, annotations };
    return edited ?? created ?? { ...manifest, metadata, status: live?.status };
  }
}

function readOnly(store: RenderStore): RevisionsParts['renders'] {
  const nothing = async (): Promise<void> => undefined;
  return { load: (pass, revision) => store.load(pass, revision), add: async (_, __, render) => render, replace: nothing, remove: nothing };
}

function isSameRevision(before: ComponentStatus, after: ComponentStatus): boolean {
  return before.revision === after.revision && before.processingDigest === after.processingDigest;
}

function hooksToRun({ component, status }: Pass, render: KeptRender): Plan['hooks'] {
  const [{ state, operation }] = historyOf(status);
  const events = state === 'Deployed' || component.spec.disableHooks ? [] : [`pre-${operation}`, `post-${operation}`];
  return events
    .filter((event) => !status.hooks?.some((run) => run.event === event && run.state === 'Succeeded'))
    .flatMap((event) => hooksOf(render, event).map((hook) => ({ event, ref: { ...refOf(hook), name: nameOf(hook) } })));
}

function nameOf({ metadata }: KubeObject): string {
  return metadata.name ?? metadata.generateName;
}
