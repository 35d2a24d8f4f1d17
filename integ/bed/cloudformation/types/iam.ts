import type { Aws } from '../../aws';
import { Iam, Principal } from '../../aws/iam';
import { awsManagedPolicy } from '../../aws/managed-policies';
import { Statement, statementsOf } from '../../aws/policies';
import { AwsError, onlyKnown } from '../../aws/service';
import { Properties, ResourceType, generatedName, inOneStep, tagsOf } from '../resource';

/** IAM's default quotas. A policy's size is in characters, without white space. */
const MAX_INLINE_POLICIES_SIZE = 10_240;
const MAX_MANAGED_POLICY_SIZE = 6144;
const MAX_TRUST_POLICY_SIZE = 2048;
const MAX_MANAGED_POLICIES = 10;

const PRINCIPAL_PROPERTIES = ['Path', 'AssumeRolePolicyDocument', 'Policies', 'ManagedPolicyArns', 'Tags', 'Description', 'MaxSessionDuration'];

function principalType(kind: 'Role' | 'User'): ResourceType {
  return inOneStep({
    createOnly: [`${kind}Name`, 'Path'],
    identifier: (properties) => properties[`${kind}Name`],
    read(resource, { aws }) {
      const principal = aws.iam.named(kind.toLowerCase(), resource.physicalId!, aws.account);
      resource.attributes = { Arn: principal?.arn, [`${kind}Id`]: principal?.id };
      return principal !== undefined;
    },
    put(resource, context, old = {}) {
      const { iam, account } = context.aws;
      const { properties } = resource;
      onlyKnown(resource.type, properties, [`${kind}Name`, ...PRINCIPAL_PROPERTIES]);
      const name = properties[`${kind}Name`] ?? generatedName(resource, context);
      if (!/^[\w+=,.@-]{1,64}$/.test(name)) {
        throw new AwsError('ValidationError', `The name '${name}' must have 1 to 64 letters, digits and _+=,.@-`);
      }
      const trust = kind === 'Role' ? checkedTrust(iam, account, properties.AssumeRolePolicyDocument) : [];
      resource.physicalId ??= iam[`add${kind}`]({ name, path: properties.Path, account }).name;
      const principal = existing(context.aws, kind, resource.physicalId);
      Object.assign(principal, { trust, tags: tagsOf(properties) });
      old.ManagedPolicyArns?.forEach((arn: string) => principal.policies.delete(arn));
      properties.ManagedPolicyArns?.forEach((arn: string) => attachManaged(iam, principal, arn));
      attach(principal, 'inline', (properties.Policies ?? []).flatMap((policy: Properties) => statementsOf(policy.PolicyDocument)));
      resource.attributes = { Arn: principal.arn, [`${kind}Id`]: principal.id };
    },
    remove({ physicalId }, { aws: { iam, account } }) {
      const principal = iam.named(kind.toLowerCase(), physicalId!, account);
      if (principal) {
        iam.remove(principal);
      }
    },
  });
}

const inlinePolicy = inOneStep({
  put(resource, context, old = {}) {
    const { PolicyName, PolicyDocument } = resource.properties;
    const statements = statementsOf(PolicyDocument);
    const principals = holdersOf(context.aws, resource.properties);
    detach(context.aws, old, `inline ${old.PolicyName}`);
    resource.physicalId ??= generatedName(resource, context);
    // By name, as in IAM: two resources that give one role the same policy name overwrite, and delete, each other's.
    principals.forEach((principal) => attach(principal, `inline ${PolicyName}`, statements));
  },
  remove: ({ properties }, { aws }) => detach(aws, properties, `inline ${properties.PolicyName}`),
});

const managedPolicy = inOneStep({
  createOnly: ['ManagedPolicyName', 'Path', 'Description'],
  put(resource, context, old = {}) {
    const { iam, account } = context.aws;
    const { ManagedPolicyName = generatedName(resource, context), Path = '/', PolicyDocument } = resource.properties;
    checkSize(PolicyDocument, MAX_MANAGED_POLICY_SIZE, 'PolicySize');
    const arn = resource.physicalId ?? `arn:aws:iam::${account}:policy${Path}${ManagedPolicyName}`;
    if (resource.physicalId === undefined && iam.managedPolicies.has(arn)) {
      throw new AwsError('EntityAlreadyExists', `A policy called ${ManagedPolicyName} already exists.`, 409);
    }
    const statements = iam.managedPolicies.get(arn) ?? [];
    statements.splice(0, Infinity, ...statementsOf(PolicyDocument));
    iam.managedPolicies.set(arn, statements);
    Object.assign(resource, { physicalId: arn, attributes: { PolicyArn: arn } });
    detach(context.aws, old, arn);
    holdersOf(context.aws, resource.properties).forEach((principal) => attachManaged(iam, principal, arn));
  },
  remove({ properties, physicalId }, { aws }) {
    detach(aws, properties, physicalId!);
    aws.iam.managedPolicies.delete(physicalId!);
  },
});

const instanceProfile = inOneStep({
  createOnly: ['InstanceProfileName', 'Path'],
  put(resource, context) {
    const { iam, account } = context.aws;
    const { InstanceProfileName, Path = '/', Roles } = resource.properties;
    const role = existing(context.aws, 'Role', Roles[0]);
    resource.physicalId ??= InstanceProfileName ?? generatedName(resource, context);
    resource.attributes = { Arn: `arn:aws:iam::${account}:instance-profile${Path}${resource.physicalId}` };
    iam.instanceProfiles.set(`${account}/${resource.physicalId}`, role.name);
  },
  remove: ({ physicalId }, { aws }) => aws.iam.instanceProfiles.delete(`${aws.account}/${physicalId}`),
});

const oidcProvider = inOneStep({
  createOnly: ['Url'],
  put(resource, { aws }) {
    resource.physicalId = `arn:aws:iam::${aws.account}:oidc-provider/${resource.properties.Url.replace('https://', '')}`;
    resource.attributes = { Arn: resource.physicalId };
  },
});

function attach({ name, policies }: Principal, key: string, statements: Statement[]): void {
  const inline = [...new Map(policies).set(key, statements)].filter(([each]) => each.startsWith('inline'));
  checkSize(inline.map(([, each]) => ({ Version: '2012-10-17', Statement: each })), MAX_INLINE_POLICIES_SIZE, `the inline policies of ${name}`);
  policies.set(key, statements);
}

function attachManaged(iam: Iam, { policies }: Principal, arn: string): void {
  const statements = arn.startsWith('arn:aws:iam::aws:') ? awsManagedPolicy(arn) : iam.managedPolicies.get(arn);
  if (!statements) {
    throw new AwsError('NoSuchEntity', `Policy ${arn} does not exist or is not attachable.`, 404);
  }
  if ([...policies.keys()].filter((key) => key.startsWith('arn:') && key !== arn).length >= MAX_MANAGED_POLICIES) {
    throw new AwsError('LimitExceeded', `Cannot exceed quota for PoliciesPerRole: ${MAX_MANAGED_POLICIES}`, 409);
  }
  policies.set(arn, statements);
}

function checkSize(document: unknown, limit: number, what: string): void {
  if ((typeof document === 'string' ? document : JSON.stringify(document)).replace(/\s/g, '').length > limit) {
    throw new AwsError('LimitExceeded', `Maximum policy size of ${limit} bytes exceeded for ${what}`, 409);
  }
}

function holdersOf(aws: Aws, { Roles = [], Users = [] }: Properties): Principal[] {
  return [...Roles.map((name: string) => existing(aws, 'Role', name)), ...Users.map((name: string) => existing(aws, 'User', name))];
}

function detach({ iam, account }: Aws, { Roles = [], Users = [] }: Properties, key: string): void {
  Roles.forEach((name: string) => iam.named('role', name, account)?.policies.delete(key));
  Users.forEach((name: string) => iam.named('user', name, account)?.policies.delete(key));
}

function checkedTrust(iam: Iam, account: string, document: { Statement: Statement[] }): Statement[] {
  checkSize(document, MAX_TRUST_POLICY_SIZE, 'a trust policy');
  const trust = statementsOf(document);
  const named = trust.flatMap((statement) => typeof statement.Principal === 'object' ? statement.Principal.AWS ?? [] : []);
  const missing = named.find((arn) => arn.startsWith(`arn:aws:iam::${account}:role/`) && !iam.find(arn));
  if (missing) {
    throw new AwsError('MalformedPolicyDocument', `Invalid principal in policy: "AWS":"${missing}"`);
  }
  return trust;
}

function existing({ iam, account }: Aws, kind: string, name: string): Principal {
  const principal = iam.named(kind.toLowerCase(), name, account);
  if (!principal) {
    throw new AwsError('NoSuchEntity', `The ${kind.toLowerCase()} with name ${name} cannot be found.`, 404);
  }
  return principal;
}

export const IAM_TYPES: Record<string, ResourceType> = {
  'AWS::IAM::Role': principalType('Role'),
  'AWS::IAM::User': principalType('User'),
  'AWS::IAM::Policy': inlinePolicy,
  'AWS::IAM::ManagedPolicy': managedPolicy,
  'AWS::IAM::OIDCProvider': oidcProvider,
  'AWS::IAM::InstanceProfile': instanceProfile,
};
