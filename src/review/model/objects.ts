/** What decides rights inside a cluster. Only these fields of an object are ever kept, so no Secret's value reaches a report. */
import { Origin, groupBy } from './access';
import { Rule } from '../../contract/rbac';

interface Named extends Origin {
  readonly name: string;
  readonly namespace?: string;
  /** Whether Kubernetes or EKS brings it. */
  readonly builtIn?: boolean;
  /** When the object stays though it leaves the app: once its construct is removed, or once the construct no longer lists it. */
  readonly keptOn?: ('removal' | 'pruning')[];
}

export interface LabelSelector {
  readonly matchLabels?: Record<string, string>;
  readonly matchExpressions?: { readonly key: string; readonly operator: string; readonly values?: string[] }[];
}

export interface Role extends Named {
  readonly kind: 'Role' | 'ClusterRole';
  readonly rules: Rule[];
  readonly labels?: Record<string, string>;
  /** If set, its rules are those of the ClusterRoles that these select, and its own do not count. */
  readonly selectors?: LabelSelector[];
}

export interface RoleBinding extends Named {
  readonly kind: 'RoleBinding' | 'ClusterRoleBinding';
  readonly roleRef: { readonly kind: string; readonly name: string };
  /** Each is `User/NAME` or `Group/NAME`. A service account is the user that it signs in as. */
  readonly subjects: string[];
}

/** A service account, or what gives one an IAM role: a Pod Identity association, or a role's trust. Each has the account's name. */
export interface ServiceAccount extends Named {
  readonly kind: 'ServiceAccount' | 'PodIdentityAssociation' | 'IrsaTrust';
  readonly namespace: string;
  readonly roleArn?: string;
}

/** A pod, or anything that makes pods. Its name begins with its real kind. */
export interface Workload extends Named {
  readonly kind: 'Workload';
  readonly namespace: string;
  readonly serviceAccountName: string;
  /** Set on the component operator, if it is confined. */
  readonly defaultServiceAccount?: string;
}

/** A Secret that Kubernetes fills with a service account's token. */
export interface TokenSecret extends Named {
  readonly kind: 'Secret';
  readonly namespace: string;
  readonly serviceAccountName: string;
}

export interface Namespace extends Named {
  readonly kind: 'Namespace';
}

export type ClusterObject = Role | RoleBinding | ServiceAccount | Workload | TokenSecret | Namespace;

/** Something that may give rights, and that could not be read. */
export interface Unread extends Origin {
  /** A noun phrase. */
  readonly what: string;
  /** Changes whenever what it stands for does. */
  readonly fingerprint?: string;
  /** The username that applies it, and that can give no more than it has. Absent: it may give anything. */
  readonly appliedAs?: string;
  readonly onlyForServiceAccounts?: boolean;
  /** Whether it bears only on paths to more, and on no direct right. */
  readonly onlyForPaths?: boolean;
  /** Whether it may also let in principals that the model lacks. */
  readonly mayAdmit?: boolean;
  /** Whether it bears on those alone. */
  readonly onlyAdmits?: boolean;
}

export const UNDECLARED: Unread = { what: 'the entries, rows, roles and bindings that the app does not declare, since it imports the cluster', mayAdmit: true };

/** A way in AWS from an IAM principal to a role, or to the cluster's admins. */
export interface IamLink extends Origin {
  readonly kind: 'assume-role' | 'access-entries' | 'handler';
  readonly from: string;
  /** Absent: the cluster's admins. */
  readonly to?: string;
  /** Whether a condition, a boundary or a policy outside the app may still refuse it. */
  readonly conditional: boolean;
}

export const SERVICE_ACCOUNT_PREFIX = 'system:serviceaccount:';

export function serviceAccountUser(namespace: string, name: string): string {
  return `${SERVICE_ACCOUNT_PREFIX}${namespace}:${name}`;
}

export function isServiceAccount(object: ClusterObject): object is ServiceAccount {
  return object.kind === 'ServiceAccount' || object.kind === 'PodIdentityAssociation' || object.kind === 'IrsaTrust';
}

/** What gives each `User/NAME` of a service account an IAM role, once for each role. */
export function rolesOfAccounts(objects: ClusterObject[]): Map<string, ServiceAccount[]> {
  const keyOf = ({ namespace, name }: ServiceAccount): string => `User/${serviceAccountUser(namespace, name)}`;
  const withRoles = objects.filter(isServiceAccount).filter(({ roleArn }) => roleArn !== undefined);
  return groupBy(new Map(withRoles.map((each) => [`${keyOf(each)} ${each.roleArn}`, each])).values(), keyOf);
}

/** Such as `RoleBinding shop/readers`. No two objects of a cluster share it. */
export function objectName({ kind, namespace, name }: Pick<Named, 'name' | 'namespace'> & { readonly kind: string }): string {
  return namespace === undefined ? `${kind} ${name}` : `${kind} ${namespace}/${name}`;
}
