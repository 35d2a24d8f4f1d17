import { RELEASES } from './releases';

/** A difference between what a release and the checkout synthesize for the same app. */
export interface Correction {
  /** The last release that gave the old result. */
  readonly after: string;
  /** Matches `Stack/LogicalId.Properties.Path`. Below `Document`, a manifest is named `Kind/name`. */
  readonly where: RegExp;
  /** What was wrong, or what the change is for. If users must act, or would see nodes replaced, docs/upgrading.md says so too. */
  readonly reason: string;
  /** The nodegroups whose nodes it replaces, by the start of their logical ids. */
  readonly replacesNodes?: string[];
}

const CORRECTIONS: Correction[] = [
];

export function correctionsSince(release: string): Correction[] {
  return CORRECTIONS.filter(({ after }) => RELEASES.indexOf(after) >= RELEASES.indexOf(release));
}
