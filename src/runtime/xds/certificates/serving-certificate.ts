import { type Credential, fingerprint, isCa, validity } from './credential';
import { issueLeaf } from './issuer';

const LEAF_LIFETIME_MS = 24 * 3_600_000;

/** What one replica shows in its handshakes. A leaf that it has issued lives in its memory alone. */
export interface ServingCertificate {
  readonly chain: string;
  readonly key: string;
  /** The fingerprint of the root that verifies it. */
  readonly root: string;
  readonly renewAtMs: number;
}

export async function servingCertificate(credential: Credential, serverName: string, nowMs: number): Promise<ServingCertificate> {
  const root = fingerprint(credential.root);
  if (!isCa(credential.certificate)) {
    return { chain: credential.certificate, key: credential.key, root, renewAtMs: Infinity };
  }
  const { certificate, key } = await issueLeaf(credential, serverName, nowMs, LEAF_LIFETIME_MS);
  return { chain: certificate, key, root, renewAtMs: nowMs + LEAF_LIFETIME_MS / 2 };
}

export function expiresAtMs(credential: Credential): number {
  return Math.min(validity(credential.certificate).toMs, validity(credential.root).toMs);
}
