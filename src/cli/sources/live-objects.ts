/** Reads what decides rights inside a live cluster. A list that is refused is named, and the rest is still used. */
import { DescribePodIdentityAssociationCommand, EKSClient, paginateListPodIdentityAssociations } from '@aws-sdk/client-eks';
import { RBAC_GROUP } from '../../contract/rbac';
import { ClusterAccess } from '../../review/model/access';
import { ClusterObject, Unread } from '../../review/model/objects';
import { clusterObject } from '../../review/read/objects';
import { inWords } from '../../review/words';
import { KubeClient, KubeObject, isForbidden, isUnauthorized } from '../../runtime/kube';
import { collect, concurrently } from '../aws';

/** `rights` needs roles and bindings. `paths` also needs service accounts, pods and Pod Identity. */
export type Depth = 'rights' | 'paths';

export type LiveObjects = Pick<ClusterAccess, 'objects' | 'hasLiveObjects' | 'unread'>;

interface Listing {
  readonly what: string;
  readonly onlyForPaths: boolean;
  read(): Promise<ClusterObject[]>;
}

const PAGE_TIMEOUT_MS = 15_000;
const RBAC_KINDS = ['ClusterRole', 'ClusterRoleBinding', 'Role', 'RoleBinding'];

/** @param connect throws if there is no way to the API server */
export async function readLiveObjects(eks: EKSClient, clusterName: string, depth: Depth, connect: () => KubeClient): Promise<LiveObjects> {
  let client: KubeClient | undefined;
  const listing = (apiVersion: string, kind: string, fieldSelector?: string): Listing => ({
    what: `${kind}s`,
    onlyForPaths: apiVersion === 'v1',
    read: async () => {
      client ??= connect();
      // No Secret's value is ever fetched.
      const options = { fieldSelector, metadataOnly: kind === 'Secret', timeoutMs: PAGE_TIMEOUT_MS };
      return (await client.list({ apiVersion, kind }, { ...options, transform: (item) => liveObject({ ...item, apiVersion, kind }) })).items;
    },
  });
  const listings = [
    ...RBAC_KINDS.map((kind) => listing(`${RBAC_GROUP}/v1`, kind)),
    ...depth === 'paths' ? [
      listing('v1', 'ServiceAccount'),
      listing('v1', 'Pod', 'status.phase!=Succeeded,status.phase!=Failed'),
      { ...listing('v1', 'Secret', 'type=kubernetes.io/service-account-token'), what: 'token Secrets' },
      { what: 'Pod Identity associations', onlyForPaths: true, read: () => podIdentities(eks, clusterName) },
    ] : [],
  ];
  const results = await Promise.allSettled(listings.map(({ read }) => read()));
  client?.close();

  const failures = new Map<string, Listing[]>();
  results.forEach((result, index) => {
    if (result.status === 'rejected') {
      const why = reasonOf(result.reason);
      failures.set(why, [...failures.get(why) ?? [], listings[index]]);
    }
  });
  return {
    objects: results.flatMap((result) => (result.status === 'fulfilled' ? result.value : [])),
    hasLiveObjects: [...failures.values()].flat().every(({ onlyForPaths }) => onlyForPaths),
    unread: [...failures].map(([why, failed]): Unread => ({
      what: `the cluster's ${inWords(failed.map(({ what }) => what))}, since ${why}`,
      onlyForPaths: failed.every(({ onlyForPaths }) => onlyForPaths),
    })),
  };
}

function liveObject(manifest: KubeObject): ClusterObject {
  const { name, labels } = manifest.metadata;
  const builtIn = labels?.['kubernetes.io/bootstrapping'] === 'rbac-defaults' || name.startsWith('eks:');
  return { ...clusterObject(manifest, 'default')!, builtIn };
}

async function podIdentities(client: EKSClient, clusterName: string): Promise<ClusterObject[]> {
  const summaries = await collect(paginateListPodIdentityAssociations({ client }, { clusterName }), (page) => page.associations);
  return concurrently(summaries, async ({ associationId }): Promise<ClusterObject> => {
    const { association } = await client.send(new DescribePodIdentityAssociationCommand({ clusterName, associationId }));
    const { namespace, serviceAccount, roleArn, targetRoleArn } = association!;
    return { kind: 'PodIdentityAssociation', namespace: namespace!, name: serviceAccount!, roleArn: targetRoleArn || roleArn };
  });
}

function reasonOf(error: Error): string {
  if (isUnauthorized(error)) {
    return 'it does not let your credentials in. Give --role-arn a role that may list them';
  }
  return isForbidden(error) || error.name.startsWith('AccessDenied') ? 'you may not list them' : error.message.replace(/\.$/, '');
}
