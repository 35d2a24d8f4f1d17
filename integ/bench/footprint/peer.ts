import { KubectlV34Layer } from '@aws-cdk/lambda-layer-kubectl-v34';
import * as cdk from 'aws-cdk-lib';
import * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import type * as v2 from 'aws-cdk-lib/aws-eks-v2';
import { IAM, NAMESPACE, synthesize } from './given';

// The two modules differ only in the cluster's props. Each is loaded on first use.
const old = process.env.PEER === 'aws-eks';
const eks = (old ? cdk.aws_eks : cdk.aws_eks_v2) as unknown as typeof v2;
const ownProps = (kubectlLayer: KubectlV34Layer): object => (old
  ? { kubectlLayer, authenticationMode: 'API' }
  : { kubectlProviderOptions: { kubectlLayer }, defaultCapacityType: eks.DefaultCapacityType.NODEGROUP });

synthesize((stack, vpc) => {
  const serviceIpv4Cidr = '172.20.0.0/16';
  const cluster = new eks.Cluster(stack, 'Cluster', {
    version: eks.KubernetesVersion.of('1.34'),
    vpc,
    vpcSubnets: [{ subnets: vpc.privateSubnets }],
    serviceIpv4Cidr,
    defaultCapacity: 0,
    ...ownProps(new KubectlV34Layer(stack, 'Kubectl')),
  });
  // Neither module has self-managed AL2023 or Windows nodes, so their images and user data are written out.
  const { clusterName: name, clusterEndpoint: apiServerEndpoint, clusterCertificateAuthorityData: certificateAuthority } = cluster;
  const spec = { cluster: { name, apiServerEndpoint, certificateAuthority, cidr: serviceIpv4Cidr } };
  const nodeConfig = stack.toJsonString({ apiVersion: 'node.eks.aws/v1alpha1', kind: 'NodeConfig', spec });
  const bootstrap = `<powershell>& "$env:ProgramFiles\\Amazon\\EKS\\Start-EKSBootstrap.ps1" -EKSClusterName '${name}' `
    + `-APIServerEndpoint '${apiServerEndpoint}' -Base64ClusterCA '${certificateAuthority}' -ServiceCIDR '${serviceIpv4Cidr}'</powershell>`;
  for (const [id, parameter, userData] of [
    ['Al2023', 'eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended', nodeConfig],
    ['Bottlerocket', 'bottlerocket/aws-k8s-1.34/x86_64/latest', ''],
    ['Windows', 'ami-windows-latest/Windows_Server-2022-English-Core-EKS_Optimized-1.34', bootstrap],
  ]) {
    const machineImage = ec2.MachineImage.fromSsmParameter(`/aws/service/${parameter}/image_id`, { userData: ec2.UserData.custom(userData) });
    const instanceType = new ec2.InstanceType('m6i.large');
    const group = new autoscaling.AutoScalingGroup(stack, id, { vpc, machineImage, instanceType, minCapacity: 1, maxCapacity: 3 });
    const options = { mapRole: false, bootstrapEnabled: id === 'Bottlerocket', machineImageType: eks.MachineImageType.BOTTLEROCKET };
    cluster.connectAutoScalingGroupCapacity(group, options);
    const accessEntryType = id === 'Windows' ? eks.AccessEntryType.EC2_WINDOWS : eks.AccessEntryType.EC2_LINUX;
    new eks.AccessEntry(stack, `${id}Access`, { cluster, principal: group.role.roleArn, accessPolicies: [], accessEntryType });
  }
  cluster.grantAccess('Admin', `${IAM}:role/admin`, [
    eks.AccessPolicy.fromAccessPolicyName('AmazonEKSClusterAdminPolicy', { accessScopeType: eks.AccessScopeType.CLUSTER }),
  ]);
  cluster.grantAccess('Viewer', `${IAM}:role/viewer`, [
    eks.AccessPolicy.fromAccessPolicyName('AmazonEKSViewPolicy', { accessScopeType: eks.AccessScopeType.NAMESPACE, namespaces: ['default', 'dev-*'] }),
  ]);
  new cdk.aws_eks.CfnAccessEntry(stack, 'User', { clusterName: name, principalArn: `${IAM}:user/auditor`, kubernetesGroups: ['group1', 'group2'] });
  cluster.addManifest('Namespace', NAMESPACE);
});
