import { ListRolesCommand } from '@aws-sdk/client-iam';
import { ResourceHandler } from './resource';
import { PermissionSetRoleProperties } from '../../contract/resources';

const PATH = '/aws-reserved/sso.amazonaws.com/';

/** The suffix has no underscore, which is what tells the set `Admin` from `Admin_Ops`. */
const ROLE_NAME = /^AWSReservedSSO_(.+)_[\da-f]+$/;

export const permissionSetRole: ResourceHandler<PermissionSetRoleProperties> = async ({ type, physicalId, properties }, context) => {
  if (type === 'Delete') {
    return { physicalId: physicalId! };
  }
  const roles: { set: string; arn: string }[] = [];
  let Marker: string | undefined;
  do {
    const command = new ListRolesCommand({ PathPrefix: PATH, MaxItems: 1000, Marker });
    const page = await context.retry(() => context.aws.iam.send(command, { abortSignal: context.signal }));
    for (const { RoleName = '', Arn } of page.Roles ?? []) {
      const [, set] = ROLE_NAME.exec(RoleName) ?? [];
      roles.push(...(set ? [{ set, arn: Arn! }] : []));
    }
    Marker = page.IsTruncated ? page.Marker : undefined;
  } while (Marker);

  const name = properties.PermissionSetName;
  const matches = roles.filter(({ set }) => set === name).map(({ arn }) => arn);
  if (matches.length === 0) {
    const known = roles.length > 0 ? `, or name one that has: ${[...new Set(roles.map(({ set }) => set))].sort().join(', ')}` : '';
    throw new Error(`The permission set '${name}' has no role in this account. Assign it to the account in IAM Identity Center${known}`);
  }
  if (matches.length > 1) {
    throw new Error(`The permission set '${name}' has ${matches.length} roles in this account: ${matches.join(', ')}. Grant one by its ARN`);
  }
  return { physicalId: matches[0], data: { Arn: matches[0] } };
};
