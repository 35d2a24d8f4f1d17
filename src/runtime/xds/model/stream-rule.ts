/** The rules of TLSRoutes, TCPRoutes and UDPRoutes, which have backends and nothing else. */
import { blendedBackend } from './backends';
import { httpMatch } from './matches';
import type { BackendUse, References, Rule, Target } from './types';
import type { RouteRule } from '../api/route';

const EVERYTHING = [httpMatch({})];

export function tcpRule(name: string, spec: RouteRule, references: References): Rule {
  return { name, matches: EVERYTHING, action: { type: 'forward', mirrors: [], targets: targetsOf(spec, 'opaque', references) } };
}

/** A listener that ends TLS must honour a BackendTLSPolicy. One that passes it through cannot. */
export function tlsRule(name: string, spec: RouteRule, references: References): Rule {
  const targets = targetsOf(spec, 'opaque', references);
  const afterTermination = targetsOf(spec, 'decrypted', references);
  return { name, matches: EVERYTHING, action: { type: 'forward', mirrors: [], targets, afterTermination } };
}

/** Envoy sends a UDP listener's sessions to one cluster, so several backends become one whose endpoints carry the weights. */
export function udpRule(name: string, spec: RouteRule, references: References): Rule {
  const parts = targetsOf(spec, 'udp', references).flatMap(({ backend, weight }) => backend ? [{ backend, weight }] : []);
  const backend = parts.length > 1 ? blendedBackend(parts) : parts[0]?.backend;
  return { name, matches: EVERYTHING, action: { type: 'forward', mirrors: [], targets: [{ backend, weight: 1 }] } };
}

function targetsOf({ backendRefs = [] }: RouteRule, use: BackendUse, references: References): Target[] {
  return backendRefs.map((ref) => ({ backend: references.backend(ref, use), weight: ref.weight ?? 1 })).filter(({ weight }) => weight > 0);
}
