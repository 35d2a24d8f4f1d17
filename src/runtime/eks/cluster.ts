import { DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { Mode, isMode } from '../../contract/modes';

/** A cluster as EKS describes it now. */
export interface LiveCluster {
  readonly name: string;
  readonly status: string;
  readonly mode: Mode;
  readonly version?: string;
  /** Absent while the cluster is being created. */
  readonly api?: { readonly server: string; readonly ca: string };
  /** Whether the endpoint is closed to some or all of the internet. */
  readonly restricted: boolean;
  readonly tags: Record<string, string>;
}

/** Undefined means that there is no such cluster. */
export async function findCluster(eks: EKSClient, name: string, abortSignal?: AbortSignal): Promise<LiveCluster | undefined> {
  const { cluster } = await eks.send(new DescribeClusterCommand({ name }), { abortSignal }).catch(ignoreMissing) ?? {};
  if (!cluster) {
    return undefined;
  }
  const mode = cluster.accessConfig?.authenticationMode ?? 'CONFIG_MAP';
  if (!isMode(mode)) {
    throw new Error(`The cluster '${name}' has the authentication mode ${mode}, which this release does not know. Upgrade cdk-eks-access`);
  }
  const ca = cluster.certificateAuthority?.data;
  const { endpointPublicAccess = true, publicAccessCidrs = [] } = cluster.resourcesVpcConfig ?? {};
  return {
    name,
    status: cluster.status ?? 'ACTIVE',
    mode,
    version: cluster.version,
    api: cluster.endpoint && ca ? { server: cluster.endpoint, ca: Buffer.from(ca, 'base64').toString() } : undefined,
    restricted: !endpointPublicAccess || (publicAccessCidrs.length > 0 && !publicAccessCidrs.includes('0.0.0.0/0')),
    tags: cluster.tags ?? {},
  };
}

/** For `catch`: EKS's answer for a cluster or an entry that is not there becomes undefined. */
export function ignoreMissing(error: unknown): undefined {
  if ((error as Error).name === 'ResourceNotFoundException') {
    return undefined;
  }
  throw error;
}
