import { Stack } from 'aws-cdk-lib';
import type { Binding } from './binding';
import { Declaration, describePrincipal } from './declaration';
import { ClusterHandle } from '../../cluster/handle';
import { AuthenticationMode } from '../../cluster/modes';
import { computeConfigOf } from '../../cluster/node-sources';
import { warn } from '../../private/diagnostics';
import { isOwnEntry } from '../../private/own-entries';
import { identifyPrincipal, sameRole } from '../../private/principals';
import { literal } from '../../private/tokens';

interface RoleHolder {
  readonly principalArn?: string;
  readonly nodeRole?: string;
  readonly podExecutionRoleArn?: string;
  readonly roleArn?: string;
}

const STOCK_EXECUTION_ROLE = /\/cdk-[^/]*-cfn-exec-role-[^/]*$/;

/** Finds principals that would get two entries: one from this library, and one from EKS, another module or another spelling. */
export function collisionProblems(handle: ClusterHandle, bindings: Binding[]): string[] {
  const byKey = new Map(bindings.map((binding) => [binding.merged.first.principal.identity?.key, binding]));
  byKey.delete(undefined);
  const find = (arn: string | undefined): Binding | undefined =>
    (typeof arn === 'string' ? byKey.get(identifyPrincipal(arn, handle.stack.account).identity?.key) : undefined);

  warnOfUnknownAccount(handle, byKey);
  const adminRole = find(handle.settings.adminRole?.roleArn);
  return [
    ...neighbourProblems(handle, find),
    ...autoModeProblems(handle, find),
    ...adminRoleProblems(handle, adminRole),
    ...creatorProblems(handle, bindings, adminRole),
    ...opaqueProblems(bindings),
    ...permissionSetProblems(byKey),
  ];
}

function about(binding: Binding): string {
  return `${binding.merged.first.source.node.path}: ${describePrincipal(binding.merged.first)}`;
}

function neighbourProblems(handle: ClusterHandle, find: (arn?: string) => Binding | undefined): string[] {
  const types = ['AWS::EKS::AccessEntry', 'AWS::EKS::Nodegroup', 'AWS::EKS::FargateProfile', 'AWS::EKS::Capability'];
  return handle.state.resources<RoleHolder>(...types).filter((other) => !isOwnEntry(other)).flatMap((other) => {
    const binding = find(other.principalArn ?? other.nodeRole ?? other.podExecutionRoleArn ?? other.roleArn);
    if (!binding) {
      return [];
    }
    if (other.principalArn) {
      return [`${about(binding)} also has the access entry ${other.node.path}, and EKS allows one. Declare its access in one of the two places.`];
    }
    if (binding.hasEntry && !binding.merged.adopt) {
      return [`${about(binding)} is also the role of ${other.node.path}, whose access entry EKS creates itself. Use a separate role, or adopt: true.`];
    }
    if (other.roleArn) {
      return [];
    }
    warn(binding.merged.first.source, 'sharedWithManagedNodes', `${other.node.path} uses the same role. When that is deleted, `
      + "EKS may take the role's access away from everything else that uses it. Use a separate role.");
    return [];
  });
}

function autoModeProblems({ state }: ClusterHandle, find: (arn?: string) => Binding | undefined): string[] {
  const binding = find(computeConfigOf(state.resource)?.nodeRoleArn);
  return binding && !binding.merged.adopt
    ? [`${about(binding)} is also the role of Auto Mode's built-in pools, whose access entry EKS creates itself. Use a separate role.`]
    : [];
}

function adminRoleProblems(handle: ClusterHandle, adminRole: Binding | undefined): string[] {
  const ignoresRows = handle.cluster.authenticationMode === AuthenticationMode.API;
  if (!adminRole || adminRole.merged.isAdmin || ignoresRows || handle.settings.provisional) {
    return [];
  }
  return [`${about(adminRole)} is the adminRole. Its row or entry replaces whatever makes it an admin today, which could lock everyone out. `
    + 'Add AccessPolicy.clusterAdmin() to this grant.'];
}

function creatorProblems(handle: ClusterHandle, bindings: Binding[], adminRole: Binding | undefined): string[] {
  if (!handle.settings.creatorIsAdmin) {
    return [];
  }
  const executionRole = handle.stack.synthesizer.cloudFormationExecutionRole;
  const migrating = handle.cluster.authenticationMode === AuthenticationMode.API_AND_CONFIG_MAP;
  return bindings
    .filter((binding) => binding.hasEntry && !binding.merged.adopt)
    .filter((binding) => {
      const { shape } = binding.merged.first.principal;
      const stock = STOCK_EXECUTION_ROLE.test(shape) && (executionRole ?? '').includes('${');
      return (migrating && binding === adminRole) || stock || sameRole(shape, executionRole);
    })
    .map((binding) => `${about(binding)} is the cluster's creator, whose access entry EKS creates itself. Add adopt: true.`);
}

/** An entryId is a promise that its grants mean one principal, and that no other grant does. This checks what can be checked of it. */
function opaqueProblems(bindings: Binding[]): string[] {
  const seen = new Map<string, Binding>();
  return bindings.filter((binding) => !binding.merged.first.principal.identity).flatMap((binding) => {
    const { declarations, entryId } = binding.merged;
    const resolved = ({ principal }: Declaration): string => JSON.stringify(binding.stack.resolve(principal.arn));
    const value = resolved(declarations[0]);
    const stranger = declarations.find((declaration) => resolved(declaration) !== value);
    if (stranger) {
      return [`${about(binding)} shares the entryId '${entryId}' with a different token in ${stranger.source.node.path}. Give each its own entryId.`];
    }
    const key = `${Stack.of(binding).node.path}:${value}`;
    const twin = seen.get(key);
    seen.set(key, binding);
    return twin ? [`${about(binding)} is the same token as in ${twin.merged.first.source.node.path}. Give both the same entryId.`] : [];
  });
}

function permissionSetProblems(byKey: Map<string | undefined, Binding>): string[] {
  return [...byKey].flatMap(([key, binding]) => {
    const name = /^own\/role\/awsreservedsso_(.+)_[0-9a-f]{16}$/.exec(key!)?.[1];
    const twin = name && byKey.get(`own/permission-set/${name}`);
    return twin ? [`${about(binding)} is the role of the permission set in ${twin.merged.first.source.node.path}. Name it in one way.`] : [];
  });
}

function warnOfUnknownAccount(handle: ClusterHandle, byKey: Map<string | undefined, Binding>): void {
  if (literal(handle.stack.account) !== undefined) {
    return;
  }
  for (const [key, binding] of byKey) {
    const twin = /^\d{12}\//.test(key!) && byKey.get(`own${key!.slice(12)}`);
    if (twin) {
      warn(binding.merged.first.source, 'possiblySamePrincipal', `${twin.merged.first.source.node.path} names a principal of the same name in the `
        + `stack's own account. If that account is ${key!.slice(0, 12)}, the two will collide. Write both in one way, or give the stack an env.`);
    }
  }
}
