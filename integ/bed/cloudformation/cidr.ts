import { NotModelled } from '../aws/service';

/** `Fn::Cidr`, for what the CDK asks of it: the /64 blocks of a VPC's IPv6 range. */
export function cidrBlocks(block: string, count: number, hostBits: number): string[] {
  const [, prefix] = /^((?:\w+:){3}\w\w)00::\/56$/.exec(block) ?? [];
  if (prefix === undefined || hostBits !== 64 || count > 256) {
    throw new NotModelled(`Fn::Cidr of ${block} in ${count} blocks of ${hostBits} bits`);
  }
  return Array.from({ length: count }, (_, index) => `${prefix}${index.toString(16).padStart(2, '0')}::/64`);
}
