import { HOOK_DELETE_POLICY, HOOK_OWNER, HOOK_RUN, annotationList } from './marks';
import { ANNOTATIONS, ApplyError, creatingNamespace, digestOf, groupKind, isCrd, obstacleTo } from '../../apply';
import { KubeObject, ObjectRef, describeRef, refOf } from '../../kube';
import { Pass, observedVersion } from '../controller/pass';
import { Connection } from '../identity/connections';

export type HookDeletePolicy = 'before-hook-creation' | 'hook-succeeded' | 'hook-failed';

export interface HookContext {
  readonly pass: Pass;
  readonly target: Connection;
  /** The release's. */
  readonly namespace: string;
  readonly fieldManager: string;
  readonly createNamespace: boolean;
}

/** A hook that has not succeeded. */
export interface HookDelay {
  readonly message: string;
  readonly failed?: boolean;
  /** Whether this run has created its object. */
  readonly started?: boolean;
}

/** One object of a chart, in one run of one event. */
export class Hook {
  public readonly ref: ObjectRef;
  /** On the object, it shows that this run created it, so that a crash makes nothing run twice. */
  private readonly mark: string;

  public constructor(private readonly context: HookContext, private readonly manifest: KubeObject, run: string) {
    const { name, generateName, namespace } = manifest.metadata;
    this.mark = digestOf([context.pass.component.metadata.uid, run, manifest]);
    const fullName = name ?? (generateName && `${generateName.slice(0, 55)}${this.mark.slice(0, 8)}`);
    this.ref = { ...refOf(manifest), namespace: namespace || context.namespace, name: fullName };
  }

  public has(policy: HookDeletePolicy): boolean {
    const given = annotationList(this.manifest, HOOK_DELETE_POLICY);
    return given.length === 0 ? policy === 'before-hook-creation' : given.includes(policy);
  }

  /** Whether it would still be there after a failure, unless someone removed it. */
  public get outlastsFailure(): boolean {
    return !this.has('hook-failed') && typeof this.manifest.spec?.ttlSecondsAfterFinished !== 'number';
  }

  /** Undefined once it has succeeded. @param started whether an earlier pass created it */
  public async advance(started: boolean): Promise<HookDelay | undefined> {
    const live = await this.read();
    if (started || live?.metadata.annotations?.[HOOK_RUN] === this.mark) {
      // A Job that its own TTL has removed is taken to have succeeded. Any other object that has gone is made again.
      if (live || typeof this.manifest.spec?.ttlSecondsAfterFinished === 'number') {
        return live && this.assess(live);
      }
    }
    // Whatever the policy, what an earlier attempt left failed or unfinished must not decide this one.
    const isLeftover = live?.metadata.annotations?.[HOOK_OWNER] === this.context.pass.owner && progressOf(live) !== undefined;
    if (live && (this.has('before-hook-creation') || isLeftover || live.metadata.deletionTimestamp)) {
      const delay = await this.removeLive(live);
      if (delay) {
        return delay;
      }
    } else if (live) {
      this.checkOwner(live);
    }
    return this.assess(await this.create());
  }

  /** Undefined once it has gone. */
  public async remove(): Promise<HookDelay | undefined> {
    const live = await this.read();
    return live && this.removeLive(live);
  }

  public async read(): Promise<KubeObject | undefined> {
    const { pass, target } = this.context;
    const live = await this.attempt(() => target.client.get(this.ref, { signal: pass.signal }));
    if (live) {
      pass.observed.push(observedVersion(target, refOf(live), live));
    }
    return live;
  }

  private async removeLive(live: KubeObject): Promise<HookDelay | undefined> {
    const { pass, target } = this.context;
    // As in Helm: its instances would go with it.
    if (isCrd(live)) {
      return undefined;
    }
    this.checkOwner(live);
    const { uid, deletionTimestamp } = live.metadata;
    if (!deletionTimestamp && await this.attempt(() => target.client.delete(this.ref, { uid, signal: pass.signal })) === 'gone') {
      return undefined;
    }
    return { message: `${describeRef(refOf(live))}: it is being deleted` };
  }

  private async create(): Promise<KubeObject> {
    const { pass, target, fieldManager, createNamespace } = this.context;
    const { client } = target;
    const options = { fieldManager, signal: pass.signal };
    const created = await this.attempt(async () => {
      const namespace = (await client.discovery.resolve(this.ref)).namespaced ? this.ref.namespace : undefined;
      const annotations = { ...this.manifest.metadata.annotations, [HOOK_OWNER]: pass.owner, [HOOK_RUN]: this.mark };
      const body = { ...this.manifest, metadata: { ...this.manifest.metadata, name: this.ref.name, namespace, annotations } };
      const send = (): Promise<KubeObject> => client.apply(body, options);
      return createNamespace ? creatingNamespace(client, options, send) : send();
    });
    pass.observed.push(observedVersion(target, refOf(created), created));
    pass.changed.push(refOf(created));
    pass.log.info({ hook: describeRef(refOf(created)) }, 'Started a hook');
    return created;
  }

  private assess(live: KubeObject): HookDelay | undefined {
    const progress = progressOf(live);
    return progress && { ...progress, message: `${describeRef(refOf(live))}: ${progress.message}`, started: true };
  }

  private checkOwner(live: KubeObject): void {
    const holder = live.metadata.annotations?.[ANNOTATIONS.owner];
    if (holder && holder !== this.context.pass.owner) {
      throw new ApplyError('OwnershipConflict', `it belongs to ${holder.slice(0, 500)}, so no hook may replace it. Rename one.`, refOf(live));
    }
  }

  private async attempt<T>(request: () => Promise<T>): Promise<T> {
    try {
      return await request();
    } catch (error) {
      throw ApplyError.from(error, this.ref);
    }
  }
}

/** Helm waits for a Job and for a Pod to succeed, and for nothing else. */
function progressOf(live: KubeObject): HookDelay | undefined {
  const kind = groupKind(live);
  if (kind === 'Job.batch') {
    return obstacleTo({ ...live, metadata: { ...live.metadata, deletionTimestamp: undefined } });
  }
  const { phase = 'Pending' } = live.status ?? {};
  return kind !== 'Pod' || phase === 'Succeeded' ? undefined : { message: `its phase is ${phase}`, failed: phase === 'Failed' };
}
