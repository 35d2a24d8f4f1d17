import { X509Certificate, generateKeyPairSync } from 'node:crypto';
import { DAY_MS, SERVER_NAME, newCa, newLeaf } from './credentials';
import { suppliedCredential, validity } from '../../../../src/runtime/xds/certificates/credential';
import { servingCertificate } from '../../../../src/runtime/xds/certificates/serving-certificate';

let ca; let other; let leaf;
beforeAll(async () => {
  [ca, other] = [await newCa(), await newCa()];
  leaf = await newLeaf(ca);
});

const read = (data, nowMs = Date.now()) => suppliedCredential(data, SERVER_NAME, nowMs);

test('a CA is its own root', () => {
  expect(read({ 'tls.crt': ca.certificate, 'tls.key': ca.key })).toEqual(ca);
});

test("a server's certificate has its issuer for a root, wherever that is", () => {
  expect(read({ 'tls.crt': leaf.certificate + ca.certificate, 'tls.key': leaf.key })).toEqual(leaf);
  expect(read({ 'tls.crt': leaf.certificate, 'tls.key': leaf.key, 'ca.crt': other.certificate + ca.certificate })).toEqual(leaf);
});

test('a BOM, CRLF, a preamble and a missing last newline change nothing', () => {
  const saved = (pem) => `\uFEFF${pem.trim().replace(/\n/g, '\r\n')}`;
  expect(read({ 'tls.crt': saved(`Bag Attributes\n${ca.certificate}`), 'tls.key': saved(ca.key) })).toEqual(ca);
});

test.each([
  ['no certificate', () => ({ 'tls.key': ca.key }), 'tls.crt holds no PEM certificate'],
  ['a damaged certificate', () => ({ 'tls.crt': ca.certificate.replace(/\n.*\n/, '\n'), 'tls.key': ca.key }), 'damaged'],
  ['no key', () => ({ 'tls.crt': ca.certificate }), 'no unencrypted PEM private key'],
  ['an encrypted key', () => ({
    'tls.crt': ca.certificate,
    'tls.key': generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'pkcs8', format: 'pem', cipher: 'aes-128-cbc', passphrase: 'x' }).toString(),
  }), 'no unencrypted PEM private key'],
  ['an Ed25519 key', () => ({
    'tls.crt': ca.certificate,
    'tls.key': generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
  }), 'must be an RSA key'],
  ['a mismatched pair', () => ({ 'tls.crt': ca.certificate, 'tls.key': other.key }), 'not the key of'],
  ['the wrong issuer', () => ({ 'tls.crt': leaf.certificate, 'tls.key': leaf.key, 'ca.crt': other.certificate }), 'issuer of tls.crt is in neither'],
  ['another name', async () => {
    const { certificate, key } = await newLeaf(ca, 'other.test');
    return { 'tls.crt': certificate + ca.certificate, 'tls.key': key };
  }, `nor a certificate for ${SERVER_NAME}`],
])('a Secret with %s is refused', async (_, data, message) => {
  const secret = await data();
  expect(() => read(secret)).toThrow(message);
});

test('an expired CA is refused', () => {
  expect(() => read({ 'tls.crt': ca.certificate, 'tls.key': ca.key }, Date.now() + 31 * DAY_MS)).toThrow('Renew it');
});

test('an issued certificate names the server, is renewed at half its life, and never outlives its CA', async () => {
  const now = Date.now();
  const serving = await servingCertificate(ca, SERVER_NAME, now);
  const certificate = new X509Certificate(serving.chain);
  expect(certificate.subjectAltName).toBe(`DNS:${SERVER_NAME}`);
  expect(certificate.verify(new X509Certificate(ca.root).publicKey)).toBe(true);
  expect(serving.renewAtMs).toBe(now + DAY_MS / 2);
  expect(validity((await servingCertificate(ca, SERVER_NAME, now + 29.5 * DAY_MS)).chain).toMs).toBe(validity(ca.root).toMs);
});
