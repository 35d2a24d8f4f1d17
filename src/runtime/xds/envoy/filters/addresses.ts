import { isIPv4 } from 'node:net';
import type { HttpFilter, Level } from './filter';
import { NO_RULES, Principal, anyOf, not, requiring } from './rbac';
import { parseCidr } from '../../../../contract/traffic-policy';
import type { Policy } from '../../model/types';

const MAPPED_PREFIX_BITS = 96;

export function addressFilter(level: Level): HttpFilter {
  return {
    name: `addresses.${level}`,
    define: () => NO_RULES,
    configure: (scope) => scope.level === level ? requiring(addressConditions(scope.policies)) : undefined,
  };
}

export function addressConditions(policies: readonly Policy[]): Principal[] {
  return policies.flatMap(({ addresses: { allow, deny } = {} }) => [...allow ? [within(allow)] : [], ...deny ? [not(within(deny))] : []]);
}

/** `remote_ip` is the address that the PROXY protocol or the trusted hops lead to. */
function within(ranges: readonly string[]): Principal {
  return anyOf(ranges.flatMap((range) => {
    const { address, bits } = parseCidr(range)!;
    // Either of those may give an IPv4 address in IPv6's form.
    return isIPv4(address) ? [from(address, bits), from(`::ffff:${address}`, MAPPED_PREFIX_BITS + bits)] : [from(address, bits)];
  }));
}

function from(addressPrefix: string, prefixLen: number): Principal {
  return { identifier: { case: 'remoteIp', value: { addressPrefix, prefixLen } } };
}
