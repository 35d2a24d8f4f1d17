import { Access } from './access';
import { Dependencies } from './dependencies';
import { Deployer } from './deployer';
import { resultOf } from './failure';
import { Inputs, readInputs } from './inputs';
import { Pass, hasTimedOut } from './pass';
import { ComponentStore } from './store';
import { installCrds } from '../helm/crds';
import { Connection } from '../identity/connections';
import { historyOf } from '../release/history';
import { KeptRender } from '../release/kept-render';
import { Clients } from '../release/reads';
import { Revisions } from '../release/revisions';
import { Result } from '../result';
import { ResolvedSource } from '../sources/archives';
import { Sources } from '../sources/sources';

export interface RolloutParts {
  readonly store: ComponentStore;
  readonly access: Access;
  readonly sources: Sources;
  readonly dependencies: Dependencies;
  readonly revisions: Revisions;
  readonly deployer: Deployer;
  readonly fieldManager: string;
}

/** Brings a Component's objects into being, and keeps them so. */
export class Rollout {
  /** The artifacts that sticky Components keep to, with their files, since the source may no longer serve them. */
  private readonly held = new Map<string, { readonly generation: number; readonly offer: ResolvedSource }>();

  public constructor(private readonly parts: RolloutParts) {}

  public async advance(pass: Pass): Promise<Result> {
    const { store, access, revisions, deployer } = this.parts;
    const { suspend, rollback } = pass.component.spec;
    if (suspend) {
      const history = pass.status.revision === undefined ? undefined : historyOf(pass.status);
      pass.status = { ...pass.status, history, processingSince: undefined };
      return { state: 'Pending', reason: 'Suspended', message: 'Nothing is applied while spec.suspend is set.', requeue: 'never' };
    }
    const local = access.local(pass);
    pass.status = { ...pass.status, identity: local.user };
    const clients = { local, target: await this.unlessAwaited(pass, access.target(pass, local)) };
    let inputs: Inputs | undefined;
    let render: KeptRender;
    try {
      inputs = rollback?.toRevision ? undefined : await this.readInputs(pass, local);
      render = await (inputs ? this.render(pass, inputs, clients) : revisions.pinned(pass, rollback!.toRevision!, clients));
    } catch (error) {
      const result = resultOf(error as Error, pass);
      await this.repair(pass, clients);
      return result;
    }
    pass.component = await store.addFinalizer(pass.component);

    let result = await deployer.deploy(pass, clients.target, render);
    const [{ state, operation }] = historyOf(pass.status);
    if (rollback?.onFailure && result.state === 'Error' && state === 'Failed' && operation === 'upgrade') {
      const earlier = await revisions.afterFailure(pass, result.message, clients);
      result = earlier ? await deployer.deploy(pass, clients.target, earlier) : result;
    }
    if (result.state === 'Ready') {
      return this.succeeded(pass, result, inputs);
    }
    if (inputs && result.requeue === 'progress') {
      await this.holdIfSticky(pass, inputs.offer);
    }
    return result;
  }

  public forget(key: string): void {
    this.held.delete(key);
    this.parts.revisions.forget(key);
    this.parts.sources.forget(key);
  }

  private async readInputs(pass: Pass, local: Connection): Promise<Inputs> {
    const { access, dependencies } = this.parts;
    const inputs = await this.unlessAwaited(pass, this.offer(pass, local).then((offer) => readInputs(pass, access, local, offer)));
    const { artifact } = inputs.offer;
    // Dependencies hold back changes only.
    if (inputs.digest !== pass.status.processingDigest) {
      dependencies.check(pass.component, artifact);
    }
    pass.status = { ...pass.status, sourceRef: { artifact }, lastAttemptedDigest: artifact.digest, lastAttemptedRevision: artifact.revision };
    return inputs;
  }

  private async render(pass: Pass, inputs: Inputs, clients: Clients): Promise<KeptRender> {
    const { revisions, fieldManager } = this.parts;
    const { target } = clients;
    const render = await revisions.forInputs(pass, { ...clients, inputs, installCrds: (crds) => installCrds(pass, target, crds, fieldManager) });
    // The same content may come under a new name, as a commit that gets a tag.
    return historyOf(pass.status)[0].operation === 'rollback' ? render : { ...render, artifact: inputs.offer.artifact };
  }

  /** While there can be no new render, as when the source is down, the current one is kept up. The obstacle is what is reported. */
  private async repair(pass: Pass, clients: Clients): Promise<void> {
    pass.turn.giveBack();
    const { revision } = pass.status;
    const render = revision === undefined ? undefined : await this.parts.revisions.find(pass, revision, clients);
    if (render) {
      await this.parts.deployer.deploy(pass, clients.target, render);
    }
  }

  /** A dependency may be about to create what is missing, and is then the better thing to report. */
  private async unlessAwaited<T>(pass: Pass, reading: Promise<T>): Promise<T> {
    try {
      return await reading;
    } catch (error) {
      this.parts.dependencies.check(pass.component);
      throw error;
    }
  }

  private async offer(pass: Pass, local: Connection): Promise<ResolvedSource> {
    const held = this.held.get(pass.key);
    if (held?.generation === pass.component.metadata.generation && !hasTimedOut(pass)) {
      return held.offer;
    }
    this.held.delete(pass.key);
    return this.parts.sources.offer(pass, local);
  }

  private async holdIfSticky(pass: Pass, offer: ResolvedSource): Promise<void> {
    const { metadata: { generation }, spec } = pass.component;
    if (spec.sticky && !this.held.has(pass.key) && !hasTimedOut(pass)) {
      const source = await offer.load();
      this.held.set(pass.key, { generation, offer: { artifact: offer.artifact, load: async () => source } });
    }
  }

  private succeeded(pass: Pass, result: Result, inputs: Inputs | undefined): Result {
    const [{ operation, rolledBackTo, message }] = historyOf(pass.status);
    // After a sticky spell the source may have moved on.
    const requeue = this.held.delete(pass.key) ? 'progress' : 'interval';
    if (inputs && operation === 'rollback') {
      return { state: 'Error', reason: 'RolledBack', message: `Rolled back to revision ${rolledBackTo}. ${message}`, requeue };
    }
    pass.status = { ...pass.status, appliedGeneration: pass.component.metadata.generation };
    return { ...result, requeue, ...!inputs && { message: `At revision ${rolledBackTo}, as spec.rollback.toRevision asks. ${result.message}` } };
  }
}
