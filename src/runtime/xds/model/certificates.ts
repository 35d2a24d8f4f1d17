import { X509Certificate, createPrivateKey } from 'node:crypto';
import { grantProblem, versionOf } from './references';
import type { Certificate, Lookup, Problem } from './types';
import { CA_KEY, Secret } from '../api/core';
import type { Namespaced, ObjectReference } from '../api/meta';

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g;
const CURVES = ['prime256v1', 'secp384r1', 'secp521r1'];

/** A Gateway may have thousands of certificates, and is resolved anew when one changes. */
const keyPairs = new WeakMap<Secret, ReturnType<typeof readKeyPair>>();

export function resolveCertificate(owner: Namespaced<string>, ref: ObjectReference, gatewayUid: string, lookup: Lookup): Certificate | Problem {
  const { group = '', kind = 'Secret', namespace = owner.metadata.namespace, name } = ref;
  const invalid = (why: string): Problem => ({ reason: 'InvalidCertificateRef', message: `${kind} ${namespace}/${name} ${why}` });
  if (group !== '' || kind !== 'Secret') {
    return invalid(`of group '${group}' cannot be a certificate. Refer to a Secret of the core group.`);
  }
  const denied = grantProblem(owner, { kind, namespace, name }, lookup);
  if (denied) {
    return denied;
  }
  const secret = lookup.secret(namespace, name);
  if (!secret) {
    return invalid('does not exist, or its type is not kubernetes.io/tls.');
  }
  const subject = { key: `Secret/${namespace}/${name}`, version: versionOf(secret) };
  const rejection = lookup.rejection(gatewayUid, subject);
  if (rejection !== undefined) {
    return invalid(`was rejected by the proxy: ${rejection}`);
  }
  const text = (field: string): string => Buffer.from(secret.data?.[field] ?? '', 'base64').toString().replace(/^\uFEFF/, '');
  const pair = keyPairs.get(secret) ?? readKeyPair(text('tls.crt'), text('tls.key'));
  keyPairs.set(secret, pair);
  return typeof pair === 'string' ? invalid(pair) : { ...subject, ...pair };
}

/** The CA certificates of the ConfigMaps that can be used, in canonical PEM, and what is wrong with the first that cannot. */
export function resolveAuthorities(
  owner: Namespaced<string>, refs: readonly ObjectReference[], wrongKindReason: string, lookup: Lookup,
): { pem: string; unresolved?: Problem } {
  const results = refs.map(({ group = '', kind = '', namespace = owner.metadata.namespace, name }): string | Problem => {
    const problem = (reason: string, why: string): Problem => ({ reason, message: `${kind} ${namespace}/${name} ${why}` });
    if (group !== '' || kind !== 'ConfigMap') {
      return problem(wrongKindReason, `of group '${group}' cannot hold CA certificates. Refer to a ConfigMap with the key ${CA_KEY}.`);
    }
    return grantProblem(owner, { kind, namespace, name }, lookup)
      ?? readChain(lookup.configMap(namespace, name)?.data?.[CA_KEY] ?? '')?.join('')
      ?? problem('InvalidCACertificateRef', `does not exist, or has no readable PEM certificate in ${CA_KEY}.`);
  });
  return {
    pem: results.filter((result) => typeof result === 'string').join(''),
    unresolved: results.find((result) => typeof result !== 'string'),
  };
}

function readChain(text: string): X509Certificate[] | undefined {
  return attempt(() => text.match(PEM_CERTIFICATE)?.map((pem) => new X509Certificate(pem)));
}

/** The pair in canonical PEM, or what is wrong with it. The parsers' own messages are left out, since they may quote the input. */
function readKeyPair(chainText: string, keyText: string): Pick<Certificate, 'chain' | 'privateKey'> | string {
  const chain = readChain(chainText);
  if (!chain) {
    return 'has no readable PEM certificate chain in tls.crt.';
  }
  const key = attempt(() => createPrivateKey(keyText));
  if (!key) {
    return 'has no readable, unencrypted PEM private key in tls.key.';
  }
  if (!chain[0].checkPrivateKey(key)) {
    return 'has a tls.key that does not belong to the first certificate in tls.crt.';
  }
  const { modulusLength = 0, namedCurve = '' } = key.asymmetricKeyDetails ?? {};
  if (!(key.asymmetricKeyType === 'rsa' ? modulusLength >= 2048 : CURVES.includes(namedCurve))) {
    return 'has an unsupported key. Use RSA of 2048 bits or more, or ECDSA on P-256, P-384 or P-521.';
  }
  return { chain: Buffer.from(chain.join('')), privateKey: Buffer.from(key.export({ type: 'pkcs8', format: 'pem' })) };
}

function attempt<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch {
    return undefined;
  }
}
