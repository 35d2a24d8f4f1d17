import { AccessEntry, ClusterAccess } from './access';

export interface IamPrincipal {
  /** With its real path and case. */
  readonly arn: string;
  readonly createdAt: Date;
}

/** What IAM holds under an ARN's name. Undefined means that it cannot be told, as for another account. */
export type IamLookup = (arn: string) => IamPrincipal | 'gone' | undefined;

export const NO_IAM_LOOKUP: IamLookup = () => undefined;

/** An entry holds its principal's hidden id, so it does not admit a later role or user of the same name. */
export function isStale({ arn, createdAt }: AccessEntry, iam: IamLookup): boolean {
  const principal = iam(arn);
  return typeof principal === 'object' && createdAt !== undefined && principal.createdAt > createdAt;
}

/** A cluster without the entries and rows that admit nobody. */
export function withoutStale(cluster: ClusterAccess, iam: IamLookup): ClusterAccess {
  const exists = ({ arn }: { readonly arn: string }): boolean => iam(arn) !== 'gone';
  return { ...cluster, entries: cluster.entries.filter((entry) => exists(entry) && !isStale(entry, iam)), rows: cluster.rows.filter(exists) };
}
