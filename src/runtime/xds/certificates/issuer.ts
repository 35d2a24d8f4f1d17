import 'reflect-metadata';
import { createPrivateKey, generateKeyPairSync, KeyObject, randomBytes, webcrypto } from 'node:crypto';
import * as x509 from '@peculiar/x509';

/** Certificates begin a little in the past, for nodes whose clocks are behind. */
const BACKDATE_MS = 300_000;
const CURVES: Record<string, { namedCurve: string; hash: string }> = {
  prime256v1: { namedCurve: 'P-256', hash: 'SHA-256' },
  secp384r1: { namedCurve: 'P-384', hash: 'SHA-384' },
};

/** Both in PEM. */
export interface KeyPair {
  readonly certificate: string;
  readonly key: string;
}

export async function createRoot(nowMs: number, lifetimeMs: number): Promise<KeyPair> {
  const { privateKey, publicKey } = newKey();
  const signer = await signerOf(privateKey);
  // Two roots share a trust store during a rotation, so each has a name of its own.
  const name = `CN=eks-access-xds root ${randomBytes(6).toString('hex')}`;
  const certificate = await x509.X509CertificateGenerator.create({
    ...signer,
    subject: name,
    issuer: name,
    publicKey,
    notBefore: new Date(nowMs - BACKDATE_MS),
    notAfter: new Date(nowMs + lifetimeMs),
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(publicKey, false, CRYPTO),
    ],
  }, CRYPTO);
  return pair(certificate, privateKey);
}

export async function issueLeaf(ca: KeyPair, serverName: string, nowMs: number, lifetimeMs: number): Promise<KeyPair> {
  const { privateKey, publicKey } = newKey();
  const issuer = new x509.X509Certificate(ca.certificate);
  const keyId = issuer.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId;
  const certificate = await x509.X509CertificateGenerator.create({
    ...await signerOf(createPrivateKey(ca.key)),
    subject: 'CN=eks-access-xds',
    issuer: issuer.subjectName,
    publicKey,
    notBefore: new Date(nowMs - BACKDATE_MS),
    notAfter: new Date(Math.min(nowMs + lifetimeMs, issuer.notAfter.getTime())),
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension([{ type: 'dns', value: serverName }]),
      // Tells a supplied CA from its successor of the same name.
      ...keyId ? [new x509.AuthorityKeyIdentifierExtension(keyId)] : [],
    ],
  }, CRYPTO);
  return pair(certificate, privateKey);
}

/** Whether Envoy accepts such a key, and we can sign with it. */
export function isSupportedKey(key: KeyObject): boolean {
  const { namedCurve = '', modulusLength = 0 } = key.asymmetricKeyDetails ?? {};
  return key.asymmetricKeyType === 'rsa' ? modulusLength >= 2048 : namedCurve in CURVES;
}

const CRYPTO = webcrypto as Parameters<typeof x509.X509CertificateGenerator.create>[1];

function newKey(): { privateKey: KeyObject; publicKey: x509.PublicKey } {
  const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return { privateKey, publicKey: new x509.PublicKey(publicKey.export({ type: 'spki', format: 'pem' }).toString()) };
}

async function signerOf(key: KeyObject): Promise<{ signingKey: webcrypto.CryptoKey; signingAlgorithm: { name: string; hash: string } }> {
  const algorithm = key.asymmetricKeyType === 'rsa'
    ? { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' }
    : { name: 'ECDSA', ...CURVES[key.asymmetricKeyDetails!.namedCurve!] };
  const signingKey = await webcrypto.subtle.importKey('pkcs8', key.export({ type: 'pkcs8', format: 'der' }), algorithm, false, ['sign']);
  return { signingKey, signingAlgorithm: algorithm };
}

function pair(certificate: x509.X509Certificate, key: KeyObject): KeyPair {
  return { certificate: `${certificate.toString('pem')}\n`, key: key.export({ type: 'pkcs8', format: 'pem' }).toString() };
}
