interface HostPattern {
  /** A host, `*.suffix` or `*`. */
  readonly host: string;
  /** Absent: any port. */
  readonly port?: string;
}

/** The hosts that tenants may make the operator connect to. */
export class HostAllowList {
  private readonly patterns: HostPattern[];

  /** @param flag the flag that gave the entries, for messages */
  public constructor(public readonly flag: string, entries: readonly string[]) {
    this.patterns = entries.map((entry) => {
      const match = /^(\*|(?:\*\.)?[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])\.?(?::([1-9]\d{0,4}))?$/.exec(entry.toLowerCase());
      if (!match) {
        throw new Error(`${flag}: '${entry}' is not a host. Give one such as charts.example.com, *.example.com or 10.0.0.5:8443, with no scheme.`);
      }
      return { host: match[1], port: match[2] };
    });
  }

  public allows(url: URL): boolean {
    const name = url.hostname.replace(/\.$/, '');
    const actualPort = url.port || (url.protocol === 'https:' ? '443' : '80');
    return this.patterns.some(({ host, port }) =>
      (port === undefined || port === actualPort) && (host.startsWith('*') ? name.endsWith(host.slice(1)) : name === host));
  }
}
