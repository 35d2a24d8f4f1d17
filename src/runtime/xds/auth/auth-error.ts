import { status } from '@grpc/grpc-js';

const CODES = {
  no_token: status.UNAUTHENTICATED,
  invalid_token: status.UNAUTHENTICATED,
  expired_token: status.UNAUTHENTICATED,
  pod_gone: status.UNAUTHENTICATED,
  not_a_proxy: status.PERMISSION_DENIED,
  unavailable: status.UNAVAILABLE,
} as const;

export type AuthErrorReason = keyof typeof CODES;

/** Why a caller gets no stream, or loses it. The message goes to the caller and to the log, so it never holds a token. */
export class AuthError extends Error {
  /** A failure to find out says nothing against the caller, who should try again. */
  public static of(error: unknown): AuthError {
    return error instanceof AuthError ? error : new AuthError('unavailable', 'the control plane cannot check the caller now', { cause: error });
  }

  public readonly code: status;

  public constructor(public readonly reason: AuthErrorReason, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = CODES[reason];
  }
}
