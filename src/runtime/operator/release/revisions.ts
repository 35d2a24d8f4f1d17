import { capabilitiesDigest, capabilitiesOf, withoutTypes } from './capabilities';
import { Generated, Generator, Order, ownershipOf } from './generator';
import { historyOf, lastDeployed, shortened, wasEverDeployed, withRevision } from './history';
import { KeptRender } from './kept-render';
import { Clients, Reader, keyOf } from './reads';
import { RenderStore } from './render-store';
import { RevisionRecord } from '../../../contract/component';
import { Pass } from '../controller/pass';
import { inventoryOf, timestamp, withInventory } from '../controller/status';
import { ObservedVersion, Watches } from '../controller/watches';
import { RenderError } from '../generate';
import { areCrdsMissing } from '../helm/crds';
import { HelmReleases } from '../helm/takeover';
import { failed } from '../result';

export interface RevisionsParts {
  readonly generator: Generator;
  readonly renders: Pick<RenderStore, 'load' | 'add' | 'replace' | 'remove'>;
  readonly watches: Pick<Watches, 'showsUnchanged'>;
  readonly helmReleases: HelmReleases;
}

type Request = Omit<Order, 'revision' | 'earlier'>;

/**
 * Decides which render a Component is to have, and puts each new revision in the pass's status.
 *
 * New inputs make a new revision. Within a revision, the templates run again only when the API's capabilities or an object of someone
 * else's has changed, and then with the same random values and the same view of the Component's own objects.
 */
export class Revisions {
  /** For each Component, the versions at which its followed lookups last gave what its render saw. */
  private readonly confirmed = new Map<string, Map<string, ObservedVersion>>();
  /** A render that used all that it may is not tried again for each repair of drift. */
  private readonly exhausted = new Map<string, { readonly digest: string; readonly until: number; readonly error: RenderError }>();

  public constructor(private readonly parts: RevisionsParts) {}

  public async forInputs(pass: Pass, request: Request): Promise<KeptRender> {
    const { status } = pass;
    const { inputs, target } = request;
    const [current] = historyOf(status);
    if (!current) {
      return this.first(pass, request);
    }
    const isNew = inputs.digest !== status.processingDigest;
    if (isNew && (wasEverDeployed(status) || current.operation === 'rollback')) {
      return this.begin(pass, { ...request, revision: current.revision + 1 });
    }
    if (current.operation === 'rollback') {
      return this.stored(pass, current.revision, request);
    }
    const { revision } = current;
    const earlier = await this.parts.renders.load(pass, revision);
    // Until it has once been ready, every attempt is still the same revision.
    if (isNew) {
      return this.begin(pass, { ...request, revision, earlier });
    }
    const usable = earlier?.inputsDigest === inputs.digest && earlier.server === target.server && !earlier.partial;
    if (usable && await this.isCurrent(pass, earlier, request)) {
      return earlier;
    }
    const generated = await this.generate(pass, { ...request, revision, earlier });
    if (generated.drawsShifted && wasEverDeployed(status)) {
      return this.begin(pass, { ...request, revision: revision + 1 });
    }
    await this.parts.renders.replace(pass, revision, generated.render);
    this.follow(pass, generated.versions);
    return generated.render;
  }

  /** For `spec.rollback.toRevision`. Neither the source nor the values are read. */
  public async pinned(pass: Pass, to: number, clients: Clients): Promise<KeptRender> {
    const digest = `revision-${to}`;
    if (pass.status.processingDigest === digest) {
      return this.stored(pass, pass.status.revision!, clients);
    }
    const good = historyOf(pass.status).filter(({ state }) => state === 'Deployed' || state === 'Superseded').map(({ revision }) => revision);
    if (!good.includes(to)) {
      const choice = good.length > 0 ? `Give one of ${good.join(', ')}` : 'Remove it, since none has been deployed';
      throw failed('RevisionNotFound', `spec.rollback.toRevision is ${to}, which status.history does not list as deployed. ${choice}.`);
    }
    return this.rollBack(pass, await this.stored(pass, to, clients), digest, { rolledBackTo: to });
  }

  /** Goes back to the revision that is deployed. The inputs that failed stay the current ones, and so are not tried again. */
  public async afterFailure(pass: Pass, why: string, clients: Clients): Promise<KeptRender | undefined> {
    const to = lastDeployed(pass.status)?.revision;
    const render = to === undefined ? undefined : await this.find(pass, to, clients);
    const message = shortened(`Revision ${pass.status.revision} failed: ${why}`);
    return render && this.rollBack(pass, render, pass.status.processingDigest!, { rolledBackTo: to, message });
  }

  /** A revision's render, if it is kept whole and is for this cluster. */
  public async find(pass: Pass, revision: number, { target }: Clients): Promise<KeptRender | undefined> {
    const render = await this.parts.renders.load(pass, revision);
    return render && !render.partial && render.server === target.server ? render : undefined;
  }

  public forget(key: string): void {
    this.confirmed.delete(key);
    this.exhausted.delete(key);
  }

  /** A chart whose release Helm has installed goes on from there, as an upgrade. */
  private async first(pass: Pass, request: Request): Promise<KeptRender> {
    const { isChart } = await this.parts.generator.open(pass, request.inputs);
    pass.turn.giveBack();
    const installed = isChart ? await this.parts.helmReleases.find(pass, request.target) : undefined;
    const render = await this.begin(pass, { ...request, revision: (installed?.revision ?? 0) + 1 });
    if (installed) {
      pass.status = withInventory(pass.status, [...inventoryOf(pass.status), ...installed.inventory]);
    }
    if (installed?.deployed) {
      const { revision, render: helms } = installed.deployed;
      await this.parts.renders.replace(pass, revision, helms);
      const operation = revision > 1 ? 'upgrade' : 'install';
      const record: RevisionRecord = { revision, operation, state: 'Deployed', sourceRevision: helms.artifact.revision, message: 'Made by Helm.' };
      pass.status = { ...pass.status, history: [...historyOf(pass.status), record] };
    }
    return render;
  }

  private async begin(pass: Pass, order: Order): Promise<KeptRender> {
    const { revision, inputs } = order;
    const generated = await this.generate(pass, order);
    const render = await this.parts.renders.add(pass, revision, generated.render);
    this.follow(pass, render === generated.render ? generated.versions : new Map());
    await this.record(pass, render, inputs.digest, { revision, operation: revision > 1 ? 'upgrade' : 'install' });
    return render;
  }

  private async rollBack(pass: Pass, render: KeptRender, digest: string, details: Partial<RevisionRecord>): Promise<KeptRender> {
    const revision = pass.status.revision! + 1;
    await this.parts.renders.replace(pass, revision, render);
    await this.record(pass, render, digest, { revision, operation: 'rollback', ...details });
    return render;
  }

  private async record(pass: Pass, render: KeptRender, digest: string, record: Omit<RevisionRecord, 'state'>): Promise<void> {
    const before = historyOf(pass.status);
    const startedAt = timestamp();
    const status = withRevision(pass.status, { ...record, state: 'Progressing', startedAt, sourceRevision: render.artifact.revision });
    pass.status = { ...status, processingDigest: digest, processingSince: startedAt };
    const dropped = before.filter(({ revision }) => !status.history!.some((each) => each.revision === revision));
    await this.parts.renders.remove(pass, dropped.map(({ revision }) => revision));
  }

  private async stored(pass: Pass, revision: number, clients: Clients): Promise<KeptRender> {
    const render = await this.find(pass, revision, clients);
    if (!render) {
      throw failed('RevisionNotFound', `The render of revision ${revision} is not kept: it was too large, was for another cluster, `
        + 'or the operator may not store it. Put the source and the values back as they were.');
    }
    return render;
  }

  private async generate(pass: Pass, order: Order): Promise<Generated> {
    const { digest } = order.inputs;
    const last = this.exhausted.get(pass.key);
    if (last?.digest === digest && performance.now() < last.until) {
      throw last.error;
    }
    this.forget(pass.key);
    try {
      return await this.parts.generator.generate(pass, order);
    } catch (error) {
      if (error instanceof RenderError && error.reason === 'LimitExceeded') {
        this.exhausted.set(pass.key, { digest, error, until: performance.now() + pass.intervals.retryMs * 0.9 });
      }
      pass.turn.giveBack();
      throw error;
    }
  }

  private async isCurrent(pass: Pass, render: KeptRender, clients: Clients): Promise<boolean> {
    if (pass.resync && await this.hasApiChanged(pass, render, clients)) {
      return false;
    }
    const known = this.confirmed.get(pass.key);
    const versions = new Map<string, ObservedVersion>();
    let reader: Reader | undefined;
    for (const read of render.reads.filter(({ foreign }) => foreign !== undefined)) {
      let version = known?.get(keyOf(read));
      if (pass.resync || version?.connection.id !== clients[read.client].id || !this.parts.watches.showsUnchanged(version)) {
        await pass.turn.take();
        reader ??= new Reader(clients, pass.signal, { reads: render.reads, ownership: ownershipOf(pass, render) });
        // The render that follows a failed read reports it.
        version = await reader.confirm(read).catch(() => undefined);
      }
      if (!version) {
        return false;
      }
      versions.set(keyOf(read), version);
    }
    pass.turn.giveBack();
    this.follow(pass, versions);
    return true;
  }

  private async hasApiChanged(pass: Pass, { capabilities, crds }: KeptRender, { target }: Clients): Promise<boolean> {
    if (capabilities && capabilities.digest !== capabilitiesDigest(withoutTypes(await capabilitiesOf(target.client), capabilities.newTypes))) {
      return true;
    }
    return areCrdsMissing(pass, target, crds);
  }

  private follow(pass: Pass, versions: Map<string, ObservedVersion>): void {
    if (versions.size > 0) {
      this.confirmed.set(pass.key, versions);
    }
    versions.forEach((version) => pass.observed.push(version));
  }
}
