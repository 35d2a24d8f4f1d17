import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { Subject } from './operator-manifests';

/** A role that one service account may assume with its web identity. */
export function webIdentityRole(scope: Construct, id: string, provider: iam.IOpenIdConnectProvider, { namespace, name }: Subject): iam.Role {
  const { openIdConnectProviderArn: arn, openIdConnectProviderIssuer: issuer } = provider;
  const role = new iam.Role(scope, id, { assumedBy: new iam.WebIdentityPrincipal(arn) });
  const conditions = { [`${issuer}:aud`]: 'sts.amazonaws.com', [`${issuer}:sub`]: `system:serviceaccount:${namespace}:${name}` };
  const statement = { Effect: 'Allow', Principal: { Federated: arn }, Action: 'sts:AssumeRoleWithWebIdentity', Condition: { StringEquals: conditions } };
  // The issuer is in a key, where a template can have no reference. In a policy that is given as text it can, with no custom resource.
  (role.node.defaultChild as iam.CfnRole).addPropertyOverride('AssumeRolePolicyDocument', JSON.stringify({ Version: '2012-10-17', Statement: [statement] }));
  return role;
}
