import type { Connection } from './connections';
import { serviceAccountOf } from './identity';
import { EksLogin } from './kubeconfig';
import { failed } from '../result';

/** EKS accepts a token for 15 minutes, and the session that signed it lasts as long. */
const RENEW_AFTER_MS = 600_000;
const TIMEOUT_MS = 20_000;

/**
 * Bearer tokens for an EKS cluster, by IAM roles for service accounts.
 *
 * The token goes to a server that the tenant names, so it must be worth nothing that the tenant does not have already. The service
 * account asks for its own web identity token, the role's trust policy decides, and the operator's AWS credentials play no part.
 */
export function eksToken(login: EksLogin, local: Connection): (rejected: boolean) => Promise<string> {
  const account = serviceAccountOf(local.user ?? '');
  if (!account) {
    throw failed('InvalidKubeconfig', 'The built-in EKS login needs a service account. Set spec.serviceAccountName.');
  }
  let current: { readonly token: Promise<string>; readonly madeAt: number } | undefined;
  return (rejected) => {
    if (!current || Date.now() - current.madeAt > (rejected ? TIMEOUT_MS : RENEW_AFTER_MS)) {
      const token = signIn(login, local, account).catch((error: Error) => {
        current = undefined;
        throw failed('LoginFailed', `${local.user} cannot sign in to EKS as ${login.roleArn}: ${error.message}`, { cause: error });
      });
      current = { token, madeAt: Date.now() };
    }
    return current.token;
  };
}

async function signIn({ clusterName, region, roleArn }: EksLogin, local: Connection, account: { namespace: string; name: string }): Promise<string> {
  const { status } = await local.client.request<{ status: { token: string } }>({
    method: 'POST',
    path: `/api/v1/namespaces/${account.namespace}/serviceaccounts/${account.name}/token`,
    body: { spec: { audiences: ['sts.amazonaws.com'], expirationSeconds: 600 } },
  });
  // Loaded on first use: most operators never need the AWS SDK in memory.
  const { AssumeRoleWithWebIdentityCommand, STSClient } = await import('@aws-sdk/client-sts');
  const { bearerToken } = await import('../../eks/token');
  const sts = new STSClient({ region, credentials: () => Promise.reject(new Error("The operator's own AWS credentials are never used.")) });
  try {
    const { Credentials: session } = await sts.send(new AssumeRoleWithWebIdentityCommand({
      RoleArn: roleArn,
      RoleSessionName: `${account.namespace}.${account.name}`.slice(0, 64),
      WebIdentityToken: status.token,
      DurationSeconds: 900,
    }), { abortSignal: AbortSignal.timeout(TIMEOUT_MS) });
    const credentials = { accessKeyId: session!.AccessKeyId!, secretAccessKey: session!.SecretAccessKey!, sessionToken: session!.SessionToken };
    return await bearerToken(sts, clusterName, { credentials });
  } finally {
    sts.destroy();
  }
}
