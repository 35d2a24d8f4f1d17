export const ANY_HOST = '*';

/** The wildcards that cover a hostname or a narrower wildcard, the most specific first. */
export function wildcardsOver(hostname: string): string[] {
  if (hostname === ANY_HOST) {
    return [];
  }
  const wildcards: string[] = [];
  for (let dot = hostname.indexOf('.', hostname.startsWith('*') ? 2 : 0); dot >= 0; dot = hostname.indexOf('.', dot + 1)) {
    wildcards.push(`*${hostname.slice(dot)}`);
  }
  return [...wildcards, ANY_HOST];
}

export function covers(wider: string, hostname: string): boolean {
  return wider === hostname || (wider.startsWith('*') && hostname.endsWith(wider.slice(1)));
}

/** The hosts that both match. */
export function intersect(a: string, b: string): string | undefined {
  return covers(a, b) ? b : covers(b, a) ? a : undefined;
}

/** Puts exact names before wildcards, and longer ones first. */
export function bySpecificity(a: string, b: string): number {
  return Number(a.startsWith('*')) - Number(b.startsWith('*')) || b.length - a.length || (a < b ? -1 : Number(a > b));
}
