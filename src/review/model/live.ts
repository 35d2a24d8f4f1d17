import { AccessEntry, ClusterAccess } from './access';
import { Mode } from '../../contract/modes';

export interface ConfigMap {
  readonly kind?: string;
  readonly metadata?: { readonly name?: string; readonly annotations?: Record<string, string> };
  readonly data?: Record<string, string>;
  readonly items?: ConfigMap[];
}

export interface LiveEntry extends AccessEntry {
  readonly tags?: Record<string, string>;
}

/** What was read from a running cluster. */
export interface LiveAccess extends ClusterAccess {
  readonly mode: Mode;
  readonly entries: LiveEntry[];
  readonly awsAuth?: ConfigMap;
}
