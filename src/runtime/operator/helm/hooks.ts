import { Hook, HookDelay } from './hook';
import { HOOK, annotationList } from './marks';
import { HookRun } from '../../../contract/component';
import { digestOf, groupKind } from '../../apply';
import { KubeObject } from '../../kube';
import { Pass } from '../controller/pass';
import { inventoryOf, withResult } from '../controller/status';
import { ComponentStore } from '../controller/store';
import { mask, maskedError } from '../generate/mask';
import { Connection } from '../identity/connections';
import { historyOf } from '../release/history';
import { KeptRender } from '../release/kept-render';
import { Result } from '../result';
import { Settings } from '../settings';

export function hooksOf(render: KeptRender, event: string): KubeObject[] {
  return (render.hooks as KubeObject[]).filter((hook) => annotationList(hook, HOOK).includes(event));
}

/** Runs a chart's hooks as Helm does: one at a time, and their delete policies once all have succeeded or one has failed. */
export class Hooks {
  public constructor(private readonly store: ComponentStore, private readonly fieldManager: string, private readonly defaults: Settings['engine']) {}

  /**
   * Does what can be done now. Undefined once the event is through.
   *
   * @param attempt another value starts an event afresh, unless it has succeeded
   */
  public async run(pass: Pass, target: Connection, render: KeptRender, event: string, attempt: string): Promise<Result | undefined> {
    const { spec } = pass.component;
    const manifests = spec.disableHooks ? [] : hooksOf(render, event);
    const last = pass.status.hooks?.find((each) => each.event === event);
    if (manifests.length === 0 || (last?.state === 'Succeeded' && last.cleanedUp)) {
      return undefined;
    }
    const createNamespace = (spec.missingNamespacesPolicy ?? this.defaults.missingNamespacesPolicy) === 'Create';
    const context = { pass, target, namespace: render.release.namespace, fieldManager: this.fieldManager, createNamespace };
    const hooks = manifests.map((manifest) => new Hook(context, manifest, `${event} ${attempt}`));
    const fresh: HookRun = { event, attempt, digest: digestOf(manifests), state: 'Running', done: 0 };
    try {
      const continues = last && (last.state === 'Succeeded' || (last.attempt === attempt && last.digest === fresh.digest));
      const run = continues && !await isRetriedByHand(last, hooks) ? last : { ...fresh, ...!last && carriedOver(pass, event, hooks) };
      const delay = await this.advance(pass, note(pass, run), hooks, render.secrets);
      return delay && resultOf(event, { ...delay, message: mask(delay.message, render.secrets) });
    } catch (error) {
      throw maskedError(error, render.secrets);
    }
  }

  private async advance(pass: Pass, start: HookRun, hooks: Hook[], secrets: readonly string[]): Promise<HookDelay | undefined> {
    let run = start;
    while (run.state === 'Running') {
      const delay = await hooks[run.done]?.advance(run.started ?? false);
      if (delay && !delay.failed) {
        note(pass, { ...run, started: delay.started });
        return delay;
      }
      const done = Math.min(run.done + (delay ? 0 : 1), hooks.length);
      const state = delay ? 'Failed' : done === hooks.length ? 'Succeeded' : 'Running';
      run = note(pass, { ...run, done, state, started: undefined, message: delay && mask(delay.message, secrets) });
    }
    if (!run.cleanedUp) {
      await this.save(pass, run);
      const succeeded = hooks.slice(0, run.done).filter((hook) => hook.has('hook-succeeded'));
      const failed = hooks.slice(run.done, run.done + 1).filter((hook) => hook.has('hook-failed'));
      for (const hook of run.state === 'Failed' ? [...failed, ...succeeded] : succeeded.reverse()) {
        const delay = await hook.remove();
        if (delay) {
          return delay;
        }
      }
      note(pass, { ...run, cleanedUp: true });
    }
    return run.state === 'Failed' ? { failed: true, message: run.message! } : undefined;
  }

  /** Before the hooks are deleted, since they are the only other sign that they ran. */
  private async save(pass: Pass, run: HookRun): Promise<void> {
    const saved = pass.component.status?.hooks?.find(({ event }) => event === run.event);
    if (saved?.state !== run.state || saved.attempt !== run.attempt) {
      const result = resultOf(run.event, { message: 'their delete policies' });
      await this.store.saveStatus(pass, withResult(pass.component, pass.status, result));
    }
  }
}

function note(pass: Pass, run: HookRun): HookRun {
  pass.status = { ...pass.status, hooks: [...(pass.status.hooks ?? []).filter(({ event }) => event !== run.event), run] };
  return run;
}

async function isRetriedByHand({ state, done, cleanedUp }: HookRun, hooks: Hook[]): Promise<boolean> {
  return state === 'Failed' && cleanedUp === true && hooks[done].outlastsFailure && !await hooks[done].read();
}

/** An operator that kept no history listed hooks in the inventory. That is all that shows how far they had come. */
function carriedOver(pass: Pass, event: string, hooks: Hook[]): Partial<HookRun> {
  if (historyOf(pass.status)[0].startedAt || event.endsWith('-delete')) {
    return {};
  }
  const phases = hooks.map(({ ref }) => inventoryOf(pass.status).find((item) =>
    groupKind(item) === groupKind(ref) && item.name === ref.name && (item.namespace ?? ref.namespace) === ref.namespace)?.phase);
  const next = phases.findIndex((phase) => phase !== 'Ready' && phase !== 'Completing' && phase !== 'Completed');
  return next < 0 ? { done: hooks.length } : { done: next, started: phases[next] === 'Applied' || phases[next] === 'Failed' };
}

function resultOf(event: string, { failed, message }: HookDelay): Result {
  const deleting = event.endsWith('-delete');
  if (!failed) {
    const waiting = { message: `Waiting for the ${event} hooks: ${message}`, requeue: 'progress' } as const;
    return deleting ? { state: 'Deleting', reason: 'DeletionProcessing', ...waiting } : { state: 'Processing', reason: 'Processing', ...waiting };
  }
  const remedy = 'To run the hooks again, change the Component, if only by an annotation. To go on without them, set spec.disableHooks.';
  return { state: deleting ? 'DeletionPending' : 'Error', reason: 'HookFailed', message: `A ${event} hook failed. ${message}. ${remedy}`, requeue: 'poll' };
}
