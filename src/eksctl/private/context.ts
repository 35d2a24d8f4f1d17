import { Annotations, Tags } from 'aws-cdk-lib';
import { Construct, IConstruct } from 'constructs';
import { Findings, Location } from './findings';
import { ClusterConfig } from './schema';
import { AccessEntryOptions } from '../../access/grant-options';
import { IAccessManagedCluster } from '../../cluster/cluster-base';
import { fail } from '../../private/diagnostics';

/** What every part of a file is created with. */
export interface FileContext {
  readonly config: ClusterConfig;
  readonly cluster: IAccessManagedCluster;
  readonly findings: Findings;
  readonly entryOptions: AccessEntryOptions;
  /** Whether managed nodegroups are upgraded with the cluster. */
  readonly nodesFollowVersion: boolean;
  /** Whether the VPC CNI has a role of its own, so that nodes need none of its permissions. */
  readonly cniHasRole: boolean;
}

/** Creates something for each item of a list, in a construct of its own. What fails is filed under its item. */
export function createEach<Item extends { readonly at: Location }, T>(
  scope: Construct, findings: Findings, items: Item[] | undefined, idOf: (item: Item) => string, create: (holder: Construct, item: Item) => T,
): [Item, T][] {
  return (items ?? []).flatMap((item) => findings.attempt(item.at, (): [Item, T][] => {
    const id = idOf(item);
    if (scope.node.tryFindChild(id)) {
      fail(scope, `the name ${id.replace(/^\w+-/, '')} is used twice. Keep one, or rename it.`);
    }
    const holder = new Construct(scope, id);
    acknowledge(holder, 'importedRoleTrust');
    return [[item, create(holder, item)]];
  }) ?? []);
}

/** Drops a warning whose advice a file cannot follow. */
export function acknowledge(scope: IConstruct, id: string): void {
  Annotations.of(scope).acknowledgeWarning(`cdk-eks-access:${id}`, 'It is for the author of an app, and this comes from an eksctl file.');
}

export function addTags(scope: IConstruct, tags: Record<string, string> = {}): void {
  Object.entries(tags).forEach(([key, value]) => Tags.of(scope).add(key, value));
}

/** A section's own fields, without its place in the file. */
export function fieldsOf<T extends { readonly at: Location; readonly where: unknown }>({ at: _, where: __, ...fields }: T): Omit<T, 'at' | 'where'> {
  return fields;
}
