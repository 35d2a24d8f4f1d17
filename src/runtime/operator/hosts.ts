interface HostPattern {
  /** Absent: for the Components of every namespace. */
  readonly namespace?: string;
  /** A host, `*.suffix` or `*`. */
  readonly host: string;
  /** Absent: any port. */
  readonly port?: string;
}

const ENTRY = /^(?:([a-z0-9-]+)=)?(\*|(?:\*\.)?[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])\.?(?::([1-9]\d{0,4}))?$/;

/** The hosts that tenants may make the operator connect to. */
export class HostAllowList {
  /** Equal for the namespaces that have the same list. */
  public readonly scope: string;
  private readonly patterns: HostPattern[];

  /**
   * @param flag the flag that gave the entries, for messages
   * @param namespace entries of the form `NAMESPACE=HOST` count only for this one
   */
  public constructor(public readonly flag: string, private readonly entries: readonly string[], namespace?: string) {
    const all = entries.map((entry): HostPattern => {
      const match = ENTRY.exec(entry.toLowerCase());
      if (!match) {
        throw new Error(`${flag}: '${entry}' is not a host. Give one such as charts.example.com, *.example.com or 10.0.0.5:8443, with no scheme.`);
      }
      return { namespace: match[1], host: match[2], port: match[3] };
    });
    this.patterns = all.filter((pattern) => pattern.namespace === undefined || pattern.namespace === namespace);
    this.scope = this.patterns.find((pattern) => pattern.namespace)?.namespace ?? '';
  }

  /** The list as it stands for one namespace's Components. */
  public for(namespace: string): HostAllowList {
    return new HostAllowList(this.flag, this.entries, namespace);
  }

  public allows(url: URL): boolean {
    const name = url.hostname.replace(/\.$/, '');
    const actualPort = url.port || (url.protocol === 'https:' ? '443' : '80');
    return this.patterns.some(({ host, port }) =>
      (port === undefined || port === actualPort) && (host.startsWith('*') ? name.endsWith(host.slice(1)) : name === host));
  }
}
