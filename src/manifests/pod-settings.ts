import { IConstruct } from 'constructs';
import { PodOptions } from './pod-options';
import { PodSettings, podSettingsProblems } from '../contract/pods';
import { failOn } from '../private/diagnostics';
import { withSortedKeys } from '../private/key-order';
import { masked } from '../private/tokens';

/** The values of a nodegroup's `TaintEffect`. */
const EFFECTS: Record<string, string | undefined> = {
  NO_SCHEDULE: 'NoSchedule',
  PREFER_NO_SCHEDULE: 'PreferNoSchedule',
  NO_EXECUTE: 'NoExecute',
};

/** Checks the `PodOptions` that were given as `prop`, and copies them. */
export function podSettings(scope: IConstruct, prop: string, options: PodOptions = {}): PodSettings {
  const settings = withSortedKeys({ ...options });
  if (Array.isArray(settings.tolerations)) {
    settings.tolerations = settings.tolerations.map((each) => ({ ...each, effect: EFFECTS[each.effect ?? ''] ?? each.effect }));
  }
  const withoutTokens = JSON.stringify(settings, (_, value) => typeof value === 'string' ? masked(value) : value);
  failOn(scope, podSettingsProblems(JSON.parse(withoutTokens), prop));
  return settings;
}
