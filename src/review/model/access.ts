/** The one model of a cluster's access. An assembly, an aws-auth file and a live cluster are all read into it. */
import type { ClusterObject, IamLink, Unread } from './objects';
import { principalKey } from '../../contract/arn';
import type { AwsAuthProblem } from '../../contract/aws-auth';
import { Mode } from '../../contract/modes';

/** What declares something. All of it is absent for what was made by hand. */
export interface Origin {
  /** The stack that deploys it. For a nested stack, the outermost. */
  readonly stack?: string;
  /** The stack's name and the logical ids down to the resource, joined by dots. */
  readonly resource?: string;
  readonly constructs?: string[];
  /** Whether CloudFormation leaves it in place when it leaves the template. */
  readonly retained?: boolean;
}

export interface Policy {
  readonly name: string;
  /** Absent: the whole cluster. */
  readonly namespaces?: string[];
}

export interface AccessEntry extends Origin {
  readonly arn: string;
  /** As it is written. Absent means `STANDARD`. */
  readonly type?: string;
  readonly username?: string;
  readonly groups: string[];
  readonly policies: Policy[];
  readonly adopted?: boolean;
  /** Whether it is adopted, and goes back to what it was when its grant is removed. */
  readonly borrowed?: boolean;
  /** Set once that has happened, if only the cluster knows what it was. */
  readonly givenBack?: boolean;
  /** Set if EKS makes the entry by itself, or will once the mode allows entries. */
  readonly madeFor?: 'creator' | 'managed nodes' | 'capability';
  readonly createdAt?: Date;
}

export interface AccessRow extends Origin {
  readonly arn: string;
  readonly username?: string;
  readonly groups: string[];
  /** Such as `mapRoles[2]`. Absent for a row that a stack adds to whatever is there. */
  readonly place?: string;
  /** Set if the authenticator never uses the row. */
  readonly unused?: { readonly status: 'duplicated' | 'dead'; readonly reason: string };
}

export interface MappedAccount extends Origin {
  readonly id: string;
}

export interface Nodegroup extends Origin {
  readonly kind: 'self-managed' | 'managed' | 'Fargate' | 'Auto Mode' | 'Karpenter';
  readonly roleArn: string;
  readonly instanceProfile?: string;
  /** The kind and name of a pool's node class, or of the class itself. */
  readonly nodeClass?: string;
  /** Whether a change of `madeFrom` replaces the running nodes. */
  readonly rolls: boolean;
  /** Whether pods are evicted before a node goes. */
  readonly drains: boolean;
  /** A fingerprint of each property that a node starts from. */
  readonly madeFrom: Record<string, string>;
  /** The same for those whose change replaces the whole group. */
  readonly createOnly?: Record<string, string>;
  /** The same for a managed group's other properties. */
  readonly settings?: Record<string, string>;
  /** Whether the template gives its name, so that no replacement can stand beside it. */
  readonly isNamed?: boolean;
  /** An image's id, or the parameter that names the latest. */
  readonly image?: string;
  /** Whether each deployment looks up the latest image. */
  readonly floats?: boolean;
  /** The nodes' Kubernetes version, if the template shows it. */
  readonly version?: string;
}

export interface ClusterResource extends Origin {
  /** The properties whose change replaces the cluster. */
  readonly fixed: Record<string, unknown>;
}

/** Any text may hold placeholders, written `${...}`, for what is known only at deploy time. */
export interface ClusterAccess {
  readonly name: string;
  readonly account: string;
  readonly region: string;
  /** Absent if an app imports the cluster and does not say. */
  readonly mode?: Mode;
  /** Of Kubernetes, such as `1.35`. */
  readonly version?: string;
  /** Whether hybrid nodes can join. It is known only of a live cluster. */
  readonly hasRemoteNetworks?: boolean;
  /** Set if the app creates the cluster. */
  readonly created?: ClusterResource;
  readonly entries: AccessEntry[];
  readonly rows: AccessRow[];
  readonly accounts: MappedAccount[];
  readonly nodegroups: Nodegroup[];
  readonly objects: ClusterObject[];
  /** Whether `objects` has all the roles and bindings of a running cluster, and not only those of an app. */
  readonly hasLiveObjects?: boolean;
  readonly iamLinks: IamLink[];
  readonly unread: Unread[];
  /** How to show each placeholder, and the construct path of each role and user of the app by its `principalKey`. */
  readonly labels: ReadonlyMap<string, string>;
  /** What is wrong with the text of aws-auth. If a list is unreadable, its rows are missing here. */
  readonly faults: AwsAuthProblem[];
  /** What the lists cannot say, such as a part that could not be read. */
  readonly notes: string[];
}

export function emptyCluster({ name, account, region }: Pick<ClusterAccess, 'name' | 'account' | 'region'>): ClusterAccess {
  const lists = { entries: [], rows: [], accounts: [], nodegroups: [], objects: [], iamLinks: [], unread: [], faults: [], notes: [] };
  return { name, account, region, labels: new Map(), ...lists };
}

export function placeholder(name: string): string {
  return `\${${name.replace(/[:/{}]+/g, '.')}}`;
}

export const OWN_ACCOUNT = placeholder('AccountId');
export const OWN_REGION = placeholder('Region');

export function isKnown(text: string): boolean {
  return !text.includes('${');
}

export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) {
      group.push(item);
    } else {
      groups.set(key, [item]);
    }
  }
  return groups;
}

export function byPrincipal<T extends { readonly arn: string }>(items: T[]): Map<string, T[]> {
  return groupBy(items, ({ arn }) => principalKey(arn));
}

export function sortedSet(items: Iterable<string>): string[] {
  return [...new Set(items)].sort();
}
