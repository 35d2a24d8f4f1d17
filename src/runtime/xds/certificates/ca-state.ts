import { type Credential, fingerprint, matchesKey } from './credential';

const FORMAT_VERSION = '1';

/**
 * The content of the CA Secret. A rotation is one write of it for each phase, so any leader can resume it.
 *
 * Stable: only `current`. Publishing: proxies are given `next` too. Switching: the server has moved on, and proxies still trust `previousRoot`.
 */
export interface CaState {
  /** What every replica serves with. */
  readonly current: Credential;
  readonly next?: Credential;
  readonly previousRoot?: string;
  /** Where the newest credential came from. */
  readonly source: 'generated' | 'supplied';
  /** The last value of the rotation annotation that was acted on. */
  readonly request: string;
  /** When this phase began. */
  readonly sinceMs: number;
}

export type Phase = 'Stable' | 'Publishing' | 'Switching';

export function phaseOf(state: CaState): Phase {
  return state.next ? 'Publishing' : state.previousRoot ? 'Switching' : 'Stable';
}

/** The roots that proxies must trust, oldest first. The list is the same while publishing and while switching. */
export function trustedRoots(state: CaState): string[] {
  return [state.previousRoot, state.current.root, state.next?.root].filter((root) => root !== undefined);
}

export function encodeState(state: CaState): Record<string, string> {
  const fields = (prefix: string, credential?: Credential): Record<string, string> =>
    credential ? { [`${prefix}.crt`]: credential.certificate, [`${prefix}.key`]: credential.key, [`${prefix}.root`]: credential.root } : {};
  return {
    'format-version': FORMAT_VERSION,
    'phase': phaseOf(state),
    'since': new Date(state.sinceMs).toISOString(),
    'source': state.source,
    'request': state.request,
    ...fields('current', state.current),
    ...fields('next', state.next),
    ...state.previousRoot ? { 'previous.root': state.previousRoot } : {},
  };
}

/** Throws what is wrong. No message quotes a key. */
export function decodeState(data: Record<string, string | undefined>): CaState {
  if (data['format-version'] !== FORMAT_VERSION) {
    throw new Error(`its format-version is '${data['format-version'] ?? ''}', and this release reads ${FORMAT_VERSION}. Run the release that wrote it`);
  }
  const checked = <T>(name: string, value: T, holds: (value: T) => unknown): T => {
    try {
      if (holds(value)) {
        return value;
      }
    } catch {
      // Reported below, without the parser's words.
    }
    throw new Error(`its ${name} is missing or damaged. Delete the Secret, and the leader writes it again`);
  };
  const credential = (prefix: string): Credential => checked(
    `${prefix}.crt, ${prefix}.key or ${prefix}.root`,
    { certificate: data[`${prefix}.crt`] ?? '', key: data[`${prefix}.key`] ?? '', root: data[`${prefix}.root`] ?? '' },
    (value) => matchesKey(value) && fingerprint(value.root),
  );
  const phase = checked('phase', data.phase ?? '', (value) => ['Stable', 'Publishing', 'Switching'].includes(value));
  return {
    current: credential('current'),
    next: phase === 'Publishing' ? credential('next') : undefined,
    previousRoot: phase === 'Switching' ? checked('previous.root', data['previous.root'] ?? '', fingerprint) : undefined,
    source: data.source === 'supplied' ? 'supplied' : 'generated',
    request: data.request ?? '',
    sinceMs: Date.parse(data.since ?? '') || 0,
  };
}
