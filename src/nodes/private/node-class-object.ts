import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct, IConstruct } from 'constructs';
import { ManifestSet } from '../../manifests/manifest-set';
import { checkName } from '../../manifests/workload';
import { INodeClass, NodeClassOptions } from '../node-class';

/** Applies a node class after `needs`, and so deletes it, which waits for its nodes, before them. */
export function applyNodeClass(
  nodeClass: INodeClass & Construct, options: NodeClassOptions, role: iam.IRole, own: object, needs: IConstruct[],
): void {
  const { cluster, apiGroup, kind, nodeClassName: name } = nodeClass;
  checkName(nodeClass, 'nodeClassName', name);
  const subnets = cluster.vpc.selectSubnets(options.subnets);
  const spec = {
    role: role.roleName,
    subnetSelectorTerms: subnets.subnetIds.map((id) => ({ id })),
    securityGroupSelectorTerms: [cluster.clusterSecurityGroup, ...options.securityGroups ?? []].map((group) => ({ id: group.securityGroupId })),
    tags: options.tags,
    ...own,
    ...options.spec,
  };
  const set = new ManifestSet(nodeClass, 'Object', { cluster, afterNodegroups: false });
  set.add({ apiVersion: `${apiGroup}/v1`, kind, metadata: { name }, spec });
  set.node.addDependency(role, subnets.internetConnectivityEstablished, ...needs);
}
