import { execFileSync } from 'node:child_process';
import { generateKeyPairSync, randomInt } from 'node:crypto';
import * as fs from 'node:fs';
import * as net from 'node:net';
import * as path from 'node:path';

/** A certificate and its key, as PEM text and as files. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
  readonly certFile: string;
  readonly keyFile: string;
}

/** A throwaway CA that keeps its files in `folder`. It needs `openssl` on PATH. */
export class CertificateAuthority {
  public readonly root: KeyPair;

  public constructor(private readonly folder: string) {
    this.root = this.sign('ca', '/CN=test-bed-ca', ['basicConstraints=critical,CA:TRUE', 'keyUsage=keyCertSign'], ['-signkey', 'ca.key']);
  }

  /** `hosts` are DNS names and IP addresses. */
  public server(name: string, hosts: string[]): KeyPair {
    const names = hosts.map((host) => `${net.isIP(host) ? 'IP' : 'DNS'}:${host}`);
    return this.issue(name, `/CN=${name}`, ['extendedKeyUsage=serverAuth', `subjectAltName=${names.join(',')}`]);
  }

  public client(user: string, group: string): KeyPair {
    return this.issue(user, `/O=${group}/CN=${user}`, ['extendedKeyUsage=clientAuth']);
  }

  private issue(name: string, subject: string, extensions: string[]): KeyPair {
    return this.sign(name, subject, extensions, ['-CA', 'ca.crt', '-CAkey', 'ca.key']);
  }

  private sign(name: string, subject: string, extensions: string[], signer: string[]): KeyPair {
    const [keyFile, certFile, extensionsFile] = ['key', 'crt', 'ext'].map((suffix) => path.join(this.folder, `${name}.${suffix}`));
    // EKS's CA has an RSA key, which makes its certificate too long for some of CloudFormation's limits.
    const pair = name === 'ca' ? generateKeyPairSync('rsa', { modulusLength: 2048 }) : generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const key = pair.privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
    fs.writeFileSync(keyFile, key, { mode: 0o600 });
    fs.writeFileSync(extensionsFile, extensions.join('\n'));
    const openssl = (args: string[], input?: string): string =>
      execFileSync('openssl', args, { cwd: this.folder, input, encoding: 'utf8', stdio: 'pipe' });
    const request = openssl(['req', '-new', '-key', keyFile, '-subj', subject]);
    const cert = openssl(['x509', '-req', '-days', '7', '-set_serial', `${randomInt(1, 2 ** 40)}`, '-extfile', extensionsFile, ...signer], request);
    fs.writeFileSync(certFile, cert);
    return { cert, key, certFile, keyFile };
  }
}
