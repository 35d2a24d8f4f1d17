import { Stack, StackProps } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { ClusterLoggingTypes, KubernetesVersion, TaintEffect } from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { AccessEntryGrant, AccessManagedCluster, AccessPolicy, AccessPrincipal, NodeImage, SelfManagedNodegroup } from 'cdk-eks-access';
import { Construct } from 'constructs';

export interface AccessStackProps extends StackProps {
  /** To deploy the example, give a role and a user that exist: EKS refuses the made-up ones. */
  readonly developers?: AccessPrincipal;
  readonly auditor?: AccessPrincipal;
}

/** A new cluster on access entries, with three kinds of nodes and three kinds of people. It has no Lambda function. */
export class AccessStack extends Stack {
  public readonly cluster: AccessManagedCluster;
  public readonly adminRole: iam.IRole;

  constructor(scope: Construct, id: string, props: AccessStackProps = {}) {
    super(scope, id, props);
    const cluster = this.cluster = new AccessManagedCluster(this, 'Cluster', {
      clusterName: 'example',
      version: KubernetesVersion.of('1.35'),
      bootstrapClusterCreatorAdminPermissions: false,
      clusterLogging: Object.values(ClusterLoggingTypes),
    });

    new SelfManagedNodegroup(this, 'Linux', { cluster });
    new SelfManagedNodegroup(this, 'Batch', {
      cluster,
      image: NodeImage.bottlerocket(),
      instanceTypes: [new ec2.InstanceType('c6i.large'), new ec2.InstanceType('c7i.large')],
      spot: true,
      minSize: 0,
      maxSize: 10,
      labels: { workload: 'batch' },
      taints: [{ key: 'workload', value: 'batch', effect: TaintEffect.NO_SCHEDULE }],
      autoscalerTags: true,
    });
    new SelfManagedNodegroup(this, 'Windows', { cluster, image: NodeImage.windows(), minSize: 1 });

    const adminRole = this.adminRole = new iam.Role(this, 'AdminRole', { assumedBy: new iam.AccountRootPrincipal() });
    new AccessEntryGrant(this, 'Admins', { cluster, principal: AccessPrincipal.fromRole(adminRole), policies: [AccessPolicy.clusterAdmin()] });

    const developers = props.developers ?? AccessPrincipal.fromArn('arn:aws:iam::111122223333:role/dev');
    new AccessEntryGrant(this, 'Developers', {
      cluster,
      principal: developers,
      policies: [AccessPolicy.edit({ namespaces: ['dev-*'] })],
      kubernetesGroups: ['developers'],
      username: 'dev:{{SessionName}}',
    });
    // A second grant for the same role goes into the same entry.
    cluster.grantAccess('DevelopersReadDefault', { principal: developers, policies: [AccessPolicy.view({ namespaces: ['default'] })] });

    const auditor = props.auditor ?? AccessPrincipal.fromArn('arn:aws:iam::111122223333:user/auditor');
    cluster.grantAccess('Auditor', { principal: auditor, policies: [AccessPolicy.view()] });
  }
}
