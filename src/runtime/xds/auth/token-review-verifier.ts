import type { V1TokenReviewSpec, V1TokenReviewStatus } from '@kubernetes/client-node';
import { type JWTPayload, decodeJwt } from 'jose';
import { AuthError } from './auth-error';
import { type PodToken, type TokenVerifier, podToken } from './token';

export interface TokenReviewVerifierOptions {
  readonly audience: string;
  /** Creates a TokenReview with this spec. */
  readonly review: (spec: V1TokenReviewSpec) => Promise<V1TokenReviewStatus>;
  readonly now?: () => number;
}

/** Asks the API server about each token. */
export class TokenReviewVerifier implements TokenVerifier {
  public constructor(private readonly options: TokenReviewVerifierOptions) {}

  public async verify(token: string): Promise<PodToken> {
    const { audience, review, now = Date.now } = this.options;
    // A review does not give the expiry, so the claims are read here. They count only once the review has vouched for them.
    const claimed = podToken(unverifiedClaims(token), now());
    const { authenticated, error, audiences, user } = await review({ token, audiences: [audience] });
    if (error || !authenticated) {
      throw new AuthError('invalid_token', 'the API server does not accept the token', { cause: error?.replaceAll(token, '<token>') });
    }
    // An authenticator that knows nothing of audiences answers with the API server's own.
    if (!audiences?.includes(audience)) {
      throw new AuthError('invalid_token', `the token's audience is not '${audience}'`);
    }
    const podUid = user?.extra?.['authentication.kubernetes.io/pod-uid']?.[0];
    if (user?.username !== `system:serviceaccount:${claimed.namespace}:${claimed.serviceAccount.name}` || podUid !== claimed.pod.uid) {
      throw new AuthError('invalid_token', 'the API server does not take the token for that of the pod which it names');
    }
    return claimed;
  }
}

function unverifiedClaims(token: string): JWTPayload {
  try {
    return decodeJwt(token);
  } catch {
    throw new AuthError('invalid_token', 'the token is not a JWT');
  }
}
