import { RemovalPolicy, Validations } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { CfnCluster } from 'aws-cdk-lib/aws-eks';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as logs from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { AutoMode } from './auto-mode';
import { MANAGED_CLUSTER_TAG } from '../../contract/assembly';
import { EndpointSettings } from '../../private/cdk-internals';
import { fail, warn } from '../../private/diagnostics';
import { AccessManagedClusterProps } from '../cluster-props';
import { AuthenticationMode } from '../modes';
import { controlPlaneSubnetIds } from '../network';

/** What the cluster's construct has settled before its resource is made. */
export interface ClusterParts {
  readonly name: string;
  readonly vpc: ec2.IVpc;
  readonly role: iam.IRole;
  readonly endpoint: EndpointSettings;
  readonly serviceIpv4Cidr?: string;
  readonly autoMode?: AutoMode;
}

export function createClusterResource(cluster: Construct, props: AccessManagedClusterProps, parts: ClusterParts): CfnCluster {
  const { endpoint, autoMode } = parts;
  const { remoteNetworks } = props;
  const logTypes = [...new Set(props.clusterLogging)];
  // What replaces the cluster is written out even at its default, so that spelling a default out later changes nothing.
  // aws-eks-v2 leaves it out, and then writing it is a change.
  const yes = props.fromEksV2 ? undefined : true;
  const switched = autoMode && { enabled: autoMode.compute.enabled };
  const resource = new CfnCluster(cluster, 'Resource', {
    name: parts.name,
    version: props.version.version,
    roleArn: parts.role.roleArn,
    accessConfig: {
      authenticationMode: props.authenticationMode ?? AuthenticationMode.API,
      bootstrapClusterCreatorAdminPermissions: props.bootstrapClusterCreatorAdminPermissions ?? yes,
    },
    bootstrapSelfManagedAddons: props.bootstrapSelfManagedAddons ?? yes,
    kubernetesNetworkConfig: {
      ipFamily: props.ipFamily ?? eks.IpFamily.IP_V4,
      serviceIpv4Cidr: parts.serviceIpv4Cidr,
      elasticLoadBalancing: switched,
    },
    computeConfig: autoMode?.compute,
    storageConfig: switched && { blockStorage: switched },
    resourcesVpcConfig: {
      subnetIds: controlPlaneSubnetIds(cluster, parts.vpc, props.vpcSubnets),
      securityGroupIds: props.securityGroups?.map((group) => group.securityGroupId),
      endpointPrivateAccess: endpoint.privateAccess,
      endpointPublicAccess: endpoint.publicAccess,
      publicAccessCidrs: endpoint.publicCidrs,
    },
    remoteNetworkConfig: remoteNetworks && {
      remoteNodeNetworks: [{ cidrs: remoteNetworks.nodeCidrs }],
      remotePodNetworks: remoteNetworks.podCidrs?.length ? [{ cidrs: remoteNetworks.podCidrs }] : undefined,
    },
    deletionProtection: props.deletionProtection,
    upgradePolicy: props.supportType && { supportType: props.supportType },
    zonalShiftConfig: props.zonalShift === undefined ? undefined : { enabled: props.zonalShift },
    controlPlaneScalingConfig: props.controlPlaneTier && { tier: props.controlPlaneTier },
    logging: logTypes.length > 0 ? { clusterLogging: { enabledTypes: logTypes.map((type) => ({ type })) } } : undefined,
    encryptionConfig: props.secretsEncryptionKey && [{ resources: ['secrets'], provider: { keyArn: props.secretsEncryptionKey.keyRef.keyArn } }],
    tags: Object.entries({ ...props.tags, [MANAGED_CLUSTER_TAG]: '1' }).map(([key, value]) => ({ key, value })),
  });
  if (props.secretsEncryptionKey) {
    Validations.of(resource).acknowledge({
      id: 'CloudFormation-Validate::W9009',
      reason: 'EncryptionConfig.Resources is deprecated, but AWS does not say what its absence means, and a change to it replaces the cluster.',
    });
  }
  // EKS needs the role's policies to delete the cluster.
  resource.node.addDependency(parts.role);
  if (props.logRetention !== undefined) {
    resource.node.addDependency(createLogGroup(cluster, props));
  }
  return resource;
}

function createLogGroup(cluster: Construct, { clusterName, logRetention, adoptLogGroup }: AccessManagedClusterProps): logs.LogGroup {
  if (clusterName === undefined) {
    fail(cluster, 'logRetention needs a clusterName: the log group is named after the cluster, and must exist before EKS creates it. Give one.');
  }
  const logGroupName = `/aws/eks/${clusterName}/cluster`;
  if (adoptLogGroup === undefined) {
    warn(cluster, 'logGroupMayExist', "If this cluster logs already, or an earlier one of its name did, EKS has made its log group, and the deployment fails with 'already exists'. "
      + 'Then set adoptLogGroup to true, and deploy with --import-existing-resources. Otherwise set it to false.');
  }
  const removalPolicy = adoptLogGroup ? RemovalPolicy.RETAIN : RemovalPolicy.DESTROY;
  return new logs.LogGroup(cluster, 'Logs', { logGroupName, retention: logRetention, removalPolicy });
}
