/** The authentication modes, in the only order in which a cluster can pass through them. */
export const MODES = ['CONFIG_MAP', 'API_AND_CONFIG_MAP', 'API'] as const;

export type Mode = typeof MODES[number];

export function isMode(value: unknown): value is Mode {
  return MODES.includes(value as Mode);
}

/** Why EKS would refuse to go from one mode to another, or undefined. Staying in a mode is no change, and so no problem. */
export function modeChangeProblem(from: Mode, to: Mode): string | undefined {
  const distance = MODES.indexOf(to) - MODES.indexOf(from);
  if (distance < 0) {
    return `the authentication mode cannot go back from ${from} to ${to}. Keep ${from}`;
  }
  if (distance > 1) {
    return `the authentication mode cannot go from ${from} to ${to} in one step. Go to API_AND_CONFIG_MAP first`;
  }
  return undefined;
}
