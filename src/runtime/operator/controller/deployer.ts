import { Applier, waitingMessage } from './applier';
import { resultOf } from './failure';
import { Pass, hasTimedOut } from './pass';
import { someOf, timestamp, withInventory, withResult } from './status';
import { ComponentStore } from './store';
import { describeRef } from '../../kube';
import { Hooks } from '../helm/hooks';
import { HelmReleases, isTakingOver } from '../helm/takeover';
import { Connection } from '../identity/connections';
import { historyOf, withDeployed, withFailure } from '../release/history';
import { KeptRender } from '../release/kept-render';
import { Result } from '../result';

export interface DeployerParts {
  readonly store: ComponentStore;
  readonly applier: Applier;
  readonly hooks: Hooks;
  readonly helmReleases: HelmReleases;
}

const READY: Result = { state: 'Ready', reason: 'Ready', message: 'All objects are applied and ready.', requeue: 'interval' };

/** Takes the current revision through its hooks and its objects, and afterwards keeps the objects in repair. */
export class Deployer {
  public constructor(private readonly parts: DeployerParts) {}

  public async deploy(pass: Pass, target: Connection, render: KeptRender): Promise<Result> {
    const wasDeployed = historyOf(pass.status)[0].state === 'Deployed';
    let result = await this.advance(pass, target, render).catch((error: Error) => resultOf(error, pass));
    if (result.state === 'Ready') {
      const { digest, revision } = render.artifact;
      const lastAppliedAt = wasDeployed && !pass.status.processingSince ? pass.status.lastAppliedAt : timestamp();
      const applied = { lastAppliedAt, lastAppliedDigest: digest, lastAppliedRevision: revision };
      pass.status = { ...withDeployed(pass.status), ...applied, processingSince: undefined, hooks: undefined };
      return result;
    }
    if (result.requeue === 'progress') {
      pass.status = { ...pass.status, history: historyOf(pass.status), processingSince: pass.status.processingSince ?? timestamp() };
    }
    if (result.state === 'Processing' && hasTimedOut(pass)) {
      result = { ...result, state: 'Error', reason: 'Timeout', message: `Not ready after ${pass.intervals.timeoutMs / 1000}s. ${result.message}` };
    }
    if (result.state === 'Error') {
      pass.status = withFailure(pass.status, result.message);
    }
    return result;
  }

  private async advance(pass: Pass, target: Connection, render: KeptRender): Promise<Result> {
    const { hooks, helmReleases } = this.parts;
    const [{ state, operation, revision }] = historyOf(pass.status);
    if (state === 'Deployed') {
      return await this.apply(pass, target, render) ?? READY;
    }
    const attempt = `${revision} ${pass.status.processingDigest!.slice(0, 16)}`;
    const unfinished = await hooks.run(pass, target, render, `pre-${operation}`, attempt)
      ?? await this.apply(pass, target, render)
      ?? await hooks.run(pass, target, render, `post-${operation}`, attempt);
    const isRetreat = operation === 'rollback' && !pass.component.spec.rollback?.toRevision;
    if (!unfinished && isTakingOver(pass.status) && !isRetreat) {
      await helmReleases.retire(pass, target);
    }
    return unfinished ?? READY;
  }

  private async apply(pass: Pass, target: Connection, render: KeptRender): Promise<Result | undefined> {
    const { done, error, waiting } = await this.parts.applier.apply(pass, target, render, async (items) => {
      const applying: Result = { state: 'Processing', reason: 'Processing', message: 'Applying new objects.', requeue: 'progress' };
      await this.parts.store.saveStatus(pass, withResult(pass.component, withInventory(pass.status, items), applying));
    });
    if (error) {
      throw error;
    }
    const broken = waiting.filter((each) => each.failed);
    if (broken.length > 0) {
      const message = someOf(broken.map((each) => `${describeRef(each.ref)} has failed: ${each.message}`));
      return { state: 'Error', reason: 'ObjectFailed', message, requeue: 'progress' };
    }
    return done ? undefined : { state: 'Processing', reason: 'Processing', message: waitingMessage(waiting), requeue: 'progress' };
  }
}
