import { gunzipSync, gzipSync } from 'node:zlib';
import { digest } from './owner';
import { Context } from './resource';
import { Owner, ownerId } from '../../contract/aws-auth';
import { KubernetesResourcesProperties } from '../../contract/kubernetes-resources';
import { InventoryItem } from '../apply';
import { KubeClient, KubeObject, ObjectRef } from '../kube';

/** One revision of one set of manifests, from before its first write until CloudFormation has deleted it. */
export interface SetRecord {
  readonly owner: Owner;
  /** Kept so that the revision can be applied again when a later one is rolled back. */
  readonly properties: KubernetesResourcesProperties;
  /** When it was last asked for, in milliseconds since the epoch. */
  readonly requestedAt: number;
  /** When its sweeps, in this revision or an earlier one, were first asked for. Older objects were there without it, and are left alone. */
  readonly sweepsSince: number;
  /** Whether it was ever applied in full. */
  succeeded: boolean;
  /** `Spared`: deleted, but for a Namespace or a CRD that holds another set's objects. */
  state: 'Live' | 'Deleting' | 'Spared';
  inventory: InventoryItem[];
}

/** The format of a record, which includes that of its inventory. */
const RECORD_VERSION = 1;
const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const NAMESPACE = 'kube-system';
const STACK_LABEL = 'eks-access.dev/stack';

/** A stack's records. They are Secrets because manifests may be. */
export class SetRecords {
  constructor(private readonly client: KubeClient, private readonly context: Context, private readonly stack: string) {}

  public async list(): Promise<SetRecord[]> {
    const options = { namespace: NAMESPACE, labelSelector: `${STACK_LABEL}=${digest(this.stack, 32)}`, signal: this.context.signal };
    return (await this.context.retry(() => this.client.list(SECRET, options))).items.map(decode);
  }

  public async save(record: SetRecord): Promise<void> {
    const { namespace, name } = refTo(record);
    const secret = {
      ...SECRET,
      metadata: {
        namespace,
        name,
        labels: { [STACK_LABEL]: digest(this.stack, 32) },
        annotations: { 'eks-access.dev/resource': ownerId(record.owner) },
      },
      type: 'eks-access.dev/manifest-record',
      data: { record: gzipSync(JSON.stringify({ ...record, version: RECORD_VERSION })).toString('base64') },
    };
    await this.context.retry(() => this.client.apply(secret, { fieldManager: 'eks-access', signal: this.context.signal }));
  }

  public async remove(record: SetRecord): Promise<void> {
    await this.context.retry(() => this.client.delete(refTo(record), { signal: this.context.signal }));
  }
}

function refTo({ owner }: SetRecord): ObjectRef {
  return { ...SECRET, namespace: NAMESPACE, name: `eks-access-manifests-${digest(ownerId(owner), 20)}` };
}

function decode(secret: KubeObject): SetRecord {
  const name = `The Secret ${NAMESPACE}/${secret.metadata.name}`;
  let record: SetRecord & { version: unknown };
  try {
    record = JSON.parse(gunzipSync(Buffer.from(secret.data.record, 'base64')).toString());
  } catch {
    throw new Error(`${name} is not a readable record of applied manifests. Restore it, or delete it and remove its objects by hand`);
  }
  if (record.version !== RECORD_VERSION) {
    throw new Error(`${name} has the format ${record.version}, and this handler knows only ${RECORD_VERSION}. Use a newer cdk-eks-access`);
  }
  return record;
}
