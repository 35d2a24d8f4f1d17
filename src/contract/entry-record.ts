import { createHash } from 'node:crypto';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { Owner, ownerId } from './aws-auth/ownership';
import { EntryState } from './entry-state';

/** The record lives in the entry's own tags, so that it is found under any logical id and goes when the entry goes. */
const RECORD_TAG = /^eks-access\.dev\/v(\d+)\/([^/]+)\/(\d+)$/;
const VERSION = '1';
const EARLIER = 'earlier';
const MAX_TAG_VALUE = 256;

export interface EntryClaim {
  readonly owner: Owner;
  /** Higher is newer. */
  readonly order: number;
  readonly state: EntryState;
}

export interface EarlierState extends EntryState {
  /** Set if there is nothing to put back: an owner created the entry, or has asked for its deletion. */
  readonly absent?: boolean;
}

export interface EntryRecord {
  /** The entry before its first owner. Absent: it is not adopted. */
  readonly earlier?: EarlierState;
  /** The oldest first. */
  readonly claims: EntryClaim[];
}

export function isRecordTag(key: string): boolean {
  return RECORD_TAG.test(key);
}

export function readEntryRecord(principalArn: string, tags: Record<string, string>): EntryRecord {
  const parts = new Map<string, string[]>();
  for (const [key, value] of Object.entries(tags).filter(([name]) => isRecordTag(name))) {
    const [, version, name, index] = RECORD_TAG.exec(key)!;
    if (version !== VERSION) {
      throw new Error(`The access entry of ${principalArn} has the tag ${key}, of format version ${version}. Upgrade cdk-eks-access`);
    }
    parts.set(name, Object.assign(parts.get(name) ?? [], { [index]: value }));
  }
  const decode = (name: string) => {
    try {
      return JSON.parse(inflateRawSync(Buffer.from(parts.get(name)!.join(''), 'base64')).toString());
    } catch (cause) {
      throw new Error(`The tags eks-access.dev/v${VERSION}/${name}/* on the access entry of ${principalArn} are damaged. `
        + 'Remove all its eks-access.dev/ tags: the entry then stays as it is now', { cause });
    }
  };
  const claims: EntryClaim[] = [...parts.keys()].filter((name) => name !== EARLIER).sort().map(decode);
  return { earlier: parts.has(EARLIER) ? decode(EARLIER) : undefined, claims: claims.sort((a, b) => a.order - b.order) };
}

export function earlierTags(state: EarlierState): Record<string, string> {
  return encode(EARLIER, state);
}

export function claimTags(claim: EntryClaim): Record<string, string> {
  return encode(nameOf(claim.owner), claim);
}

/** The keys among `tags` that hold an owner's claim or, without an owner, the earlier state. */
export function recordKeys(tags: Record<string, string>, owner?: Owner): string[] {
  return Object.keys(tags).filter((key) => RECORD_TAG.exec(key)?.[2] === (owner ? nameOf(owner) : EARLIER));
}

function nameOf(owner: Owner): string {
  return createHash('sha256').update(ownerId(owner)).digest('hex').slice(0, 12);
}

function encode(name: string, value: unknown): Record<string, string> {
  const parts = deflateRawSync(JSON.stringify(value), { level: 9 }).toString('base64').match(new RegExp(`.{1,${MAX_TAG_VALUE}}`, 'g'))!;
  return Object.fromEntries(parts.map((part, index) => [`eks-access.dev/v${VERSION}/${name}/${index}`, part]));
}
