import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { eksV2EntryId } from './eks-v2';
import { AccessPolicy } from '../../access/policy';
import { AccessPrincipal } from '../../access/principal';
import { handlerNetwork } from '../../handler/network';
import { kubectlEntryPoint } from '../../private/cdk-internals';
import type { IAccessManagedCluster } from '../cluster-base';
import { ClusterHandle } from '../handle';

export const KUBECTL_GRANT_ID = 'KubectlProviderAccess';

/** Creates the kubectl provider of aws-eks-v2, as a cluster admin. */
export function createKubectlProvider(cluster: IAccessManagedCluster, options: eks.KubectlProviderOptions): eks.IKubectlProvider {
  const handle = ClusterHandle.of(cluster, cluster);
  const network = options.privateSubnets ? undefined : handlerNetwork(handle, cluster);
  const privateSubnets = options.privateSubnets ?? network?.vpc?.selectSubnets(network.vpcSubnets).subnets;
  const provider = new eks.KubectlProvider(cluster, 'KubectlProvider', { ...options, privateSubnets, cluster });
  const principal = AccessPrincipal.fromRole(provider.role!);
  const keepLogicalId = handle.settings.fromEksV2 && eksV2EntryId(cluster, 'ClusterAdminRoleAccess');
  const grant = cluster.grantAccess(KUBECTL_GRANT_ID, { principal, policies: [AccessPolicy.clusterAdmin()], keepLogicalId });
  // aws-eks-v2 orders manifests after the provider's access only on its own cluster class.
  kubectlEntryPoint(provider).node.addDependency(grant);
  return provider;
}
