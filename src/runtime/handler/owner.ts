import { createHash } from 'node:crypto';
import { ResourceRequest } from './resource';
import { Owner, ownerId } from '../../contract/aws-auth';

const PREFIX = 'v1/';

/** What a request does to the owners of something shared. */
export interface OwnerChange {
  /** Who claims, or in a Delete who leaves. */
  readonly owner: Owner;
  readonly physicalId: string;
  /** Whether the owner leaves, as in a Delete. */
  readonly leaves: boolean;
  /** In an Update, the owner that CloudFormation knows so far. */
  readonly current?: Owner;
  /** An Update to the content that is already in force, as when a failed Update is rolled back. It must not fail. */
  readonly unchanged: boolean;
  releases(owner: Owner): boolean;
}

/**
 * An owner is one content of one resource, and the physical id names it. Every change of content is therefore a replacement: the new
 * owner claims, and the old one keeps its claim until CloudFormation deletes it in the clean-up, when nothing can roll back any more.
 *
 * @param content must be the same for the same meaning, in every release
 */
export function ownerChange({ type, stackId, logicalId, physicalId }: ResourceRequest<unknown>, content: unknown): OwnerChange {
  const stack = `${stackId.split('/')[1] ?? 'stack'}/${digest(stackId, 8)}`;
  const derived: Owner = { stack, resource: logicalId, revision: revisionOf(content) };
  // An id that CloudFormation invented names nobody, but its properties name the owner that the cancelled Create may have recorded.
  const [, revision] = /^v1\/.*\/([\da-f]{16})$/.exec(physicalId ?? '') ?? [];
  const current = revision ? { ...derived, revision } : undefined;
  if (type === 'Delete') {
    return departureOf(current ?? derived);
  }
  return {
    owner: derived,
    physicalId: PREFIX + ownerId(derived),
    leaves: false,
    current,
    unchanged: revision === derived.revision,
    // CloudFormation never heard of the owner that a failed Update wrote, and gives up on one whose clean-up failed.
    releases: (other) => type === 'Update' && other.stack === stack && other.resource === logicalId
      && other.revision !== derived.revision && other.revision !== revision,
  };
}

export function departureOf(owner: Owner): OwnerChange {
  return { owner, physicalId: PREFIX + ownerId(owner), leaves: true, unchanged: false, releases: (other) => ownerId(other) === ownerId(owner) };
}

export function revisionOf(content: unknown): string {
  return digest(JSON.stringify(content), 16);
}

export function digest(text: string, length: number): string {
  return createHash('sha256').update(text).digest('hex').slice(0, length);
}
