import { CfnResource, Stack } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { GrantOptions } from './grant-options';
import { parseAccount, parseDeclaration } from './private/declaration';
import { GrantRows } from './private/rows';
import { Registry } from './registry';
import { ClusterHandle } from '../cluster/handle';
import { fail } from '../private/diagnostics';
import { noteDeclaredBy } from '../private/own-entries';

/** Whatever depends on some access waits for these. */
export interface Authorization {
  readonly resources: IConstruct[];
  readonly entryArn?: string;
  readonly entry?: CfnResource;
  /** Lets a grant stand for the entry. */
  standIn?(grant: IConstruct): void;
}

/** Declares some access on behalf of a grant or a nodegroup. */
export function declareAccess(source: IConstruct, handle: ClusterHandle, options: GrantOptions): Authorization {
  if (options.principal?._value === undefined) {
    fail(source, 'principal is not an AccessPrincipal. Wrap it with AccessPrincipal.fromRole(), fromUser() or fromArn().');
  }
  const stack = options.entryStack ?? Stack.of(source);
  if (options.principal._kind !== 'account') {
    return Registry.of(handle).bind(stack, handle, parseDeclaration(source, handle, options));
  }
  const account = parseAccount(source, handle, options);
  const rows = GrantRows.of(stack, handle);
  rows.addAccount(account);
  noteDeclaredBy(rows, source, account);
  return { resources: [rows] };
}
