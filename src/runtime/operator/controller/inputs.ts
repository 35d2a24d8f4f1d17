import { createHash } from 'node:crypto';
import { Access, SecretData, SecretValue } from './access';
import { Pass } from './pass';
import { ANNOTATIONS } from '../../../contract/apply';
import { Connection } from '../identity/connections';
import { failed } from '../result';
import { ResolvedSource } from '../sources/archives';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** Everything that a render depends on, but for its lookups. */
export interface Inputs {
  readonly offer: ResolvedSource;
  readonly valuesFrom: readonly SecretValue[];
  readonly substituteFrom: readonly SecretData[];
  /** A new one is a new revision, which runs upgrade hooks again. */
  readonly digest: string;
}

/** These say when to work, not what to apply. */
const SCHEDULING = ['suspend', 'sticky', 'requeueInterval', 'retryInterval', 'reapplyInterval', 'timeout', 'rollback'];
/** A spec can name one large Secret any number of times, and the operator's memory is every tenant's. */
const MAX_SECRET_BYTES = 2 * 2 ** 20;

export async function readInputs(pass: Pass, access: Access, local: Connection, offer: ResolvedSource): Promise<Inputs> {
  const { spec, metadata } = pass.component;
  let total = 0;
  const count = (bytes: number): void => {
    total += bytes;
    if (total > MAX_SECRET_BYTES) {
      throw failed('InvalidSpec', 'The Secrets of valuesFrom and substituteFrom hold more than 2 MiB together. Move bulky data into the source.');
    }
  };
  const valuesFrom: SecretValue[] = [];
  for (const reference of spec.valuesFrom ?? []) {
    const value = await access.secretValue(pass, local, reference, 'values');
    count(value.bytes.length);
    valuesFrom.push(value);
  }
  const substituteFrom: SecretData[] = [];
  for (const { name } of spec.postBuild?.substituteFrom ?? []) {
    const secret = await access.secret(pass, local, name);
    Object.entries(secret.data).forEach(([key, value]) => count(key.length + Buffer.byteLength(value ?? '', 'base64')));
    substituteFrom.push(secret);
  }
  // The API server sorts keys, so this text is stable. A Secret's uid is a salt that readers of the status need not know.
  const digest = createHash('sha256').update(JSON.stringify([
    Object.entries(spec).filter(([field]) => !SCHEDULING.includes(field)),
    Object.entries(metadata.annotations ?? {}).filter(([name]) => name !== ANNOTATIONS.digest && name !== LAST_APPLIED),
    offer.artifact.digest,
    valuesFrom.map(({ uid, bytes }) => [uid, bytes.toString('base64')]),
    substituteFrom,
  ])).digest('hex');
  return { offer, valuesFrom, substituteFrom, digest };
}
