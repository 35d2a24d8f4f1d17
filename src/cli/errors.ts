/** What the process exits with. */
export const EXIT = {
  ok: 0,
  /** The command worked, and found a hazard or a fault. */
  findings: 1,
  /** The command line or an input file is wrong. */
  usage: 2,
  /** AWS or the cluster refused or could not be reached, or this program has a fault. */
  failure: 3,
  /** `can` cannot tell, because of something that it could not read. */
  unknown: 4,
} as const;

/** A failure that the message explains, so that no stack trace is shown. */
export class CliError extends Error {
  constructor(message: string, public readonly exitCode: number = EXIT.usage, options?: ErrorOptions) {
    super(message, options);
  }
}
