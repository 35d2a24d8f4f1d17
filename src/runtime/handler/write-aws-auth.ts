import { isDeepStrictEqual } from 'node:util';
import { AWS_AUTH, AwsAuthChange, AwsAuthContent, editAwsAuth } from '../../contract/aws-auth';
import { CLUSTER_ADMINS_GROUP } from '../../contract/resources';
import { KubeClient, KubeObject, isConflict, isNotFound, sleep } from '../kube';

const RBAC = 'rbac.authorization.k8s.io';
const FIELD_MANAGER = 'eks-access';
const MAX_PAUSE_MS = 15_000;

export interface WriteOptions {
  readonly signal: AbortSignal;
  /** Called before each attempt to write the ConfigMap. */
  readonly willWrite?: () => void;
}

/** Makes a change of owners in one write, starting again whenever someone else writes first. It is safe to repeat, and returns the result. */
export async function writeAwsAuth(client: KubeClient, change: AwsAuthChange, { signal, willWrite }: WriteOptions): Promise<AwsAuthContent> {
  const options = { signal, fieldManager: FIELD_MANAGER };
  let bound = !change.claim?.rows.some((row) => row.groups.includes(CLUSTER_ADMINS_GROUP));
  for (let attempt = 0; ; attempt++) {
    const started = Date.now();
    const live = await client.get(AWS_AUTH, { signal });
    const before = { data: live?.data ?? {}, annotations: live?.metadata.annotations ?? {} };
    const edit = editAwsAuth(before, change);
    const { data, annotations } = edit;
    try {
      if (!bound) {
        await bindClusterAdmins(client, signal);
        bound = true;
      }
      // Spread, because parsed JSON need not share this realm's prototypes.
      if (isDeepStrictEqual({ ...before.data }, data) && isDeepStrictEqual({ ...before.annotations }, annotations)) {
        return edit;
      }
      willWrite?.();
      if (live) {
        await client.replace({ ...live, metadata: { ...live.metadata, annotations }, data }, options);
      } else {
        const { apiVersion, kind, namespace, name } = AWS_AUTH;
        await client.create({ apiVersion, kind, metadata: { namespace, name, annotations }, data }, options);
      }
      return edit;
    } catch (error) {
      if (!isConflict(error) && !(live && isNotFound(error))) {
        throw error;
      }
      // An attempt loses to any write while it lasts, so the slower attempts are, the further apart they must be.
      await sleep(Math.random() * Math.min(MAX_PAUSE_MS, (Date.now() - started + 50) * 2 ** Math.min(attempt + 1, 6)), signal);
      if (signal.aborted) {
        throw new Error(`Others changed kube-system/aws-auth during each of ${attempt + 1} attempts. Find what keeps writing it`, { cause: error });
      }
    }
  }
}

/** The binding is never deleted: access entries carry the group too, and no owner can know that it is the last. */
async function bindClusterAdmins(client: KubeClient, signal: AbortSignal): Promise<void> {
  const options = { signal, fieldManager: FIELD_MANAGER };
  const type = { apiVersion: `${RBAC}/v1`, kind: 'ClusterRoleBinding' };
  const subject = { apiGroup: RBAC, kind: 'Group', name: CLUSTER_ADMINS_GROUP };
  const roleRef = { apiGroup: RBAC, kind: 'ClusterRole', name: 'cluster-admin' };
  const live: KubeObject | undefined = await client.get({ ...type, name: CLUSTER_ADMINS_GROUP }, { signal });
  const subjects: { kind: string; name: string }[] = live?.subjects ?? [];
  if (!live) {
    await client.create({ ...type, metadata: { name: CLUSTER_ADMINS_GROUP }, roleRef, subjects: [subject] }, options);
  } else if (live.roleRef.name !== roleRef.name) {
    throw new Error(`The ClusterRoleBinding ${CLUSTER_ADMINS_GROUP} binds '${live.roleRef.name}', not cluster-admin. Delete it, and try again`);
  } else if (!subjects.some(({ kind, name }) => kind === subject.kind && name === subject.name)) {
    await client.replace({ ...live, subjects: [...subjects, subject] }, options);
  }
}
