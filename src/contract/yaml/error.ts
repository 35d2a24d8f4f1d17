/** Text that cannot be read. The caller says whose text it is. */
export class YamlError extends Error {
  /**
   * @param problem what is wrong and how to mend it, with no full stop at the end
   * @param line from 1, unless the problem is the whole text's
   */
  public constructor(public readonly kind: 'invalid' | 'limit', public readonly problem: string, public readonly line?: number) {
    super(line === undefined ? problem : `line ${line}: ${problem}`);
  }

  /** The message, after the name of the file or the object. */
  public in(source: string): string {
    return this.line === undefined ? `${source}: ${this.message}` : `${source}, ${this.message}`;
  }
}
