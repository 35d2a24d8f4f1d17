import { Stack, Stage } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { Binding } from './binding';
import { ClusterAccess } from './cluster-access';
import { collisionProblems } from './collisions';
import { Declaration, describePrincipal } from './declaration';
import { MergedAccess } from './merge';
import { watchResourceLimit } from './stack-limit';
import { MAX_ENTRIES_PER_CLUSTER } from '../../contract/entries';
import { fail } from '../../private/diagnostics';
import { masked } from '../../private/tokens';

const REGISTRIES = Symbol.for('cdk-eks-access.Registries');

interface Principal {
  /** Every stack's declarations together, to find conflicts between stacks. */
  readonly all: MergedAccess;
  readonly bindings: Map<Stack, Binding>;
}

/** Every principal that an app lets into one cluster, through whichever stack and whichever import of that cluster. */
export class Registry {
  public static of(access: ClusterAccess): Registry {
    const root: IConstruct & { [REGISTRIES]?: Map<string, Registry> } = Stage.of(access.cluster) ?? access.cluster.node.root;
    const registries = root[REGISTRIES] ??= new Map();
    let key = `${masked(access.stack.environment)}/${access.settings.identity.key}`;
    const creator = registries.get(key)?.creator;
    if (access.settings.created && creator && creator !== access) {
      // Two stacks without an environment may each create a cluster of one name, for different accounts.
      key += `/${access.cluster.node.path}`;
    }
    const registry = registries.get(key) ?? new Registry(root, access);
    registries.set(key, registry);
    registry.creator ??= access.settings.created ? access : undefined;
    return registry;
  }

  public readonly bindings: Binding[] = [];
  private readonly principals = new Map<string, Principal>();
  private readonly entryIds = new Map<string, Principal>();
  private creator?: ClusterAccess;

  private constructor(root: IConstruct, access: ClusterAccess) {
    access.cluster.node.addValidation({
      validate: () => [...this.quotaProblems(), ...collisionProblems(root, this.creator ?? access, this.bindings)],
    });
  }

  /** Merges a declaration into its principal's binding in `stack`. */
  public bind(stack: Stack, access: ClusterAccess, declaration: Declaration): Binding {
    const principal = this.principalOf(declaration);
    principal.all.add(declaration);
    for (const other of principal.bindings.values()) {
      checkCompatible(declaration, stack, access, other);
    }
    let binding = principal.bindings.get(stack);
    if (!binding) {
      binding = new Binding(stack, access, declaration);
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
    const count = this.bindings.filter((binding) => binding.hasEntry).length;
    return count > MAX_ENTRIES_PER_CLUSTER
      ? [`${count} access entries are more than the ${MAX_ENTRIES_PER_CLUSTER} that EKS allows a cluster. Let several people share a role.`]
      : [];
  }
}

function checkCompatible(declaration: Declaration, stack: Stack, access: ClusterAccess, other: Binding): void {
  const who = describePrincipal(declaration);
  const where = other.merged.first.source.node.path;
  if (access.settings.provisional || other.access.settings.provisional) {
    return;
  }
  if (other.access.cluster.accessMechanism !== access.cluster.accessMechanism) {
    fail(declaration.source, `${who} is granted by ${access.cluster.accessMechanism} here, but by ${other.access.cluster.accessMechanism} in ${where}. `
      + 'Give every import of the cluster the same accessMechanism.');
  }
  // Rows count their owners, so any number of stacks may need one. An entry has one owner.
  if (other.stack !== stack && access.writesEntries) {
    fail(declaration.source, `${who} would have an access entry in the stack ${stack.node.path}, and another in ${other.stack.node.path} for ${where}. `
      + "EKS allows one. Declare both with cluster.grantAccess(), which uses the cluster's stack, or give both the same entryStack.");
  }
}
