import { JsonWebKey, createPublicKey } from 'node:crypto';
import { resolveAuthorities } from './certificates';
import type { Jwt, KeySource, Lookup, Problem } from './types';
import { JwtSpec, KeysSpec, MAX_KEY_SET_BYTES } from '../../../contract/traffic-policy';
import { KEY_SET_KEY } from '../api/core';
import type { TrafficPolicy } from '../api/policy';

/** What Envoy verifies, by the type of key. Shared secrets are left out, since a policy is no place for one. */
const ALGORITHMS: Record<string, RegExp | undefined> = { RSA: /^[RP]S(256|384|512)$/, EC: /^ES(256|384|512)$/, OKP: /^EdDSA$/ };
const CURVES = ['P-256', 'P-384', 'P-521', 'Ed25519'];

export function resolveJwt(policy: TrafficPolicy, spec: JwtSpec, lookup: Lookup): Jwt | Problem {
  const found = findKeys(policy, spec.keys, lookup);
  if ('reason' in found) {
    return found;
  }
  return {
    issuer: spec.issuer ?? found.issuer!,
    audiences: spec.audiences ?? [],
    keys: found.keys,
    cookie: spec.cookie,
    requiredClaims: spec.requiredClaims ?? [],
    claimHeaders: (spec.claimHeaders ?? []).map(({ claim, header }) => ({ claim, header: header.toLowerCase() })),
  };
}

function findKeys(policy: TrafficPolicy, spec: KeysSpec, lookup: Lookup): { keys: string; issuer?: string } | Problem {
  if (spec.url || spec.cluster) {
    const source = remoteSource(policy, spec, lookup);
    if ('reason' in source) {
      return source;
    }
    const { keys, issuer, error = 'they have not been fetched yet' } = lookup.keySet(source) ?? {};
    return keys ? { keys, issuer } : { reason: 'KeysUnavailable', message: `The keys of ${spec.url ?? 'the cluster'} cannot be used: ${error}.` };
  }
  const { namespace } = policy.metadata;
  const text = spec.inline || lookup.configMap(namespace, spec.configMap!)?.data?.[KEY_SET_KEY];
  if (text === undefined) {
    return { reason: 'KeysUnavailable', message: `ConfigMap ${namespace}/${spec.configMap} does not exist, or has no key ${KEY_SET_KEY}.` };
  }
  try {
    return { keys: readKeySet(text) };
  } catch (error) {
    return { reason: 'Invalid', message: `The keys cannot be used: ${(error as Error).message}.` };
  }
}

function remoteSource(policy: TrafficPolicy, { url, caConfigMap }: KeysSpec, lookup: Lookup): KeySource | Problem {
  if (!caConfigMap) {
    return { url };
  }
  const { pem, unresolved } = resolveAuthorities(policy, [{ kind: 'ConfigMap', name: caConfigMap }], 'InvalidKind', lookup);
  return unresolved ?? { url, authorities: pem };
}

/** The usable public keys of a JSON Web Key Set, written anew. No message quotes the text, which may come from any server. */
export function readKeySet(text: string): string {
  if (text.length > MAX_KEY_SET_BYTES) {
    throw new Error(`the key set is larger than ${MAX_KEY_SET_BYTES} bytes`);
  }
  let keys: unknown;
  try {
    keys = JSON.parse(text.trim()).keys;
  } catch {
    throw new Error('the key set is not JSON');
  }
  const usable = Array.isArray(keys) ? keys.flatMap((key) => publicKey(key) ?? []) : [];
  if (usable.length === 0) {
    throw new Error("the key set's 'keys' hold no RSA, EC or Ed25519 key for signatures");
  }
  return JSON.stringify({ keys: usable });
}

function publicKey(given: JsonWebKey): JsonWebKey | undefined {
  try {
    const key = createPublicKey({ key: given, format: 'jwk' }).export({ format: 'jwk' });
    const { kid, alg, use = 'sig' } = given;
    const fits = alg === undefined || ALGORITHMS[key.kty!]?.test(String(alg));
    const known = use === 'sig' && fits && (!key.crv || CURVES.includes(key.crv));
    return known ? { ...key, kid: typeof kid === 'string' ? kid : undefined, alg } : undefined;
  } catch {
    return undefined;
  }
}
