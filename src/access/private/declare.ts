import { Stack } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { Authorization } from './binding';
import { ClusterAccess } from './cluster-access';
import { parseAccount, parseDeclaration } from './declaration';
import { Registry } from './registry';
import { GrantRows } from './rows';
import { DECLARED_BY_METADATA, DeclaredBy } from '../../contract/assembly';
import { fail } from '../../private/diagnostics';
import { GrantOptions } from '../grant-options';

/** Declares some access on behalf of a grant or a nodegroup. */
export function declareAccess(source: IConstruct, access: ClusterAccess, options: GrantOptions): Authorization {
  if (options.principal?._value === undefined) {
    fail(source, 'principal is not an AccessPrincipal. Wrap it with AccessPrincipal.fromRole(), fromUser() or fromArn().');
  }
  const stack = options.entryStack ?? Stack.of(source);
  if (options.principal._kind !== 'account') {
    return Registry.of(access).bind(stack, access, parseDeclaration(source, access, options));
  }
  const account = parseAccount(source, access, options);
  const rows = GrantRows.of(stack, access);
  rows.addAccount(account);
  const declaredBy: DeclaredBy = { version: 1, construct: source.node.path, principalArn: account };
  rows.node.addMetadata(DECLARED_BY_METADATA, declaredBy);
  return { resources: [rows] };
}
