import { EksCluster, invalid, minorOf } from '../../aws/eks-cluster';
import { AwsError } from '../../aws/service';
import { Context, Properties, Resource, generatedName, inOneStep, same } from '../resource';

/** A change to one of these is a version update, which replaces the nodes. */
const VERSION_PROPERTIES = ['Version', 'ReleaseVersion', 'LaunchTemplate'];

export const nodegroup = inOneStep({
  createOnly: ['ClusterName', 'NodegroupName', 'NodeRole', 'AmiType', 'InstanceTypes', 'Subnets', 'DiskSize', 'RemoteAccess', 'CapacityType'],
  identifier: ({ ClusterName, NodegroupName }) => NodegroupName && `${ClusterName}/${NodegroupName}`,
  read(resource, { aws }) {
    const [clusterName, name] = resource.physicalId!.split('/');
    const cluster = aws.eks.clusters.get(clusterName);
    if (cluster?.managed.has(name)) {
      describe(resource, cluster, name);
    }
    return cluster?.managed.has(name) ?? false;
  },
  async put(resource, context, old) {
    const { eks } = context.aws;
    const { ClusterName, NodegroupName = generatedName(resource, context), NodeRole, AmiType, Version } = resource.properties;
    const cluster = eks.cluster(ClusterName);
    check(resource.properties, cluster, context);
    if (old) {
      update(resource, old, cluster);
      return;
    }
    if (cluster.managed.has(NodegroupName)) {
      throw new AwsError('ResourceInUseException', `NodeGroup already exists with name ${NodegroupName} and cluster name ${ClusterName}`, 409);
    }
    await eks.addManagedCompute(cluster, NodegroupName, NodeRole, /^WINDOWS/.test(AmiType) ? 'EC2_WINDOWS' : 'EC2_LINUX');
    cluster.managed.get(NodegroupName)!.version = Version ?? cluster.version;
    describe(resource, cluster, NodegroupName);
  },
  async remove({ properties, attributes }, { aws: { eks } }) {
    const [live, name] = [eks.clusters.get(properties.ClusterName), attributes.NodegroupName as string];
    if (live?.managed.has(name)) {
      await eks.removeManagedCompute(live, name);
    }
  },
});

function describe(resource: Resource, cluster: EksCluster, NodegroupName: string): void {
  resource.physicalId = `${cluster.name}/${NodegroupName}`;
  resource.attributes = { Arn: `${cluster.arn.replace(':cluster/', ':nodegroup/')}/${NodegroupName}/bed`, NodegroupName };
}

function check(properties: Properties, cluster: EksCluster, { aws }: Context): void {
  const { Version, ReleaseVersion, AmiType = 'CUSTOM', LaunchTemplate, DiskSize, RemoteAccess, InstanceTypes } = properties;
  if (Version !== undefined && minorOf(Version) > minorOf(cluster.version)) {
    throw invalid(`Nodegroup Kubernetes version ${Version} cannot be newer than the cluster's, ${cluster.version}`);
  }
  if (!LaunchTemplate) {
    return;
  }
  const data = aws.ec2.launchData(LaunchTemplate.Id, LaunchTemplate.Version ?? '$Default');
  if (data.ImageId && (Version || ReleaseVersion || AmiType !== 'CUSTOM')) {
    throw invalid('You cannot specify the field kubernetesVersion, releaseVersion or amiType when using custom AMIs.');
  }
  if (DiskSize || RemoteAccess || data.IamInstanceProfile || (data.InstanceType && InstanceTypes?.length)) {
    throw invalid('Disk size and remote access must be in the launch template, an instance profile must not, and instance types in one place.');
  }
}

function update({ properties, attributes }: Resource, old: Properties, cluster: EksCluster): void {
  const changed = Object.keys({ ...old, ...properties }).filter((name) => name !== 'ForceUpdateEnabled' && !same(old[name], properties[name]));
  if (!changed.some((name) => VERSION_PROPERTIES.includes(name))) {
    return;
  }
  if (!changed.every((name) => VERSION_PROPERTIES.includes(name))) {
    throw invalid('Version and ReleaseVersion updates cannot be combined with other updates');
  }
  if (old.LaunchTemplate?.Id !== properties.LaunchTemplate?.Id) {
    throw invalid('Cannot modify, add or remove the launch template of an existing nodegroup');
  }
  const live = cluster.managed.get(attributes.NodegroupName as string)!;
  if (minorOf(properties.Version) < minorOf(live.version!)) {
    throw invalid(`Requested Nodegroup Kubernetes version ${properties.Version} is invalid: it is older than ${live.version}`);
  }
  live.version = properties.Version ?? live.version;
  live.rollouts = (live.rollouts ?? 0) + 1;
}
