import { type KeyObject, X509Certificate, createHash, createPrivateKey } from 'node:crypto';
import { type KeyPair, isSupportedKey } from './issuer';

/** What the server proves itself with: either a CA, from which it issues its own certificates, or a ready certificate with its chain. */
export interface Credential extends KeyPair {
  /** What proxies must trust: the CA itself, or the ready certificate's direct issuer. Nothing above it is trusted. */
  readonly root: string;
}

/** Names a root in logs, in the header that proxies send, and between replicas. */
export function fingerprint(pem: string): string {
  return createHash('sha256').update(new X509Certificate(pem).raw).digest('hex').slice(0, 16);
}

export function validity(pem: string): { readonly fromMs: number; readonly toMs: number } {
  const { validFrom, validTo } = new X509Certificate(pem);
  return { fromMs: Date.parse(validFrom), toMs: Date.parse(validTo) };
}

export function isCa(pem: string): boolean {
  return new X509Certificate(pem).ca;
}

export function matchesKey({ certificate, key }: KeyPair): boolean {
  return new X509Certificate(certificate).checkPrivateKey(createPrivateKey(key));
}

/** Checks the decoded data of a user's Secret, and throws what is wrong with it. No message quotes the data. */
export function suppliedCredential(data: Record<string, string | undefined>, serverName: string, nowMs: number): Credential {
  const chain = certificates(data, 'tls.crt');
  const [own] = chain;
  if (!own) {
    throw new Error('tls.crt holds no PEM certificate');
  }
  const privateKey = readKey(data['tls.key'] ?? '');
  if (!own.checkPrivateKey(privateKey)) {
    throw new Error('tls.key is not the key of the first certificate in tls.crt');
  }
  const key = privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
  assertCurrent(own, 'the certificate in tls.crt', nowMs);
  if (own.ca) {
    return { certificate: own.toString(), key, root: own.toString() };
  }
  if (!own.checkHost(serverName, { subject: 'never', wildcards: false })) {
    throw new Error(`tls.crt is neither a CA nor a certificate for ${serverName}. Add that DNS name, or supply a CA`);
  }
  const issuer = [...chain, ...certificates(data, 'ca.crt')].find((each) => each.subject === own.issuer && own.verify(each.publicKey));
  if (!issuer) {
    throw new Error('the issuer of tls.crt is in neither tls.crt nor ca.crt. Add it to one of them');
  }
  assertCurrent(issuer, 'the issuer of tls.crt', nowMs);
  return { certificate: own.toString(), key, root: issuer.toString() };
}

function certificates(data: Record<string, string | undefined>, name: string): X509Certificate[] {
  try {
    return (data[name]?.match(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g) ?? []).map((pem) => new X509Certificate(pem));
  } catch (cause) {
    throw new Error(`${name} holds a damaged certificate`, { cause });
  }
}

function readKey(pem: string): KeyObject {
  let key: KeyObject;
  try {
    key = createPrivateKey({ key: pem.replace(/^\uFEFF/, ''), passphrase: '' });
  } catch (cause) {
    throw new Error('tls.key holds no unencrypted PEM private key', { cause });
  }
  if (!isSupportedKey(key)) {
    throw new Error('tls.key must be an RSA key of 2048 bits or more, or an ECDSA key on P-256 or P-384');
  }
  return key;
}

function assertCurrent(certificate: X509Certificate, what: string, nowMs: number): void {
  const { fromMs, toMs } = validity(certificate.toString());
  if (nowMs < fromMs || nowMs >= toMs) {
    throw new Error(`${what} is valid only from ${new Date(fromMs).toISOString()} to ${new Date(toMs).toISOString()}. Renew it`);
  }
}
