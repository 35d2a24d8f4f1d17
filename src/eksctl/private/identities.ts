/** A file's IAM roles for service accounts. */
import { Construct } from 'constructs';
import { FileContext, addTags, createEach } from './context';
import { RoleSettings, equipRole, existingRole, hasPolicies, policyDocument } from './policies';
import { ClusterConfig, PodIdentityConfig } from './schema';
import { fail } from '../../private/diagnostics';
import { WorkloadIdentity } from '../../workloads/workload-identity';
import { WorkloadIdentityType } from '../../workloads/workload-identity-props';

type ServiceAccountConfig = NonNullable<NonNullable<ClusterConfig['iam']>['serviceAccounts']>[number];

const BUILT_IN_NAMESPACES = ['default', 'kube-system', 'kube-public'];

export function createIdentities(scope: Construct, context: FileContext): void {
  const { config: { iam }, findings } = context;
  const accounts = iam?.serviceAccounts?.filter((account) => !isCniAccount(account));
  createEach(scope, findings, accounts, ({ metadata }) => `ServiceAccount-${metadata.namespace ?? 'default'}.${metadata.name}`,
    (holder, account) => createServiceAccount(holder, account, context));
  createEach(scope, findings, iam?.podIdentityAssociations, ({ namespace, serviceAccountName }) => `PodIdentity-${namespace}.${serviceAccountName}`,
    (holder, association) => createAssociation(holder, association, context));
}

/** The vpc-cni add-on owns this account, and takes its role. */
export function isCniAccount({ metadata }: ServiceAccountConfig): boolean {
  return metadata.namespace === 'kube-system' && metadata.name === 'aws-node';
}

export function roleSettingsOf(config: Partial<Pick<ServiceAccountConfig, 'roleName' | 'permissionsBoundary' | 'attachPolicyARNs' | 'attachPolicy' | 'wellKnownPolicies'>>): RoleSettings {
  const { roleName, permissionsBoundary: boundary, attachPolicyARNs: policyArns, attachPolicy: document, wellKnownPolicies: switches } = config;
  return { roleName, boundary, policyArns, document, switches };
}

/** What an association says of its role, which needs policies unless it exists or only leads to another. */
export function associationRole(scope: Construct, association: PodIdentityConfig): RoleSettings {
  const { roleName, permissionsBoundaryARN: boundary, permissionPolicyARNs: policyArns, permissionPolicy: document } = association;
  const settings = { roleName, boundary, policyArns, document, switches: association.wellKnownPolicies };
  if (!association.roleARN && !association.targetRoleARN && !hasPolicies(settings)) {
    fail(scope, `the service account ${association.serviceAccountName} needs either a roleARN or policies. Give one.`);
  }
  return settings;
}

function createServiceAccount(scope: Construct, account: ServiceAccountConfig, { cluster }: FileContext): void {
  const { metadata: { name, namespace = 'default', labels, annotations }, subjectPattern, roleOnly } = account;
  const settings = roleSettingsOf(account);
  const role = existingRole(scope, 'Existing', account.attachRoleARN, settings);
  if (!role && !hasPolicies(settings)) {
    fail(scope, `the service account ${name} needs either an attachRoleARN or policies. Give one.`);
  }
  const common = { cluster, namespace, type: WorkloadIdentityType.IRSA };
  const object = roleOnly ? {} : { labels, annotations, createNamespace: !BUILT_IN_NAMESPACES.includes(namespace) };
  const identity = new WorkloadIdentity(scope, 'Default', { ...common, ...object, serviceAccountName: name, role, createServiceAccount: !roleOnly });
  if (subjectPattern && subjectPattern !== name) {
    new WorkloadIdentity(scope, 'Pattern', { ...common, serviceAccountName: subjectPattern, role: identity.role, createServiceAccount: false });
  }
  equipRole(identity.role, settings);
  addTags(scope, account.tags);
}

function createAssociation(scope: Construct, association: PodIdentityConfig, { cluster }: FileContext): void {
  const { namespace, serviceAccountName, createServiceAccount: creates, disableSessionTags, policy } = association;
  if (namespace === undefined) {
    fail(scope, 'namespace is missing. Add it.');
  }
  const settings = associationRole(scope, association);
  const identity = new WorkloadIdentity(scope, 'Default', {
    cluster,
    namespace,
    serviceAccountName,
    role: existingRole(scope, 'Existing', association.roleARN, settings),
    targetRole: existingRole(scope, 'Target', association.targetRoleARN),
    sessionTags: disableSessionTags ? false : undefined,
    sessionPolicy: policy === undefined ? undefined : policyDocument(parsePolicy(scope, policy)),
    createServiceAccount: creates,
    createNamespace: creates && !BUILT_IN_NAMESPACES.includes(namespace) ? true : undefined,
  });
  equipRole(identity.role, settings);
  [scope, identity.association!].forEach((each) => addTags(each, association.tags));
}

function parsePolicy(scope: Construct, text: string): object {
  try {
    return { ...JSON.parse(text) };
  } catch {
    return fail(scope, 'policy is not JSON. Give an IAM policy as a JSON string.');
  }
}
