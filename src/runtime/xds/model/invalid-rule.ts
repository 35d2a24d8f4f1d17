/** Thrown while a rule is read. The rule is dropped, and the route's status carries the message. */
export class InvalidRule extends Error {
  constructor(message: string, public readonly reason: 'UnsupportedValue' | 'IncompatibleFilters' = 'UnsupportedValue') {
    super(message);
  }
}
