import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { IConstruct } from 'constructs';
import { ClusterHandle } from '../cluster/handle';
import { fail } from '../private/diagnostics';

export type HandlerNetwork = Pick<lambda.FunctionProps, 'vpc' | 'vpcSubnets' | 'securityGroups'>;

/** Where a function must run to reach a restricted endpoint. It also calls EKS, STS and S3, so its subnets need a way out. */
export function handlerNetwork(handle: ClusterHandle, user: IConstruct): HandlerNetwork | undefined {
  const { cluster, settings } = handle;
  if (!settings.restrictedEndpoint && !settings.handlerSubnets) {
    return undefined;
  }
  if (!settings.handlerSubnets && cluster.vpc.privateSubnets.length === 0) {
    fail(user, `this needs a Lambda function inside the VPC, because the endpoint of ${cluster.node.path} is private or restricted, but the VPC has `
      + 'no private subnet with egress. Add one, or give the cluster handlerSubnets that reach the EKS, STS and S3 APIs.');
  }
  return {
    vpc: cluster.vpc,
    vpcSubnets: settings.handlerSubnets ?? { subnetType: ec2.SubnetType.PRIVATE_WITH_EGRESS },
    securityGroups: [cluster.clusterSecurityGroup],
  };
}
