import { KubectlV34Layer } from '@aws-cdk/lambda-layer-kubectl-v34';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as events from 'aws-cdk-lib/aws-events';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as sqs from 'aws-cdk-lib/aws-sqs';
import { IAM, synthesize } from './given';

// As examples/production.ts, with two things spared: the roles of the permission sets are known, and Karpenter's policy exists.
synthesize((stack, vpc) => {
  const cluster = new eks.Cluster(stack, 'Cluster', {
    clusterName: 'production',
    version: eks.KubernetesVersion.of('1.34'),
    vpc,
    vpcSubnets: [{ subnets: vpc.privateSubnets }],
    endpointAccess: eks.EndpointAccess.PRIVATE,
    clusterLogging: Object.values(eks.ClusterLoggingTypes),
    defaultCapacityType: eks.DefaultCapacityType.NODEGROUP,
    defaultCapacity: 0,
    kubectlProviderOptions: { kubectlLayer: new KubectlV34Layer(stack, 'Kubectl') },
  });
  const sso = `${IAM}:role/aws-reserved/sso.amazonaws.com/AWSReservedSSO`;
  cluster.grantClusterAdmin('Admins', `${sso}_Admin_0123456789abcdef`);
  cluster.grantAccess('Developers', `${sso}_Developer_0123456789abcdef`, [
    eks.AccessPolicy.fromAccessPolicyName('AmazonEKSEditPolicy', { accessScopeType: eks.AccessScopeType.NAMESPACE, namespaces: ['shop'] }),
  ]);
  cluster.addNodegroupCapacity('System', { instanceTypes: [new ec2.InstanceType('m7i.large')], minSize: 2, maxSize: 3 });
  cluster.addFargateProfile('Batch', { selectors: [{ namespace: 'batch' }] });
  ['vpc-cni', 'kube-proxy', 'coredns'].forEach((addonName) => new eks.Addon(stack, addonName, { cluster, addonName }));

  const namespaces = cluster.addManifest('Namespaces', ...['shop', 'batch'].map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })));
  const identity = (namespace: string, name: string, actions: string[], identityType = eks.IdentityType.POD_IDENTITY): eks.ServiceAccount => {
    const account = cluster.addServiceAccount(name, { namespace, name, identityType });
    account.node.addDependency(namespaces);
    account.addToPrincipalPolicy(new iam.PolicyStatement({ actions, resources: ['*'] }));
    return account;
  };
  identity('shop', 'web', ['sqs:SendMessage']);
  identity('batch', 'reports', ['s3:GetObject'], eks.IdentityType.IRSA);
  identity('kube-system', 'external-dns', ['route53:ChangeResourceRecordSets']);
  identity('kube-system', 'karpenter', ['sqs:ReceiveMessage']).role.addManagedPolicy(iam.ManagedPolicy.fromManagedPolicyName(stack, 'Policy', 'karpenter'));

  const nodeRole = new iam.Role(stack, 'NodeRole', { assumedBy: new iam.ServicePrincipal('ec2.amazonaws.com') });
  new eks.AccessEntry(stack, 'NodeAccess', { cluster, principal: nodeRole.roleArn, accessPolicies: [], accessEntryType: eks.AccessEntryType.EC2_LINUX });
  const queue = new sqs.Queue(stack, 'Interruptions', { enforceSSL: true });
  for (const type of ['Health', 'Spot', 'Rebalance', 'State', 'Reservation']) {
    new events.CfnRule(stack, type, { eventPattern: { 'detail-type': [type] }, targets: [{ id: 'Queue', arn: queue.queueArn }] });
  }
  const [karpenter] = ['karpenter', 'external-dns', 'metrics-server']
    .map((chart) => cluster.addHelmChart(`${chart}-chart`, { chart, repository: 'https://charts.example.com', namespace: 'kube-system' }));
  cluster.addManifest('Pool',
    { apiVersion: 'karpenter.k8s.aws/v1', kind: 'EC2NodeClass', metadata: { name: 'default' }, spec: { role: nodeRole.roleName } },
    { apiVersion: 'karpenter.sh/v1', kind: 'NodePool', metadata: { name: 'apps' } }).node.addDependency(karpenter);
});
