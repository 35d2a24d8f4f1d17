import * as fs from 'node:fs';
import * as path from 'node:path';
import { Bed } from '../bed/bed';
import { kubeconfigText } from '../bed/control-plane';

const WEBHOOK_PATH = '/authorize';

/**
 * The bed enforces an access policy by a RoleBinding, which a namespace that does not exist cannot hold. EKS needs none, and a user may
 * well ask about such a namespace. So the sandbox's API server asks a webhook about whatever RBAC does not allow.
 */
export function webhookFlags(folder: string, endpointPort: number): string[] {
  const file = path.join(folder, 'authorization.kubeconfig');
  fs.writeFileSync(file, kubeconfigText({ server: `http://127.0.0.1:${endpointPort}${WEBHOOK_PATH}` }, {}));
  return [
    // It is added to the bed's own modes.
    '--authorization-mode=Webhook',
    `--authorization-webhook-config-file=${file}`,
    '--authorization-webhook-version=v1',
    '--authorization-webhook-cache-authorized-ttl=0s',
    '--authorization-webhook-cache-unauthorized-ttl=0s',
  ];
}

export function serveWebhook({ authenticator: { bindings }, endpoint }: Bed): void {
  bindings.namesScopes = true;
  endpoint.unsigned.set(WEBHOOK_PATH, async ({ body }) => {
    const { apiVersion, kind, spec } = JSON.parse(body.toString());
    const status = { allowed: await bindings.scopeAllows(spec.groups ?? [], spec.resourceAttributes) };
    return { headers: { 'content-type': 'application/json' }, body: JSON.stringify({ apiVersion, kind, status }) };
  });
}
