import { Access } from './access';
import { Applier, waitingMessage } from './applier';
import { Dependencies } from './dependencies';
import { Inputs, readInputs } from './inputs';
import { Manifests } from './manifests';
import { Pass, observedVersion } from './pass';
import { someOf, timestamp, withInventory, withResult } from './status';
import { ComponentStore } from './store';
import { PassResult } from '../../apply';
import { describeRef } from '../../kube';
import { Connection } from '../identity/connections';
import { ResolvedSource } from '../sources/archives';
import { Sources } from '../sources/sources';
import { Result } from '../result';

export interface RolloutParts {
  readonly store: ComponentStore;
  readonly access: Access;
  readonly sources: Sources;
  readonly dependencies: Dependencies;
  readonly manifests: Manifests;
  readonly applier: Applier;
}

/** Brings a Component's objects into being, and keeps them so. */
export class Rollout {
  /** The artifacts that sticky Components keep to, with their files, since the source may no longer serve them. */
  private readonly held = new Map<string, { readonly generation: number; readonly offer: ResolvedSource }>();

  public constructor(private readonly parts: RolloutParts) {}

  public async advance(pass: Pass): Promise<Result> {
    const { store, access, manifests, applier } = this.parts;
    if (pass.component.spec.suspend) {
      pass.status = { ...pass.status, processingSince: undefined };
      return { state: 'Pending', reason: 'Suspended', message: 'Nothing is applied while spec.suspend is set.', requeue: 'never' };
    }
    const local = access.local(pass);
    pass.status = { ...pass.status, identity: local.user };
    const { inputs, target } = await this.prepare(pass, local);
    const { digest, offer: { artifact } } = inputs;
    pass.status = { ...pass.status, sourceRef: { artifact }, lastAttemptedDigest: artifact.digest, lastAttemptedRevision: artifact.revision };

    const { processingDigest, appliedGeneration, revision: lastRevision = 1 } = pass.status;
    // Until it has once been ready, every attempt is still the install.
    const revision = digest === processingDigest || appliedGeneration === undefined ? lastRevision : lastRevision + 1;
    const rendered = await manifests.of(pass, inputs, revision, local, target);

    pass.component = await store.addFinalizer(pass.component);
    if (digest !== processingDigest) {
      pass.status = { ...pass.status, revision, processingDigest: digest, processingSince: timestamp() };
    }
    const result = await applier.apply(pass, target, rendered, async (items) => {
      const applying: Result = { state: 'Processing', reason: 'Processing', message: 'Applying new objects.', requeue: 'progress' };
      await store.saveStatus(pass, withResult(pass.component, withInventory(pass.status, items), applying));
    });
    if (result.error) {
      throw result.error;
    }
    return result.done ? this.succeeded(pass, inputs, digest !== processingDigest) : this.unfinished(pass, inputs, result);
  }

  public forget(key: string): void {
    this.held.delete(key);
    this.parts.manifests.forget(key);
  }

  /** Dependencies hold back changes only. What is already applied is kept in repair whatever becomes of them. */
  private async prepare(pass: Pass, local: Connection): Promise<{ inputs: Inputs; target: Connection }> {
    const { access, dependencies } = this.parts;
    let inputs: Inputs;
    let target: Connection;
    try {
      inputs = await readInputs(pass, access, local, await this.offer(pass));
      target = await access.target(pass, local);
    } catch (error) {
      // A dependency may be about to create what is missing, and is then the better thing to report.
      dependencies.check(pass.component);
      throw error;
    }
    if (inputs.digest !== pass.status.processingDigest) {
      dependencies.check(pass.component, inputs.offer.artifact);
    }
    return { inputs, target };
  }

  private async offer(pass: Pass): Promise<ResolvedSource> {
    const held = this.held.get(pass.key);
    if (held?.generation === pass.component.metadata.generation && !hasTimedOut(pass)) {
      return held.offer;
    }
    this.held.delete(pass.key);
    const { operator } = this.parts.access.connections;
    return this.parts.sources.offer(pass.component, async (ref) => {
      const source = await operator.client.get(ref, { signal: pass.signal });
      pass.observed.push(observedVersion(operator, ref, source));
      return source;
    });
  }

  private succeeded(pass: Pass, { offer: { artifact } }: Inputs, isNew: boolean): Result {
    const { status } = pass;
    pass.status = {
      ...status,
      appliedGeneration: pass.component.metadata.generation,
      processingSince: undefined,
      lastAppliedDigest: artifact.digest,
      lastAppliedRevision: artifact.revision,
      lastAppliedAt: isNew || status.state !== 'Ready' ? timestamp() : status.lastAppliedAt,
    };
    // After a sticky spell the source may have moved on.
    return { state: 'Ready', reason: 'Ready', message: 'All objects are applied and ready.', requeue: this.held.delete(pass.key) ? 'progress' : 'interval' };
  }

  private async unfinished(pass: Pass, { offer }: Inputs, { waiting }: PassResult): Promise<Result> {
    const { metadata: { generation }, spec } = pass.component;
    pass.status = { ...pass.status, processingSince: pass.status.processingSince ?? timestamp() };
    if (spec.sticky && !this.held.has(pass.key) && !hasTimedOut(pass)) {
      const source = await offer.load();
      this.held.set(pass.key, { generation, offer: { artifact: offer.artifact, load: async () => source } });
    }
    const broken = waiting.filter((each) => each.failed);
    if (broken.length > 0) {
      const message = someOf(broken.map((each) => `${describeRef(each.ref)} has failed: ${each.message}`));
      return { state: 'Error', reason: 'ObjectFailed', message, requeue: 'progress' };
    }
    const awaited = waitingMessage(waiting);
    return hasTimedOut(pass)
      ? { state: 'Error', reason: 'Timeout', message: `Not ready after ${pass.intervals.timeoutMs / 1000}s. ${awaited}`, requeue: 'progress' }
      : { state: 'Processing', reason: 'Processing', message: awaited, requeue: 'progress' };
  }
}

/** How long until the timeout, if its clock runs. */
export function timeLeft({ status: { processingSince }, intervals }: Pass): number | undefined {
  return processingSince ? Date.parse(processingSince) + intervals.timeoutMs - Date.now() : undefined;
}

export function hasTimedOut(pass: Pass): boolean {
  return (timeLeft(pass) ?? Infinity) <= 0;
}
