import { CfnResource, Stack } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { GrantOptions } from './grant-options';
import { Declaration, parseAccount, parseDeclaration } from './private/declaration';
import { GrantRows } from './private/rows';
import { Registry } from './registry';
import { ClusterHandle } from '../cluster/handle';
import { checkReach } from '../cluster/reach';
import { fail } from '../private/diagnostics';
import { topStack } from '../private/logical-ids';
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
  checkReach(source, handle.state, stack);
  if (options.principal._kind !== 'account') {
    const declaration = parseDeclaration(source, handle, options);
    followPrincipal(stack, declaration);
    return Registry.of(handle).bind(stack, handle, declaration);
  }
  const account = parseAccount(source, handle, options);
  const rows = GrantRows.of(stack, handle);
  rows.addAccount(account);
  noteDeclaredBy(rows, source, account);
  return { resources: [rows] };
}

/** The reference to the principal would add this dependency anyway. The CDK quotes the reason given here if the stacks make a cycle. */
function followPrincipal(stack: Stack, { source, principal: { resource } }: Declaration): void {
  const [holder, maker] = [topStack(stack), resource && topStack(resource)];
  if (maker && maker !== holder && maker.environment === holder.environment && maker.node.scope === holder.node.scope) {
    holder.addDependency(maker, `${source.node.path} grants access to a principal that the stack ${maker.node.path} creates. `
      + 'If that stack uses the cluster, declare the grant there, with new AccessEntryGrant() or with entryStack');
  }
}
