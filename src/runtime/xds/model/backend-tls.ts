import { resolveAuthorities } from './certificates';
import { byCreation } from './references';
import type { BackendTls, Lookup, Problem } from './types';
import type { BackendTlsPolicy } from '../api/policy';

export interface BackendTlsResult {
  /** Exactly one of `tls` and `problem` is set. */
  readonly tls?: BackendTls;
  readonly problem?: Problem;
  readonly unresolved?: Problem;
}

/** The policy that decides for a Service's port: the oldest that names the port, or else the oldest that names none. */
export function backendTlsPolicyOf(namespace: string, name: string, portName: string | undefined, lookup: Lookup): BackendTlsPolicy | undefined {
  const policies = [...lookup.backendTlsPolicies(`Service/${namespace}/${name}`)].sort(byCreation);
  const naming = (sectionName: string | undefined): BackendTlsPolicy | undefined => policies.find(({ spec }) =>
    spec.targetRefs?.some((target) => !target.group && target.kind === 'Service' && target.name === name && target.sectionName === sectionName));
  return naming(portName) ?? naming(undefined);
}

export function resolveBackendTls(policy: BackendTlsPolicy, lookup: Lookup): BackendTlsResult {
  const { hostname, subjectAltNames = [], caCertificateRefs = [], wellKnownCACertificates } = policy.spec.validation ?? {};
  if (!hostname || (wellKnownCACertificates ?? 'System') !== 'System') {
    return { problem: { reason: 'Invalid', message: 'The policy needs a hostname, and caCertificateRefs or wellKnownCACertificates: System.' } };
  }
  const names = subjectAltNames.map(({ type, ...name }) => ({ uri: type === 'URI', value: name.uri ?? name.hostname ?? '' }));
  const tls = { serverName: hostname, names: names.length > 0 ? names : [{ uri: false, value: hostname }] };
  if (wellKnownCACertificates) {
    return { tls };
  }
  const { pem, unresolved } = resolveAuthorities(policy, caCertificateRefs, 'InvalidKind', lookup);
  if (pem === '') {
    return { problem: { reason: 'NoValidCACertificate', message: `No CA certificate can be used. ${unresolved?.message ?? ''}`.trim() }, unresolved };
  }
  return { tls: { ...tls, authorities: pem }, unresolved };
}
