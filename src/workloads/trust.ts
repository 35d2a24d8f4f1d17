/** Who may assume a workload's role. Add-ons share it with `WorkloadIdentity`. */
import { Stack, Token } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { RegionInfo } from 'aws-cdk-lib/region-info';
import { Construct, IConstruct } from 'constructs';
import { ClusterHandle } from '../cluster/handle';
import { fail, warn } from '../private/diagnostics';
import { asJsonText, trustPolicyOf } from '../private/policies';
import { masked } from '../private/tokens';

export interface ServiceAccount {
  readonly namespace: string;
  readonly name: string;
}

/** For the namespace of an add-on that this library does not know. */
export const ANY = '*';
export const BOTH_STS_ACTIONS = ['sts:AssumeRole', 'sts:TagSession'];

/** A service account has one role. */
export function claimServiceAccount(user: IConstruct, { state }: ClusterHandle, { namespace, name }: ServiceAccount): void {
  const key = `${namespace}/${name}`;
  const other = state.serviceAccounts.get(key);
  if (other) {
    fail(user, `the service account ${masked(key)} has a role from ${other.node.path} too, and can have one. Keep one, and grant to that.`);
  }
  state.serviceAccounts.set(key, user);
}

/** From the name, so that a role whose cluster has a fixed name does not wait for the cluster. */
export function clusterArnOf(user: IConstruct, { state, plainName }: ClusterHandle): string {
  return Stack.of(user).formatArn({ ...state.env, service: 'eks', resource: 'cluster', resourceName: plainName });
}

/** The tags by which a session says whose it is. */
export function requestTags(clusterArn: string | undefined, { namespace, name }: ServiceAccount): Record<string, string> {
  return {
    ...(clusterArn && { 'aws:RequestTag/eks-cluster-arn': clusterArn }),
    ...(namespace !== ANY && { 'aws:RequestTag/kubernetes-namespace': namespace }),
    'aws:RequestTag/kubernetes-service-account': name,
  };
}

export function podIdentityPrincipal(user: IConstruct, handle: ClusterHandle, account: ServiceAccount, sessionTags: boolean): iam.IPrincipal {
  const clusterArn = clusterArnOf(user, handle);
  const conditions = sessionTags ? { StringEquals: requestTags(clusterArn, account) } : { ArnEquals: { 'aws:SourceArn': clusterArn } };
  return new iam.ServicePrincipal('pods.eks.amazonaws.com').withConditions(conditions).withSessionTags();
}

export function webIdentityPrincipal({ cluster }: ClusterHandle, { namespace, name }: ServiceAccount): iam.IPrincipal {
  const { openIdConnectProviderArn: arn, openIdConnectProviderIssuer: issuer } = cluster.openIdConnectProvider;
  const audience = { [`${issuer}:aud`]: 'sts.amazonaws.com' };
  const subject = { [`${issuer}:sub`]: `system:serviceaccount:${namespace}:${name}` };
  const isPattern = /[*?]/.test(masked(namespace + name));
  const conditions = isPattern ? { StringEquals: audience, StringLike: subject } : { StringEquals: { ...audience, ...subject } };
  return new iam.WebIdentityPrincipal(arn, conditions);
}

/** A new role that trusts the principal, or else the given one, which is made to if this app creates it. */
export function trustingRole(scope: Construct, id: string, principal: iam.IPrincipal, given?: iam.IRole, roleName?: string): iam.IRole {
  const role = given ?? new iam.Role(scope, id, { assumedBy: principal, roleName });
  const policy = trustPolicyOf(role);
  if (!policy) {
    const needed = new iam.PolicyDocument();
    (principal as iam.IAssumeRolePrincipal).addToAssumeRolePolicy(needed);
    const stack = Stack.of(scope);
    const [name, statement] = [role.roleArn, stack.toJsonString(needed.toJSON().Statement[0])].map((text) => readable(stack.resolve(text), stack));
    warn(scope, 'importedRoleTrust', `The trust policy of the imported role ${name} cannot be changed from here. It needs: ${statement}`);
    return role;
  }
  if (given) {
    (principal as iam.IAssumeRolePrincipal).addToAssumeRolePolicy(policy);
  }
  const keys = Object.values(principal.policyFragment.conditions).flatMap((tests) => Object.keys(tests as object));
  const resource = role.node.defaultChild as iam.CfnRole | undefined;
  if (resource && keys.some(Token.isUnresolved)) {
    resource.assumeRolePolicyDocument = asJsonText(resource, policy);
  }
  return role;
}

/** A resolved string as text to paste. What only the deployment knows is in angle brackets. */
function readable(value: any, stack: Stack): string {
  if (typeof value === 'string') {
    return value;
  }
  if (value['Fn::Join']) {
    return value['Fn::Join'][1].map((part: unknown) => readable(part, stack)).join(value['Fn::Join'][0]);
  }
  const partition = value.Ref === 'AWS::Partition' ? RegionInfo.get(stack.region).partition : undefined;
  return partition ?? `<${value['Fn::Select'] ? 'OIDC issuer' : value.Ref ?? [Object.values(value)].flat(2).join('.')}>`;
}
