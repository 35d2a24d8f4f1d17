import { CfnOutput, Fn } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import type { IAccessManagedCluster } from './cluster-base';
import { byPath, logicalIdFor, topStack } from '../private/logical-ids';
import { referencedResource } from '../private/tokens';

/** The cluster's CA certificate, for use in `user`'s stack. It is longer than an export may be, so another stack reads a plain output. */
export function certificateAuthorityFor(user: IConstruct, cluster: IAccessManagedCluster): string {
  const value = cluster.clusterCertificateAuthorityData;
  const resource = referencedResource(value);
  if (!resource || topStack(resource) === topStack(user)) {
    return value;
  }
  const producer = topStack(resource);
  const id = logicalIdFor('CertificateAuthority', producer, byPath(resource));
  if (!producer.node.tryFindChild(id)) {
    new CfnOutput(producer, id, { value, description: "The cluster's CA certificate, for nodes in other stacks" }).overrideLogicalId(id);
  }
  topStack(user).addDependency(producer, `${user.node.path} needs the cluster's CA certificate`);
  return Fn.getStackOutput(producer.stackName, id);
}
