/** An assembly, a file or a question that cannot be used. The message says why, and what to do. */
export class InputError extends Error {}
