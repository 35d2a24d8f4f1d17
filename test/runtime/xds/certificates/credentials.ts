import type { Credential } from '../../../../src/runtime/xds/certificates/credential';
import { createRoot, issueLeaf } from '../../../../src/runtime/xds/certificates/issuer';

export const DAY_MS = 86_400_000;
export const SERVER_NAME = 'eks-access-xds.test.svc';

export async function newCa(lifetimeMs: number = 30 * DAY_MS): Promise<Credential> {
  const root = await createRoot(Date.now(), lifetimeMs);
  return { ...root, root: root.certificate };
}

export async function newLeaf(ca: Credential, name: string = SERVER_NAME): Promise<Credential> {
  return { ...await issueLeaf(ca, name, Date.now(), DAY_MS), root: ca.root };
}
