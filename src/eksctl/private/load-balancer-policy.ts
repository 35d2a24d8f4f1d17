import { Aws } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { allow } from '../../private/policies';

const REQUEST_TAG = 'aws:RequestTag/elbv2.k8s.aws/cluster';
const RESOURCE_TAG = 'aws:ResourceTag/elbv2.k8s.aws/cluster';

const UNCONDITIONAL = {
  'acm': 'DescribeCertificate ListCertificates',
  'cognito-idp': 'DescribeUserPoolClient',
  'ec2': `AuthorizeSecurityGroupIngress CreateSecurityGroup DescribeAccountAttributes DescribeAddresses DescribeAvailabilityZones DescribeCoipPools
    DescribeInstances DescribeInternetGateways DescribeIpamPools DescribeNetworkInterfaces DescribeRouteTables DescribeSecurityGroups
    DescribeSubnets DescribeTags DescribeVpcPeeringConnections DescribeVpcs GetCoipPoolUsage GetSecurityGroupsForVpc RevokeSecurityGroupIngress`,
  'elasticloadbalancing': `AddListenerCertificates CreateListener CreateRule DeleteListener DeleteRule Describe* ModifyListener ModifyRule
    RemoveListenerCertificates SetRulePriorities SetWebAcl`,
  'iam': 'GetServerCertificate ListServerCertificates',
  'shield': 'CreateProtection DeleteProtection DescribeProtection GetSubscriptionState',
  'waf-regional': 'AssociateWebACL DisassociateWebACL GetWebACL GetWebACLForResource',
  'wafv2': 'AssociateWebACL DisassociateWebACL GetWebACL GetWebACLForResource',
};
const ON_ITS_OWN = `DeleteLoadBalancer DeleteTargetGroup ModifyCapacityReservation ModifyIpPools ModifyListenerAttributes ModifyLoadBalancerAttributes
  ModifyTargetGroup ModifyTargetGroupAttributes SetIpAddressType SetSecurityGroups SetSubnets`;

/** What the AWS Load Balancer Controller does. It changes and deletes only what has its tag, and never moves that tag. */
export function loadBalancerStatements(): iam.PolicyStatement[] {
  const actionsOf = (service: string, names: string): string[] => names.split(/\s+/).map((name) => `${service}:${name}`);
  const elb = (names: string): string[] => actionsOf('elasticloadbalancing', names);
  const elbArns = (...kinds: string[]): string[] => kinds.map((kind) => `arn:${Aws.PARTITION}:elasticloadbalancing:*:*:${kind}/*`);
  const groups = [`arn:${Aws.PARTITION}:ec2:*:*:security-group/*`];
  const balancers = elbArns('targetgroup', 'loadbalancer/net', 'loadbalancer/app');
  const when = (actions: string[], resources: string[], conditions: Record<string, unknown>): iam.PolicyStatement =>
    new iam.PolicyStatement({ actions, resources, conditions });
  const isTagging = { Null: { [REQUEST_TAG]: 'false' } };
  const isItsOwn = { Null: { [RESOURCE_TAG]: 'false' } };
  const keepsTag = { Null: { [REQUEST_TAG]: 'true', [RESOURCE_TAG]: 'false' } };

  return [
    allow(Object.entries(UNCONDITIONAL).flatMap(([service, names]) => actionsOf(service, names)), '*'),
    allow(elb('AddTags RemoveTags'), ...elbArns('listener/net', 'listener/app', 'listener-rule/net', 'listener-rule/app')),
    allow(elb('RegisterTargets DeregisterTargets'), ...elbArns('targetgroup')),
    when(['iam:CreateServiceLinkedRole'], ['*'], { StringEquals: { 'iam:AWSServiceName': 'elasticloadbalancing.amazonaws.com' } }),
    when(elb('CreateLoadBalancer CreateTargetGroup'), ['*'], isTagging),
    when(elb('AddTags'), balancers, { ...isTagging, StringEquals: { 'elasticloadbalancing:CreateAction': ['CreateTargetGroup', 'CreateLoadBalancer'] } }),
    when(['ec2:CreateTags'], groups, { ...isTagging, StringEquals: { 'ec2:CreateAction': 'CreateSecurityGroup' } }),
    when(['ec2:CreateTags', 'ec2:DeleteTags', ...elb('AddTags RemoveTags')], [...groups, ...balancers], keepsTag),
    when(['ec2:DeleteSecurityGroup', ...elb(ON_ITS_OWN)], ['*'], isItsOwn),
  ];
}
