import { App, Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';

export const IAM = 'arn:aws:iam::111122223333';
export const NAMESPACE = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'dev-a' } };

/** Synthesizes an app of one stack, around a VPC that exists. */
export function synthesize(build: (stack: Stack, vpc: ec2.IVpc) => void): void {
  const app = new App();
  const stack = new Stack(app, 'Main', { env: { account: '111122223333', region: 'us-east-1' } });
  build(stack, ec2.Vpc.fromVpcAttributes(stack, 'Vpc', {
    vpcId: 'vpc-0123456789abcdef0',
    availabilityZones: ['us-east-1a', 'us-east-1b'],
    privateSubnetIds: ['subnet-0123456789abcdef0', 'subnet-0123456789abcdef1'],
    privateSubnetRouteTableIds: ['rtb-0123456789abcdef0', 'rtb-0123456789abcdef1'],
  }));
  app.synth();
}
