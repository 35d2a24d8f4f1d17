import { AccessEntry, ClusterAccess } from './access';

export interface IamPrincipal {
  /** With its real path and case. */
  readonly arn: string;
  readonly createdAt: Date;
}

/** What IAM holds under an ARN's name. Undefined means that it cannot be told, as for another account. */
export type Directory = (arn: string) => IamPrincipal | 'gone' | undefined;

export const NO_DIRECTORY: Directory = () => undefined;

/** An entry holds its principal's hidden id, so it does not admit a later role or user of the same name. */
export function isStale({ arn, createdAt }: AccessEntry, directory: Directory): boolean {
  const principal = directory(arn);
  return typeof principal === 'object' && createdAt !== undefined && principal.createdAt > createdAt;
}

/** A cluster without the entries and rows that admit nobody. */
export function inWorkingOrder(cluster: ClusterAccess, directory: Directory): ClusterAccess {
  const exists = ({ arn }: { readonly arn: string }): boolean => directory(arn) !== 'gone';
  return { ...cluster, entries: cluster.entries.filter((entry) => exists(entry) && !isStale(entry, directory)), rows: cluster.rows.filter(exists) };
}
