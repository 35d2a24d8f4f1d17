import { Stack, StackProps, Validations } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as s3 from 'aws-cdk-lib/aws-s3';
import * as sqs from 'aws-cdk-lib/aws-sqs';
import {
  AccessManagedCluster, AccessPolicy, AccessPrincipal, ClusterAddon, ComponentOperator, FargateProfile, Karpenter, ManagedNodegroup, WorkloadIdentity,
  WorkloadIdentityType,
} from 'cdk-eks-access';
import { Construct } from 'constructs';

export interface ProductionStackProps extends StackProps {
  readonly vpc: ec2.IVpc;
  /** Raise it by one minor version at a time. */
  readonly version: string;
  /** A repository that holds copies of the charts. */
  readonly chartMirror?: string;
}

/** A private cluster with a system group, Karpenter and Fargate; single sign-on; three workloads with roles; and two charts beside Karpenter's. */
export class ProductionStack extends Stack {
  constructor(scope: Construct, id: string, { vpc, version, chartMirror, ...props }: ProductionStackProps) {
    super(scope, id, props);
    const cluster = new AccessManagedCluster(this, 'Cluster', {
      clusterName: 'production',
      version: eks.KubernetesVersion.of(version),
      vpc,
      endpointAccess: eks.EndpointAccess.PRIVATE,
      clusterLogging: Object.values(eks.ClusterLoggingTypes),
    });
    cluster.grantAccess('Admins', { principal: AccessPrincipal.fromPermissionSet('Admin'), policies: [AccessPolicy.clusterAdmin()] });
    cluster.grantAccess('Developers', { principal: AccessPrincipal.fromPermissionSet('Developer'), policies: [AccessPolicy.edit({ namespaces: ['shop'] })] });

    new ManagedNodegroup(this, 'System', { cluster, instanceTypes: [new ec2.InstanceType('m7i.large')], minSize: 2, maxSize: 3 });
    new FargateProfile(this, 'Batch', { cluster, selectors: [{ namespace: 'batch' }] });
    for (const addonName of ['vpc-cni', 'kube-proxy', 'coredns']) {
      new ClusterAddon(this, addonName, { cluster, addonName });
    }

    const operator = new ComponentOperator(this, 'Operator', { cluster });
    const karpenter = new Karpenter(this, 'Karpenter', { cluster, operator, repository: chartMirror });
    const nodeClass = karpenter.addNodeClass('Default', { amiAlias: 'bottlerocket@latest' });
    karpenter.addNodePool('Apps', { nodeClass, spot: true, limits: { cpu: '200' } });

    const shop = new WorkloadIdentity(this, 'Shop', {
      cluster, namespace: 'shop', serviceAccountName: 'web', createServiceAccount: true, createNamespace: true,
    });
    sqs.Queue.fromQueueArn(this, 'Orders', this.formatArn({ service: 'sqs', resource: 'orders' })).grantSendMessages(shop);
    const reports = new WorkloadIdentity(this, 'Reports', {
      cluster, namespace: 'batch', serviceAccountName: 'reports', createNamespace: true, type: WorkloadIdentityType.IRSA,
    });
    const catalog = s3.Bucket.fromBucketName(this, 'Catalog', 'example-catalog').arnForObjects('catalog.json');
    reports.role.addToPrincipalPolicy(new iam.PolicyStatement({ actions: ['s3:GetObject'], resources: [catalog] }));
    const dns = new WorkloadIdentity(this, 'Dns', { cluster, namespace: 'kube-system', serviceAccountName: 'external-dns' });
    dns.role.addToPrincipalPolicy(new iam.PolicyStatement({
      actions: ['route53:ChangeResourceRecordSets', 'route53:ListResourceRecordSets'], resources: [`arn:${this.partition}:route53:::hostedzone/Z0EXAMPLE`],
    }));
    dns.role.addToPrincipalPolicy(new iam.PolicyStatement({ actions: ['route53:ListHostedZones'], resources: ['*'] }));
    Validations.of(dns).acknowledge({ id: 'AwsSolutions-IAM5[Resource::*]', reason: 'ListHostedZones takes no resource.' });

    operator.addHelmChart('ExternalDns', {
      repository: chartMirror ?? 'https://kubernetes-sigs.github.io/external-dns',
      chart: 'external-dns',
      version: '1.19.0',
      namespace: 'kube-system',
      values: { serviceAccount: { name: dns.serviceAccountName }, extraArgs: ['--zone-id-filter=Z0EXAMPLE'] },
    }).node.addDependency(dns);
    operator.addHelmChart('MetricsServer', {
      repository: chartMirror ?? 'https://kubernetes-sigs.github.io/metrics-server', chart: 'metrics-server', version: '3.13.0', namespace: 'kube-system',
    });
  }
}
