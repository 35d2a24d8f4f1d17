import { AwsIdentity } from './aws';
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
 * The token goes to a server that the tenant names, so it must be worth nothing that the tenant does not have already.
 */
export function eksToken(login: EksLogin, local: Connection): (rejected: boolean) => Promise<string> {
  if (!serviceAccountOf(local.user ?? '')) {
    throw failed('InvalidKubeconfig', 'The built-in EKS login needs a service account. Set spec.serviceAccountName.');
  }
  let current: { readonly token: Promise<string>; readonly madeAt: number } | undefined;
  return (rejected) => {
    if (!current || Date.now() - current.madeAt > (rejected ? TIMEOUT_MS : RENEW_AFTER_MS)) {
      const token = signIn(login, local).catch((error: Error) => {
        current = undefined;
        throw failed('LoginFailed', `${local.user} cannot sign in to EKS as ${login.roleArn}: ${error.message}`, { cause: error });
      });
      current = { token, madeAt: Date.now() };
    }
    return current.token;
  };
}

async function signIn({ clusterName, region, roleArn }: EksLogin, local: Connection): Promise<string> {
  const credentials = await new AwsIdentity(local, region, roleArn).credentials();
  const { STSClient } = await import('@aws-sdk/client-sts');
  const { bearerToken } = await import('../../eks/token');
  const sts = new STSClient({ region, credentials });
  return bearerToken(sts, clusterName, { credentials }).finally(() => sts.destroy());
}
