import { ComponentStatus, RevisionRecord } from '../../../contract/component';

const MAX_HISTORY = 5;
const MAX_MESSAGE_LENGTH = 500;

/** The newest first. A status from before there was a history gets a record of its one revision, with no `startedAt`. */
export function historyOf({ history, revision, appliedGeneration, processingSince }: ComponentStatus): RevisionRecord[] {
  if (history || revision === undefined) {
    return history ?? [];
  }
  const state = appliedGeneration !== undefined && !processingSince ? 'Deployed' : 'Progressing';
  return [{ revision, state, operation: revision > 1 ? 'upgrade' : 'install' }];
}

export function wasEverDeployed(status: ComponentStatus): boolean {
  return status.appliedGeneration !== undefined || lastDeployed(status) !== undefined;
}

export function lastDeployed(status: ComponentStatus): RevisionRecord | undefined {
  return historyOf(status).find(({ state }) => state === 'Deployed');
}

/** Puts a revision first. The one that is deployed is never dropped, however many fail after it. */
export function withRevision(status: ComponentStatus, record: RevisionRecord): ComponentStatus {
  const earlier = historyOf(status)
    .filter(({ revision }) => revision !== record.revision)
    .map((each): RevisionRecord => each.state === 'Progressing' ? { ...each, state: 'Failed', message: 'A newer revision replaced it.' } : each);
  const history = [record, ...earlier].filter(({ state }, index) => index < MAX_HISTORY || state === 'Deployed');
  return { ...status, revision: record.revision, history, hooks: undefined };
}

export function withDeployed(status: ComponentStatus): ComponentStatus {
  const [current, ...earlier] = historyOf(status);
  const superseded = earlier.map((each): RevisionRecord => each.state === 'Deployed' ? { ...each, state: 'Superseded' } : each);
  const message = current.operation === 'rollback' ? current.message : undefined;
  return { ...status, history: [{ ...current, state: 'Deployed', message }, ...superseded] };
}

/** A revision that has been deployed stays so, whatever becomes of its objects. */
export function withFailure(status: ComponentStatus, why: string): ComponentStatus {
  const [current, ...earlier] = historyOf(status);
  if (current.state !== 'Progressing') {
    return status;
  }
  const message = current.operation === 'rollback' ? current.message : shortened(why);
  return { ...status, history: [{ ...current, state: 'Failed', message }, ...earlier] };
}

export function shortened(message: string): string {
  return [...message].slice(0, MAX_MESSAGE_LENGTH).join('');
}
