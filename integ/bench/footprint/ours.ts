import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { KubernetesVersion } from 'aws-cdk-lib/aws-eks-v2';
import { AccessManagedCluster, AccessPolicy, AccessPrincipal, KubernetesResources, NodeImage, SelfManagedNodegroup } from 'cdk-eks-access';
import { IAM, NAMESPACE, synthesize } from './given';

synthesize((stack, vpc) => {
  const cluster = new AccessManagedCluster(stack, 'Cluster', { version: KubernetesVersion.of('1.34'), vpc });
  const images = { Al2023: NodeImage.amazonLinux2023(), Bottlerocket: NodeImage.bottlerocket(), Windows: NodeImage.windows() };
  for (const [id, image] of Object.entries(images)) {
    new SelfManagedNodegroup(stack, id, { cluster, image, instanceTypes: [new ec2.InstanceType('m6i.large')], minSize: 1, maxSize: 3 });
  }
  cluster.grantAccess('Admin', { principal: AccessPrincipal.fromArn(`${IAM}:role/admin`), policies: [AccessPolicy.clusterAdmin()] });
  cluster.grantAccess('Viewer', {
    principal: AccessPrincipal.fromArn(`${IAM}:role/viewer`),
    policies: [AccessPolicy.view({ namespaces: ['default', 'dev-*'] })],
  });
  cluster.grantAccess('User', { principal: AccessPrincipal.fromArn(`${IAM}:user/auditor`), kubernetesGroups: ['group1', 'group2'] });
  if (!process.env.NO_MANIFEST) {
    new KubernetesResources(stack, 'Namespace', { cluster, manifests: [NAMESPACE] });
  }
});
