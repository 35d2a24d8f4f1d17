import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { IConstruct } from 'constructs';
import { ClusterHandle } from '../cluster/handle';
import { fail } from '../private/diagnostics';
import { allow } from '../private/policies';

export type HandlerNetwork = Pick<lambda.FunctionProps, 'vpc' | 'vpcSubnets' | 'securityGroups'>;

const NETWORK_ACTIONS = [
  'ec2:AssignPrivateIpAddresses',
  'ec2:CreateNetworkInterface',
  'ec2:DeleteNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:UnassignPrivateIpAddresses',
];

/** Where a function must run to reach a restricted endpoint. It also calls AWS's APIs, so its subnets need a way out. */
export function handlerNetwork(handle: ClusterHandle, user: IConstruct): HandlerNetwork | undefined {
  const { cluster, settings } = handle;
  if (!settings.restrictedEndpoint && !settings.handlerSubnets && !settings.handlerSecurityGroups) {
    return undefined;
  }
  if (!settings.handlerSubnets && cluster.vpc.privateSubnets.length === 0) {
    fail(user, `this needs a Lambda function inside the VPC, because the endpoint of ${cluster.node.path} is private or restricted, but the VPC has `
      + 'no private subnet with egress. Add one, or give the cluster handlerSubnets that reach the APIs of EKS, STS and S3; of IAM for permission sets; '
      + 'of Auto Scaling for drain and waitForJoin; and of CloudFormation for waitForJoin and for adopt with a removalPolicy.');
  }
  return {
    vpc: cluster.vpc,
    vpcSubnets: settings.handlerSubnets ?? { subnetType: ec2.SubnetType.PRIVATE_WITH_EGRESS },
    securityGroups: settings.handlerSecurityGroups ?? [cluster.clusterSecurityGroup],
  };
}

/**
 * What Lambda needs of the function's role for network interfaces.
 *
 * It deletes them some 20 minutes after a function has left its VPC, and one that it may not delete keeps the VPC for ever. Synth cannot
 * know where the function was, so one outside a VPC keeps that permission: for Lambda itself, and not for the function's code.
 */
export function networkStatement(inVpc: boolean): iam.PolicyStatement {
  if (inVpc) {
    return allow(NETWORK_ACTIONS, '*');
  }
  return new iam.PolicyStatement({
    actions: ['ec2:DeleteNetworkInterface', 'ec2:DescribeNetworkInterfaces'],
    resources: ['*'],
    conditions: { Null: { 'lambda:SourceFunctionArn': 'true' } },
  });
}
