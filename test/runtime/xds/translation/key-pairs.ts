import { execFileSync } from 'node:child_process';

/** A self-signed certificate. `key` is as `openssl req -newkey` takes it. */
export function selfSigned(subject = '/CN=example.com', key = 'ec -pkeyopt ec_paramgen_curve:P-256'): { cert: string; key: string } {
  const args = ['req', '-x509', '-nodes', '-days', '2', '-subj', subject, '-keyout', '-', '-newkey', ...key.split(' ')];
  const pem = execFileSync('openssl', args, { encoding: 'utf8', stdio: 'pipe' });
  const start = pem.indexOf('-----BEGIN CERTIFICATE');
  return { key: pem.slice(0, start), cert: pem.slice(start) };
}
