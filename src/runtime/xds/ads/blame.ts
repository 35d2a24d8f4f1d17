import { PROBE_MARK, XdsResource } from './resource';
import type { ObjectVersion } from '../model/types';

const MAX_MESSAGE_LENGTH = 300;

export interface Culprit {
  readonly subject: ObjectVersion;
  readonly message: string;
}

/**
 * Finds the routes or the Secret for which a proxy rejected a resource. The suspects are those that the last accepted version lacks.
 * Several are bisected with probes, which the proxy always rejects, so that no request is affected by the search.
 *
 * @param send gives the proxy's complaint about a probe, or undefined if it made none.
 */
export async function blame(
  rejected: XdsResource, accepted: XdsResource | undefined, message: string, send: (probe: XdsResource) => Promise<string | undefined>,
): Promise<Culprit[]> {
  const cleared = new Set(accepted?.origin?.subjects());
  const suspects = rejected.origin?.subjects().filter((subject) => !cleared.has(subject)) ?? [];
  const probe = rejected.origin?.probe;
  if (suspects.length <= 1 || !probe) {
    return suspects.map((subject) => ({ subject, message: summary(message) }));
  }
  // A client that does not report the probe's own fault would seem to reject every route.
  if (!(await send(probe([])))?.includes(PROBE_MARK)) {
    return [];
  }
  const culprits: Culprit[] = [];
  const groups = halves(suspects);
  for (let group = groups.pop(); group; group = groups.pop()) {
    const complaint = await send(probe(group));
    if (complaint === undefined) {
      break;
    }
    if (!complaint.includes(PROBE_MARK) || complaint.includes(CONSTRAINT)) {
      group.length === 1 ? culprits.push({ subject: group[0], message: summary(complaint) }) : groups.push(...halves(group));
    }
  }
  return culprits;
}

/** With this kind of fault, Envoy quotes the whole resource. */
const CONSTRAINT = 'Proto constraint validation failed';

/** Envoy's complaint, without the configuration that it may quote, which can hold keys and other people's routes. */
export function summary(message: string): string {
  const [line] = message.slice(Math.max(0, message.indexOf(CONSTRAINT))).trim().split(/\n|-----BEGIN|\): [a-z_]+:? [{"]/);
  return line.length > MAX_MESSAGE_LENGTH ? `${line.slice(0, MAX_MESSAGE_LENGTH)}...` : line || 'no reason was given';
}

function halves<T>(items: readonly T[]): T[][] {
  const middle = Math.floor(items.length / 2);
  return [items.slice(0, middle), items.slice(middle)];
}
