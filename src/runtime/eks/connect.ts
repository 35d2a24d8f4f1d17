import { STSClient } from '@aws-sdk/client-sts';
import { LiveCluster } from './cluster';
import { assumeForTokens, bearerToken } from './token';
import { KubeClient } from '../kube';

/** Well inside the 15 minutes that a token and a session last. */
const RENEWAL_MS = 10 * 60_000;

export interface ConnectOptions {
  /** Default: the caller enters as itself. */
  readonly role?: { readonly arn: string; readonly sessionName: string };
  readonly signal?: AbortSignal;
  readonly createAgent?: ConstructorParameters<typeof KubeClient>[0]['createAgent'];
}

/** A client whose token renews itself. It makes no call until it is used. The caller closes it. */
export function connectToCluster(sts: STSClient, cluster: LiveCluster, { role, signal, createAgent }: ConnectOptions = {}): KubeClient {
  if (!cluster.api) {
    throw new Error(`The cluster '${cluster.name}' is ${cluster.status} and has no endpoint. Try again when it is ACTIVE`);
  }
  const sign = async () => bearerToken(sts, cluster.name, { credentials: role && await assumeForTokens(sts, role.arn, role.sessionName, signal) });
  let token: Promise<string> | undefined;
  let signedAt = 0;
  return new KubeClient({
    ...cluster.api,
    createAgent,
    token: (rejected) => {
      if (!token || rejected || Date.now() - signedAt > RENEWAL_MS) {
        signedAt = Date.now();
        token = sign().catch((error) => {
          token = undefined;
          throw error;
        });
      }
      return token;
    },
  });
}
