/** Reads an attribute of an imported resource, which throws for each one that it was not given. */
export function attribute<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
