import type { Aws } from '.';
import { AwsError, HttpRequest, NotModelled, Operation, jsonParameters, jsonResult } from './service';
import type { Properties } from '../cloudformation/resource';

/** Serves GetResource, for what the lookup of a cluster reads. */
export class CloudControl {
  private readonly readers: Record<string, (identifier: string) => Properties | undefined> = {
    'AWS::EKS::Cluster': (name) => this.cluster(name),
    'AWS::EC2::SecurityGroup': (id) => this.securityGroup(id),
  };

  public constructor(private readonly aws: Aws) {}

  public route(request: HttpRequest): Operation {
    const { action, input: { TypeName, Identifier } } = jsonParameters(request);
    if (action !== 'GetResource' || !this.readers[TypeName]) {
      throw new NotModelled(`Cloud Control's ${action} of ${TypeName}`);
    }
    return {
      action: 'cloudformation:GetResource',
      resource: '*',
      run: () => {
        const properties = this.readers[TypeName](Identifier);
        if (!properties) {
          throw new AwsError('ResourceNotFoundException', `${TypeName} with identifier '${Identifier}' was not found.`);
        }
        return jsonResult({ TypeName, ResourceDescription: { Identifier, Properties: JSON.stringify(properties) } });
      },
    };
  }

  private cluster(name: string): Properties | undefined {
    const { eks } = this.aws;
    const cluster = eks.clusters.get(name);
    if (!cluster) {
      return undefined;
    }
    const { serviceIpv6Cidr, options: { serviceIpv4Cidr = '172.20.0.0/16' } } = cluster;
    const declared = this.aws.deployed('AWS::EKS::Cluster').find(({ physicalId }) => physicalId === name)?.properties;
    return {
      Name: name,
      Arn: cluster.arn,
      Version: cluster.version,
      Endpoint: eks.plane.server,
      CertificateAuthorityData: btoa(eks.plane.ca),
      ClusterSecurityGroupId: cluster.securityGroupId,
      AccessConfig: { AuthenticationMode: cluster.mode },
      KubernetesNetworkConfig: serviceIpv6Cidr
        ? { IpFamily: 'ipv6', ServiceIpv6Cidr: serviceIpv6Cidr }
        : { IpFamily: 'ipv4', ServiceIpv4Cidr: serviceIpv4Cidr },
      ResourcesVpcConfig: { EndpointPublicAccess: true, PublicAccessCidrs: ['0.0.0.0/0'], ...declared?.ResourcesVpcConfig },
    };
  }

  private securityGroup(id: string): Properties | undefined {
    const cluster = [...this.aws.eks.clusters.values()].find(({ securityGroupId }) => securityGroupId === id);
    if (!cluster) {
      const group = this.aws.deployed('AWS::EC2::SecurityGroup').find(({ physicalId }) => physicalId === id);
      return group && { GroupId: id, ...group.properties };
    }
    const subnet = this.aws.ec2.subnets.get(this.cluster(cluster.name)!.ResourcesVpcConfig.SubnetIds?.[0]);
    if (!subnet) {
      throw new NotModelled(`the VPC of the cluster ${cluster.name}, whose subnets no stack made`);
    }
    return { GroupId: id, VpcId: subnet.vpcId };
  }
}
