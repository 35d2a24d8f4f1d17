/** A place in the file. */
export interface Location {
  /** Such as `nodeGroups[0].iam`. Empty for the file as a whole. */
  readonly path: string;
  readonly line: number;
}

/** `invalid` always fails a run, `unsupported` does unless the user says to ignore it, and a `note` never does. */
export type Severity = 'invalid' | 'unsupported' | 'note';

const MAX_LINES = 100;

/** The file's word for each prop that a construct's message may name. */
const FILE_WORDS: Record<string, string> = {
  'amiId': 'ami',
  'bootstrapCommand': 'overrideBootstrapCommand',
  'bottlerocketSettings': 'bottlerocket.settings',
  'desiredSize': 'desiredCapacity',
  'endpointAccess': 'vpc.publicAccessCIDRs',
  'kubeletConfig': 'kubeletExtraConfig',
  'nodeConfig': 'overrideBootstrapCommand',
  'preBootstrapScripts': 'preBootstrapCommands',
  'serviceIpv4Cidr': 'kubernetesNetworkConfig.serviceIPv4CIDR',
  'sessionPolicy': 'policy',
  'targetRole': 'targetRoleARN',
  'vpcSubnets': 'vpc.subnets',
  'AccessPolicy.clusterAdmin()': 'the policy AmazonEKSClusterAdminPolicy',
  'IpFamily.IP_V4': 'the ipFamily IPv4',
};

/** Everything that is wrong with a file, or that will not be done as the file says. */
export class Findings {
  private readonly all: { readonly severity: Severity; readonly at: Location; readonly message: string }[] = [];

  constructor(private readonly file: string) {}

  public invalid(at: Location, message: string): undefined {
    this.all.push({ severity: 'invalid', at, message });
  }

  public unsupported(at: Location, message: string): undefined {
    this.all.push({ severity: 'unsupported', at, message });
  }

  public note(at: Location, message: string): undefined {
    this.all.push({ severity: 'note', at, message });
  }

  /** Runs code that creates constructs, and files what they refuse under the part of the file that asked for them. */
  public attempt<T>(at: Location, create: () => T): T | undefined {
    try {
      return create();
    } catch (error) {
      if (error instanceof TypeError || error instanceof RangeError) {
        throw error;
      }
      const message = (error as { problem?: string }).problem ?? (error as Error).message;
      return this.invalid(at, Object.entries(FILE_WORDS).reduce((text, [prop, word]) => text.split(prop).join(word), message));
    }
  }

  /** One line for each finding, in the file's order, in the form that editors link. */
  public lines(...severities: Severity[]): string[] {
    const lines = [...new Set(this.all
      .filter(({ severity }) => severities.includes(severity))
      .sort((a, b) => a.at.line - b.at.line)
      .map(({ at, message }) => `${this.file}:${at.line}: ${at.path && `${at.path}: `}${message}`))];
    return lines.length > MAX_LINES ? [...lines.slice(0, MAX_LINES), `${this.file}: and ${lines.length - MAX_LINES} more.`] : lines;
  }
}
