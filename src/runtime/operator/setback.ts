/** Something that the Component or its inputs have wrong. The state becomes Error. The message is safe for a status. */
export class Refusal extends Error {
  public constructor(public readonly reason: string, message: string, options?: { cause?: unknown }) {
    super(message, options);
  }
}

/** Something that is not there yet. The state becomes Pending. The message is safe for a status. */
export class Waiting extends Error {
  public constructor(public readonly reason: string, message: string, options?: { cause?: unknown }) {
    super(message, options);
  }
}
