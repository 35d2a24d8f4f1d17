import { Stack } from 'aws-cdk-lib';
import { Binding } from './private/binding';
import { collisionProblems } from './private/collisions';
import { Declaration, describePrincipal } from './private/declaration';
import { MergedAccess } from './private/merge';
import { watchResourceLimit } from './private/stack-limit';
import { ClusterHandle } from '../cluster/handle';
import { MAX_ENTRIES_PER_CLUSTER } from '../contract/entries';
import { fail } from '../private/diagnostics';

interface Principal {
  /** Every stack's declarations together, to find conflicts between stacks. */
  readonly all: MergedAccess;
  readonly bindings: Map<Stack, Binding>;
}

/** Every principal that an app lets into one cluster, through whichever stack and whichever import of that cluster. */
export class Registry {
  public static of(handle: ClusterHandle): Registry {
    return handle.state.principals ??= new Registry(handle);
  }

  public readonly bindings: Binding[] = [];
  private readonly principals = new Map<string, Principal>();
  private readonly entryIds = new Map<string, Principal>();

  private constructor(private readonly handle: ClusterHandle) {
    handle.cluster.node.addValidation({
      validate: () => [...this.quotaProblems(), ...collisionProblems(handle.state.creator ?? handle, this.bindings)],
    });
  }

  /** Merges a declaration into its principal's binding in `stack`. */
  public bind(stack: Stack, handle: ClusterHandle, declaration: Declaration): Binding {
    const principal = this.principalOf(declaration);
    principal.all.add(declaration);
    for (const other of principal.bindings.values()) {
      checkCompatible(declaration, stack, handle, other);
    }
    let binding = principal.bindings.get(stack);
    if (!binding) {
      binding = new Binding(stack, handle, declaration);
      principal.bindings.set(stack, binding);
      this.bindings.push(binding);
      watchResourceLimit(stack);
    }
    binding.add(declaration);
    return binding;
  }

  private principalOf(declaration: Declaration): Principal {
    const { entryId, source } = declaration;
    const key = declaration.principal.identity?.key ?? `id:${entryId}`;
    const principal = this.principals.get(key) ?? { all: new MergedAccess(), bindings: new Map() };
    if (entryId !== undefined) {
      const holder = this.entryIds.get(entryId) ?? principal;
      if (holder !== principal) {
        fail(source, `entryId '${entryId}' is for ${describePrincipal(declaration)} here, but for ${describePrincipal(holder.all.first)} in `
          + `${holder.all.first.source.node.path}. Give each principal its own entryId, and write one principal in one way.`);
      }
      this.entryIds.set(entryId, principal);
    }
    this.principals.set(key, principal);
    return principal;
  }

  private quotaProblems(): string[] {
    const adopted = this.bindings.filter((binding) => binding.hasEntry && binding.merged.adopt);
    const count = adopted.length + this.handle.state.resources('AWS::EKS::AccessEntry').length;
    return count > MAX_ENTRIES_PER_CLUSTER
      ? [`${count} access entries are more than the ${MAX_ENTRIES_PER_CLUSTER} that EKS allows a cluster. Let several people share a role.`]
      : [];
  }
}

function checkCompatible(declaration: Declaration, stack: Stack, handle: ClusterHandle, other: Binding): void {
  const who = describePrincipal(declaration);
  const where = other.merged.first.source.node.path;
  if (handle.settings.provisional || other.handle.settings.provisional) {
    return;
  }
  if (other.handle.cluster.accessMechanism !== handle.cluster.accessMechanism) {
    fail(declaration.source, `${who} is granted by ${handle.cluster.accessMechanism} here, but by ${other.handle.cluster.accessMechanism} in ${where}. `
      + 'Give every import of the cluster the same accessMechanism.');
  }
  // Rows count their owners, so any number of stacks may need one. An entry has one owner.
  if (other.stack !== stack && handle.writesEntries) {
    fail(declaration.source, `${who} would have an access entry in the stack ${stack.node.path}, and another in ${other.stack.node.path} for ${where}. `
      + `EKS allows one. ${sameStackAdvice(handle, other)}`);
  }
}

function sameStackAdvice(handle: ClusterHandle, other: Binding): string {
  // grantAccess() uses the stack of the import that it is called on.
  return handle.stack === other.handle.stack
    ? "Declare both with cluster.grantAccess(), which uses the cluster's stack, or give both the same entryStack."
    : `Give this one the stack ${other.stack.node.path} as its entryStack, or use one import of the cluster for both.`;
}
