import { Iam, Principal } from '../../aws/iam';
import { Statement, statementsOf } from '../../aws/policies';
import { ACCOUNT, AwsError, onlyKnown } from '../../aws/service';
import { Properties, ResourceType, generatedName, inOneStep, tagsOf } from '../resource';

const MOST_INLINE_POLICY_CHARACTERS = 10_240;

/** What AWS's managed policies allow among the modelled actions. Any other is taken to allow none of them. */
const MANAGED_ACTIONS: Record<string, string> = {
  'arn:aws:iam::aws:policy/AdministratorAccess': '*',
  'arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy': 'eks:DescribeCluster',
};

function principalType(kind: 'Role' | 'User'): ResourceType {
  return inOneStep({
    createOnly: [`${kind}Name`, 'Path'],
    put(resource, context) {
      const { iam } = context.aws;
      const { properties } = resource;
      onlyKnown(resource.type, properties,
        [`${kind}Name`, 'Path', 'AssumeRolePolicyDocument', 'Policies', 'ManagedPolicyArns', 'Tags', 'Description', 'MaxSessionDuration']);
      const trust = kind === 'Role' ? checkedTrust(iam, properties.AssumeRolePolicyDocument) : [];
      if (resource.physicalId === undefined) {
        resource.physicalId = iam[`add${kind}`]({ name: properties[`${kind}Name`] ?? generatedName(resource, context), path: properties.Path }).name;
      }
      const principal = existing(iam, kind, resource.physicalId);
      Object.assign(principal, { trust, tags: tagsOf(properties) });
      const managed = (properties.ManagedPolicyArns ?? []).flatMap((arn: string) => MANAGED_ACTIONS[arn] ?? []);
      const inline = (properties.Policies ?? []).flatMap((policy: Properties) => statementsOf(policy.PolicyDocument));
      attach(principal, 'own', [{ Effect: 'Allow', Action: managed, Resource: '*' }, ...inline]);
      resource.attributes = { Arn: principal.arn, [`${kind}Id`]: principal.id };
    },
    remove({ physicalId }, { aws: { iam } }) {
      const principal = iam.named(kind.toLowerCase(), physicalId!);
      if (principal) {
        iam.remove(principal);
      }
    },
  });
}

const inlinePolicy = inOneStep({
  put(resource, context, old = {}) {
    const { iam } = context.aws;
    const { PolicyName, PolicyDocument, Roles = [], Users = [] } = resource.properties;
    const statements = statementsOf(PolicyDocument);
    const principals = [...Roles.map((name: string) => existing(iam, 'Role', name)), ...Users.map((name: string) => existing(iam, 'User', name))];
    detach(iam, old);
    resource.physicalId ??= generatedName(resource, context);
    // By name, as in IAM: two resources that give one role the same policy name overwrite, and delete, each other's.
    principals.forEach((principal) => attach(principal, `inline ${PolicyName}`, statements));
  },
  remove: ({ properties }, { aws }) => detach(aws.iam, properties),
});

const instanceProfile = inOneStep({
  createOnly: ['InstanceProfileName', 'Path'],
  put(resource, context) {
    const { iam } = context.aws;
    const { InstanceProfileName, Path = '/', Roles } = resource.properties;
    const role = existing(iam, 'Role', Roles[0]);
    resource.physicalId ??= InstanceProfileName ?? generatedName(resource, context);
    resource.attributes = { Arn: `arn:aws:iam::${ACCOUNT}:instance-profile${Path}${resource.physicalId}` };
    iam.instanceProfiles.set(resource.physicalId!, role.name);
  },
  remove: ({ physicalId }, { aws }) => aws.iam.instanceProfiles.delete(physicalId!),
});

function attach({ name, policies }: Principal, key: string, statements: Statement[]): void {
  if (JSON.stringify([...new Map(policies).set(key, statements).values()]).length > MOST_INLINE_POLICY_CHARACTERS) {
    throw new AwsError('LimitExceeded', `Maximum policy size of ${MOST_INLINE_POLICY_CHARACTERS} bytes exceeded for role ${name}`, 409);
  }
  policies.set(key, statements);
}

function detach(iam: Iam, { PolicyName, Roles = [], Users = [] }: Properties): void {
  Roles.forEach((name: string) => iam.named('role', name)?.policies.delete(`inline ${PolicyName}`));
  Users.forEach((name: string) => iam.named('user', name)?.policies.delete(`inline ${PolicyName}`));
}

function checkedTrust(iam: Iam, document: { Statement: Statement[] }): Statement[] {
  const trust = statementsOf(document);
  const named = trust.flatMap((statement) => typeof statement.Principal === 'object' ? statement.Principal.AWS ?? [] : []);
  const missing = named.find((arn) => arn.startsWith(`arn:aws:iam::${ACCOUNT}:role/`) && !iam.find(arn));
  if (missing) {
    throw new AwsError('MalformedPolicyDocument', `Invalid principal in policy: "AWS":"${missing}"`);
  }
  return trust;
}

function existing(iam: Iam, kind: string, name: string): Principal {
  const principal = iam.named(kind.toLowerCase(), name);
  if (!principal) {
    throw new AwsError('NoSuchEntity', `The ${kind.toLowerCase()} with name ${name} cannot be found.`, 404);
  }
  return principal;
}

export const IAM_TYPES: Record<string, ResourceType> = {
  'AWS::IAM::Role': principalType('Role'),
  'AWS::IAM::User': principalType('User'),
  'AWS::IAM::Policy': inlinePolicy,
  'AWS::IAM::InstanceProfile': instanceProfile,
};
