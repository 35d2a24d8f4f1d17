import { Names, PhysicalName, Stack, Token } from 'aws-cdk-lib';
import { CfnPodIdentityAssociation } from 'aws-cdk-lib/aws-eks';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct, Dependable, IConstruct } from 'constructs';
import { needAgent } from './agent';
import { createServiceAccount } from './service-account';
import {
  BOTH_STS_ACTIONS, ServiceAccount, claimServiceAccount, clusterArnOf, podIdentityPrincipal, requestTags, trustingRole, webIdentityPrincipal,
} from './trust';
import { WorkloadIdentityProps, WorkloadIdentityType } from './workload-identity-props';
import { ClusterHandle } from '../cluster/handle';
import { selects } from '../cluster/placement';
import { isDnsSubdomain } from '../contract/dns';
import { checkNamespace } from '../manifests/workload';
import { fail, warn } from '../private/diagnostics';
import { byPath, logicalIdFor } from '../private/logical-ids';
import { allow, trustPolicyOf } from '../private/policies';
import { literal } from '../private/tokens';

/**
 * Gives a Kubernetes service account an IAM role.
 *
 * Its association sits directly under the stack, so the construct can be renamed. What depends on it waits for the role's policies too.
 */
export class WorkloadIdentity extends Construct implements iam.IGrantable {
  /** The role that EKS assumes for the pods. */
  public readonly role: iam.IRole;
  /** The role whose permissions the pods have: `targetRole` if there is one, otherwise `role`. */
  public readonly grantPrincipal: iam.IPrincipal;
  /** The service account's namespace. */
  public readonly namespace: string;
  /** The service account's name. */
  public readonly serviceAccountName: string;
  /** What the service account must have, for a chart that creates it. Empty for Pod Identity. */
  public readonly serviceAccountAnnotations: Record<string, string>;
  /** The association, for Pod Identity. */
  public readonly association?: CfnPodIdentityAssociation;

  constructor(scope: Construct, id: string, props: WorkloadIdentityProps) {
    super(scope, id);
    const handle = ClusterHandle.reachedBy(this, props.cluster);
    const irsa = props.type === WorkloadIdentityType.IRSA;
    const creates = props.createServiceAccount ?? irsa;
    const account = { namespace: props.namespace, name: props.serviceAccountName };
    this.check(props, irsa, creates);
    claimServiceAccount(this, handle, account);
    this.namespace = account.namespace;
    this.serviceAccountName = account.name;

    const sessionTags = props.sessionTags ?? props.sessionPolicy === undefined;
    const principal = irsa ? webIdentityPrincipal(handle, account) : podIdentityPrincipal(this, handle, account, sessionTags);
    // A target's trust policy names this role, and may be in a stack that comes first.
    const roleName = props.targetRole && `${Names.uniqueResourceName(this, { maxLength: 46 })}-${Stack.of(this).region}`;
    this.role = trustingRole(this, 'Role', principal, props.role, roleName ?? PhysicalName.GENERATE_IF_NEEDED);
    this.grantPrincipal = props.targetRole ?? this.role;
    this.serviceAccountAnnotations = irsa ? { 'eks.amazonaws.com/role-arn': this.role.roleArn } : {};

    const roots: IConstruct[] = [this];
    if (!irsa) {
      this.association = this.associate(props, handle, sessionTags);
      roots.push(this.association);
      needAgent(this, handle, this.association, props.installAgent);
      this.node.addValidation({ validate: () => this.problems(handle) });
    }
    if (props.targetRole) {
      const roleArn = props.role?.roleArn ?? Stack.of(this).formatArn({ service: 'iam', region: '', resource: 'role', resourceName: roleName });
      this.chain(props.targetRole, roleArn, handle, account, sessionTags);
    }
    if (creates) {
      createServiceAccount(this, props, this.serviceAccountAnnotations);
    }
    Dependable.implement(this, { dependencyRoots: roots });
  }

  private check(props: WorkloadIdentityProps, irsa: boolean, creates: boolean): void {
    const { namespace, serviceAccountName: name } = props;
    checkNamespace(this, 'namespace', namespace ?? '');
    const plainName = irsa && !creates ? name?.replace(/[*?]/g, 'x') : name;
    if (typeof name !== 'string' || !(Token.isUnresolved(name) || isDnsSubdomain(plainName))) {
      fail(this, `serviceAccountName is ${JSON.stringify(name)}. Give lower-case letters, digits, - and dots; only IRSA takes * for accounts of your own.`);
    }
    const podIdentityOnly = (['targetRole', 'sessionPolicy', 'sessionTags', 'installAgent'] as const).find((prop) => props[prop] !== undefined);
    if (irsa && podIdentityOnly) {
      fail(this, `${podIdentityOnly} is for Pod Identity, and the type is IRSA. `
        + (podIdentityOnly === 'targetRole' ? "Let this identity's role assume that role, and have the pod do so." : 'Remove one of the two.'));
    }
    if (props.sessionPolicy && props.sessionTags) {
      fail(this, 'EKS takes a sessionPolicy only without session tags. Leave out sessionTags.');
    }
    const accountOnly = (['labels', 'annotations', 'createNamespace'] as const).find((prop) => props[prop] !== undefined);
    if (!creates && accountOnly) {
      fail(this, `${accountOnly} has no effect, since the service account is not created here. Set createServiceAccount to true.`);
    }
    const [theirs, ours] = [literal(props.role?.roleArn.split(':')[4]), literal(Stack.of(this).account)];
    if (!irsa && theirs && ours && /^\d+$/.test(theirs) && theirs !== ours) {
      fail(this, `role is in the account ${theirs}, and Pod Identity needs one in the cluster's, ${ours}. Give it as targetRole.`);
    }
  }

  private associate(props: WorkloadIdentityProps, handle: ClusterHandle, sessionTags: boolean): CfnPodIdentityAssociation {
    const stack = Stack.of(this);
    const label = `${props.namespace}/${props.serviceAccountName}`;
    const id = logicalIdFor('PodIdentity', stack, handle.state.name, Token.isUnresolved(label) ? byPath(this) : { key: label, label });
    const association = new CfnPodIdentityAssociation(stack, id, {
      clusterName: props.cluster.clusterName,
      namespace: props.namespace,
      serviceAccount: props.serviceAccountName,
      roleArn: this.role.roleArn,
      targetRoleArn: props.targetRole?.roleArn,
      disableSessionTags: !sessionTags,
      policy: props.sessionPolicy && stack.toJsonString(props.sessionPolicy),
    });
    association.overrideLogicalId(id);
    this.node.defaultChild = association;
    return association;
  }

  /** Both sides' policies for the second hop. */
  private chain(target: iam.IRole, roleArn: string, handle: ClusterHandle, account: ServiceAccount, sessionTags: boolean): void {
    this.role.addToPrincipalPolicy(allow(BOTH_STS_ACTIONS, target.roleArn));
    const stack = Stack.of(this);
    // Another stack cannot know a generated name without waiting for this one. The role itself trusts one cluster only.
    const knowsCluster = !handle.state.name.construct || (trustPolicyOf(target) && Stack.of(target) === stack);
    const externalId = [stack.region, stack.account, knowsCluster ? handle.plainName : '*', account.namespace, account.name].join('/');
    const session = sessionTags
      ? { StringEquals: requestTags(knowsCluster ? clusterArnOf(this, handle) : undefined, account) }
      : { StringLike: { 'sts:ExternalId': externalId } };
    const principal = new iam.AccountPrincipal(stack.account).withConditions({ ArnEquals: { 'aws:PrincipalArn': roleArn }, ...session });
    trustingRole(this, 'Target', principal.withSessionTags(), target);
  }

  private problems({ state }: ClusterHandle): string[] {
    const onFargate = state.nodeSources.find(({ selectors }) => selectors?.some((selector) => selects(selector, { namespace: this.namespace })));
    if (onFargate) {
      warn(this, 'podIdentityOnFargate', `${onFargate.construct.node.path} runs this namespace's pods on Fargate, which has no Pod Identity. `
        + 'Set type to WorkloadIdentityType.IRSA.');
    }
    return state.resources<CfnPodIdentityAssociation>('AWS::EKS::PodIdentityAssociation')
      .filter((other) => other !== this.association && other.namespace === this.namespace && other.serviceAccount === this.serviceAccountName)
      .map((other) => `Its service account has a role from ${other.node.path} too, and can have one. Keep one.`);
  }
}
