import { status } from '@grpc/grpc-js';

const CODES = {
  no_token: status.UNAUTHENTICATED,
  invalid_token: status.UNAUTHENTICATED,
  expired_token: status.UNAUTHENTICATED,
  pod_gone: status.UNAUTHENTICATED,
  not_a_proxy: status.PERMISSION_DENIED,
  unavailable: status.UNAVAILABLE,
} as const;

export type RefusalReason = keyof typeof CODES;

/** Why a caller gets no stream, or loses it. The message goes to the caller and to the log, so it never holds a token. */
export class Refusal extends Error {
  /** A failure to find out says nothing against the caller, who should try again. */
  public static of(error: unknown): Refusal {
    return error instanceof Refusal ? error : new Refusal('unavailable', 'the control plane cannot check the caller now', { cause: error });
  }

  public readonly code: status;

  public constructor(public readonly reason: RefusalReason, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = CODES[reason];
  }
}
