/** An IPv4 range, as its first and last address. */
export interface Ipv4Range {
  readonly first: number;
  readonly last: number;
  readonly prefix: number;
}

/** Parses `a.b.c.d/n`. Anything else, a token included, gives undefined. */
export function parseIpv4Cidr(cidr: string): Ipv4Range | undefined {
  const numbers = /^(\d{1,3})\.(\d{1,3})\.(\d{1,3})\.(\d{1,3})\/(\d{1,2})$/.exec(cidr)?.slice(1).map(Number);
  const prefix = numbers?.pop();
  if (!numbers || prefix === undefined || prefix > 32 || numbers.some((octet) => octet > 255)) {
    return undefined;
  }
  const size = 2 ** (32 - prefix);
  const address = numbers.reduce((sum, octet) => sum * 256 + octet);
  const first = address - (address % size);
  return { first, last: first + size - 1, prefix };
}

export function formatIpv4(address: number): string {
  return [3, 2, 1, 0].map((octet) => Math.floor(address / 256 ** octet) % 256).join('.');
}

export function overlaps(a: Ipv4Range, b: Ipv4Range): boolean {
  return a.first <= b.last && b.first <= a.last;
}
