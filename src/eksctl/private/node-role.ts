import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { MANAGED_POLICIES, existingRole, managedPolicy, policyDocument, switchedOn, switchedStatements } from './policies';
import { CommonNodeConfig } from './schema-nodes';
import { fail } from '../../private/diagnostics';
import { acknowledgeNag } from '../../private/nag';
import { awsPolicies } from '../../private/policies';

/** The role that a nodegroup names, or a new one with its extra policies. What every node needs is added elsewhere. */
export function nodeRoleOf(scope: Construct, { iam: settings }: CommonNodeConfig): iam.IRole {
  const { instanceRoleARN, instanceProfileARN, instanceRoleName: roleName, instanceRolePermissionsBoundary: boundary } = settings ?? {};
  const { attachPolicyARNs: policyArns = [], attachPolicy: document, withAddonPolicies: switches } = settings ?? {};
  if (instanceProfileARN && !instanceRoleARN) {
    fail(scope, `access is given to the role in ${instanceProfileARN}, and finding that takes a lookup. Give iam.instanceRoleARN too.`);
  }
  const existing = existingRole(scope, 'Role', instanceRoleARN, { roleName, boundary, policyArns, document, switches });
  if (existing) {
    return existing;
  }

  const statements = switchedStatements(switches);
  const role = new iam.Role(scope, 'Role', {
    assumedBy: new iam.ServicePrincipal('ec2.amazonaws.com'),
    roleName,
    permissionsBoundary: boundary ? managedPolicy(scope, boundary) : undefined,
    inlinePolicies: {
      ...(document && { Attached: policyDocument(document) }),
      ...(statements.length > 0 && { Addons: new iam.PolicyDocument({ statements }) }),
    },
  });
  awsPolicies('AmazonSSMManagedInstanceCore', ...switchedOn(MANAGED_POLICIES, switches)).forEach((policy) => role.addManagedPolicy(policy));
  policyArns.forEach((arn) => role.addManagedPolicy(managedPolicy(scope, arn)));
  acknowledgeNag(role, 'IAM4', 'EKS requires its managed policies on the role of a node, and eksctl adds that of Systems Manager.');
  return role;
}
