import { CfnResource } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { ClusterAccess } from './cluster-access';
import { identifyCluster } from './identity';

/** The resources of one type, anywhere under `root`, that belong to the cluster: ours, and those of the CDK's own EKS modules. */
export function clusterResources<T>(root: IConstruct, access: ClusterAccess, ...types: string[]): (CfnResource & T)[] {
  return root.node.findAll().filter((child): child is CfnResource & T => {
    if (!CfnResource.isCfnResource(child) || !types.includes(child.cfnResourceType)) {
      return false;
    }
    const { clusterName } = child as { clusterName?: string };
    return clusterName !== undefined && child.stack.environment === access.stack.environment
      && (clusterName === access.cluster.clusterName || identifyCluster(clusterName, child).key === access.settings.identity.key);
  });
}
