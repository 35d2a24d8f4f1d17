import { decodeJwt } from 'jose';
import type { Logger } from 'pino';
import { JwtVerifier } from './jwt-verifier';
import type { TokenVerifier } from './token';
import { TokenReviewVerifier } from './token-review-verifier';
import { type KubeClient, backoffDelay, isTransient, sleep } from '../../kube';

/** Shorter than a connection may stay open with no admitted stream. */
export const API_TIMEOUT_MS = 5_000;

export interface VerifierOptions {
  readonly client: KubeClient;
  readonly audience: string;
  readonly tokenReview: boolean;
  /** The control plane's own service-account token. Outside a cluster there is none. */
  readonly ownToken?: string;
  readonly log: Logger;
  readonly signal: AbortSignal;
}

/** Resolves once the verifier has all that it needs from the API server. */
export async function createVerifier(options: VerifierOptions): Promise<TokenVerifier> {
  const { client, audience, ownToken, log, signal } = options;
  if (options.tokenReview) {
    const type = { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenReview' };
    return new TokenReviewVerifier({
      audience,
      review: async (spec) => (await client.create({ ...type, spec }, { timeoutMs: API_TIMEOUT_MS })).status ?? {},
    });
  }
  // Discovery answers 406 to a client that accepts JSON alone.
  const get = (path: string): Promise<any> => client.request({ method: 'GET', path, accept: '*/*', timeoutMs: API_TIMEOUT_MS });
  for (let attempt = 0; ; attempt++) {
    try {
      const issuer: string | undefined = ownToken ? decodeJwt(ownToken).iss : (await get('/.well-known/openid-configuration')).issuer;
      if (!issuer) {
        throw new Error("Cannot tell the cluster's token issuer. Use --token-review.");
      }
      const verifier = new JwtVerifier({ issuer, audience, fetchKeys: () => get('/openid/v1/jwks') });
      await verifier.refresh();
      log.info({ issuer, audience }, 'Verifying tokens locally');
      return verifier;
    } catch (error) {
      if (!isTransient(error) && !isTransient((error as Error).cause)) {
        throw error;
      }
      log.warn({ error: (error as Error).message }, "Waiting for the cluster's token keys");
      await sleep(backoffDelay(attempt, 200, 5_000), signal);
      signal.throwIfAborted();
    }
  }
}
