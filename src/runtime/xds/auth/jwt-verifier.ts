import { type JSONWebKeySet, type JWTVerifyGetKey, createLocalJWKSet, errors, jwtVerify } from 'jose';
import { AuthError } from './auth-error';
import { type PodToken, type TokenVerifier, expiredToken, podToken } from './token';

/** Those that kube-apiserver can sign with. */
const ALGORITHMS = ['RS256', 'ES256', 'ES384', 'ES512'];
const CLOCK_SKEW_SECONDS = 60;
/** Callers choose the key id, so unknown ones must not turn into a request each. */
const REFETCH_PAUSE_MS = 5_000;
/** How long a key that the cluster has withdrawn may stay in use. */
const KEYS_MAX_AGE_MS = 300_000;

export interface JwtVerifierOptions {
  readonly issuer: string;
  readonly audience: string;
  /** Reads `/openid/v1/jwks` from the API server. On EKS, pods cannot reach the `jwks_uri` of the discovery document. */
  readonly fetchKeys: () => Promise<JSONWebKeySet>;
  readonly now?: () => number;
}

/** Verifies tokens with the cluster's public keys, so that a stream costs no API call and needs no API server. */
export class JwtVerifier implements TokenVerifier {
  private readonly now: () => number;
  private keys?: JWTVerifyGetKey;
  private fetchedAtMs = -Infinity;
  private attempt?: { readonly atMs: number; readonly done: Promise<void> };

  public constructor(private readonly options: JwtVerifierOptions) {
    this.now = options.now ?? Date.now;
  }

  /** Fetches the keys, unless that was tried a moment ago: then it has the outcome of that attempt. */
  public refresh(): Promise<void> {
    if (!this.attempt || this.now() - this.attempt.atMs >= REFETCH_PAUSE_MS) {
      const done = this.options.fetchKeys().then((keys) => {
        this.keys = createLocalJWKSet(keys);
        this.fetchedAtMs = this.now();
      }).catch((cause: unknown) => {
        throw new Error("Cannot read the cluster's token keys from /openid/v1/jwks", { cause });
      });
      this.attempt = { atMs: this.now(), done };
    }
    return this.attempt.done;
  }

  public async verify(token: string): Promise<PodToken> {
    const { issuer, audience } = this.options;
    try {
      const { payload } = await jwtVerify(token, this.key, {
        issuer,
        audience,
        algorithms: ALGORITHMS,
        clockTolerance: CLOCK_SKEW_SECONDS,
        currentDate: new Date(this.now()),
      });
      return podToken(payload, this.now());
    } catch (error) {
      throw error instanceof errors.JOSEError ? this.toAuthError(error) : error;
    }
  }

  private readonly key: JWTVerifyGetKey = async (header, token) => {
    if (!this.keys) {
      await this.refresh();
    } else if (this.now() - this.fetchedAtMs > KEYS_MAX_AGE_MS) {
      // The keys that we have go on serving while the API server is down.
      this.refresh().catch(() => {});
    }
    try {
      return await this.keys!(header, token);
    } catch (error) {
      if (!(error instanceof errors.JWKSNoMatchingKey)) {
        throw error;
      }
      await this.refresh();
      return this.keys!(header, token);
    }
  };

  private toAuthError(error: errors.JOSEError): AuthError {
    if (error instanceof errors.JWTExpired) {
      return expiredToken();
    }
    if (error instanceof errors.JWTClaimValidationFailed) {
      const why: Record<string, string> = {
        aud: `the token's audience is not '${this.options.audience}'`,
        iss: "the token's issuer is not this cluster",
        nbf: 'the token is not valid yet',
      };
      return new AuthError('invalid_token', why[error.claim] ?? `the token's '${error.claim}' claim is invalid`);
    }
    const malformed = error instanceof errors.JWSInvalid || error instanceof errors.JWTInvalid;
    return new AuthError('invalid_token', malformed ? 'the token is not a JWT' : "the token's signature is not this cluster's");
  }
}
