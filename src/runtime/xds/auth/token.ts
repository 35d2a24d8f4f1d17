import type { JWTPayload } from 'jose';
import { AuthError } from './auth-error';
import { MAX_TOKEN_LIFETIME_SECONDS } from '../../../contract/gateway';

export interface NameAndUid {
  readonly name: string;
  readonly uid: string;
}

/** What a verified token proves. */
export interface PodToken {
  readonly namespace: string;
  readonly pod: NameAndUid;
  readonly serviceAccount: NameAndUid;
  readonly expiresAtMs: number;
}

export interface TokenVerifier {
  /** Rejects with an `AuthError` if the token is bad, and with any other error if that cannot be told. */
  verify(token: string): Promise<PodToken>;
}

interface KubernetesClaim {
  readonly namespace?: string;
  readonly pod?: Partial<NameAndUid>;
  readonly serviceaccount?: Partial<NameAndUid>;
}

export function expiredToken(): AuthError {
  return new AuthError('expired_token', 'the token has expired');
}

/** Reads the claims of a token whose signature, issuer and audience have been verified. */
export function podToken(claims: JWTPayload, nowMs: number): PodToken {
  const { exp, iat, sub } = claims;
  if (typeof exp !== 'number' || typeof iat !== 'number' || exp - iat > MAX_TOKEN_LIFETIME_SECONDS) {
    throw new AuthError('invalid_token', `the token must expire within ${MAX_TOKEN_LIFETIME_SECONDS} seconds of its issue`);
  }
  // No allowance for clock skew here: kubelet replaces a token when a fifth of its life is left.
  if (exp * 1000 <= nowMs) {
    throw expiredToken();
  }
  const { namespace, pod, serviceaccount } = (claims['kubernetes.io'] ?? {}) as KubernetesClaim;
  if (!namespace || !isNameAndUid(serviceaccount) || sub !== `system:serviceaccount:${namespace}:${serviceaccount.name}`) {
    throw new AuthError('invalid_token', "the token is not a service account's");
  }
  if (!isNameAndUid(pod)) {
    throw new AuthError('invalid_token', 'the token is not bound to a pod');
  }
  return { namespace, pod, serviceAccount: serviceaccount, expiresAtMs: exp * 1000 };
}

function isNameAndUid(value: Partial<NameAndUid> | undefined): value is NameAndUid {
  return typeof value?.name === 'string' && typeof value.uid === 'string';
}
