import { EC2Client, paginateDescribeSubnets } from '@aws-sdk/client-ec2';
import { EKSClient } from '@aws-sdk/client-eks';
import { Stack } from 'aws-cdk-lib';
import { KubernetesVersion } from 'aws-cdk-lib/aws-eks-v2';
import { AwsOptions, callAws, clientConfig, describeCluster } from './aws';
import { CliError, EXIT } from './errors';
import { IAccessManagedCluster } from '../cluster/cluster-base';
import { AccessOptions } from '../cluster/cluster-props';
import { ImportedCluster } from '../cluster/imported-cluster';
import { AuthenticationMode } from '../cluster/modes';
import { isRestricted } from '../cluster/network';
import { requireEnvironment } from '../cluster/reach';
import { ClusterConfig, ExistingSubnet, fileSubnets, importVpc } from '../eksctl/config';

/** Imports the file's cluster as it is now, so that the assembly needs no lookup. */
export async function importLiveCluster(stack: Stack, config: ClusterConfig, access: AccessOptions, aws: AwsOptions): Promise<IAccessManagedCluster> {
  const { name, region } = config.metadata;
  const settings = clientConfig({ profile: aws.profile, region });
  const live = await describeCluster(new EKSClient(settings), name);
  if (!live.endpoint || !live.certificateAuthority?.data) {
    throw new CliError(`The cluster ${name} is ${live.status}, and has no endpoint yet. Try again when it is ACTIVE.`, EXIT.failure);
  }
  // An account in the stack's env would change the logical ids of its entries.
  requireEnvironment(stack, 'account', live.arn!.split(':')[4]);
  const { vpcId, subnetIds = [], clusterSecurityGroupId, endpointPublicAccess = true, publicAccessCidrs } = live.resourcesVpcConfig ?? {};
  const restrictedEndpoint = isRestricted({ privateAccess: true, publicAccess: endpointPublicAccess, publicCidrs: publicAccessCidrs });
  let subnets: ExistingSubnet[] = fileSubnets(config);
  const hasNodes = [config.nodeGroups, config.managedNodeGroups, config.fargateProfiles].some((list) => list?.length);
  if (subnets.length === 0 && (restrictedEndpoint || hasNodes)) {
    subnets = await callAws(`read the subnets of ${name}`, () => readSubnets(new EC2Client(settings), subnetIds));
  }
  return new ImportedCluster(stack, 'Existing', {
    ...access,
    clusterName: name,
    authenticationMode: (live.accessConfig?.authenticationMode ?? 'CONFIG_MAP') as AuthenticationMode,
    version: KubernetesVersion.of(live.version!),
    clusterEndpoint: live.endpoint,
    clusterCertificateAuthorityData: live.certificateAuthority.data,
    clusterSecurityGroupId,
    serviceCidr: live.kubernetesNetworkConfig?.serviceIpv6Cidr ?? live.kubernetesNetworkConfig?.serviceIpv4Cidr,
    vpc: subnets.length > 0 ? importVpc(stack, vpcId!, config.vpc?.cidr, subnets) : undefined,
  }, { restrictedEndpoint });
}

async function readSubnets(client: EC2Client, subnetIds: string[]): Promise<ExistingSubnet[]> {
  const subnets: ExistingSubnet[] = [];
  for await (const page of paginateDescribeSubnets({ client }, { SubnetIds: subnetIds })) {
    for (const subnet of page.Subnets ?? []) {
      // A node in a public subnet reaches the cluster only if it gets a public address.
      subnets.push({ id: subnet.SubnetId!, zone: subnet.AvailabilityZone!, cidr: subnet.CidrBlock, isPublic: subnet.MapPublicIpOnLaunch ?? false });
    }
  }
  // EC2 lists them in any order, and the template must not change with that.
  return subnets.sort((a, b) => Number(a.id > b.id) - Number(a.id < b.id));
}
