import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { ClusterAccess } from '../../access/private/cluster-access';
import { networkOf } from '../../handler/handler';
import type { IAccessManagedCluster } from '../cluster-base';
import { AccessPolicy } from '../../access/policy';
import { AccessPrincipal } from '../../access/principal';

export const KUBECTL_GRANT_ID = 'KubectlProviderAccess';

/** Creates the kubectl provider of aws-eks-v2, as a cluster admin. */
export function createKubectlProvider(cluster: IAccessManagedCluster, options: eks.KubectlProviderOptions): eks.IKubectlProvider {
  const network = options.privateSubnets ? undefined : networkOf(ClusterAccess.of(cluster, cluster), cluster);
  const privateSubnets = options.privateSubnets ?? network?.vpc?.selectSubnets(network.vpcSubnets).subnets;
  const provider = new eks.KubectlProvider(cluster, 'KubectlProvider', { ...options, privateSubnets, cluster });
  const principal = AccessPrincipal.fromRole(provider.role!);
  const grant = cluster.grantAccess(KUBECTL_GRANT_ID, { principal, policies: [AccessPolicy.clusterAdmin()] });
  // aws-eks-v2 orders manifests after the provider's access only on its own cluster class. Every manifest refers to this child.
  provider.node.findChild('Provider').node.addDependency(grant);
  return provider;
}
