/** A release of Windows Server. */
export enum WindowsVersion {
  /** Windows Server 2019. */
  SERVER_2019 = '2019',
  /** Windows Server 2022. */
  SERVER_2022 = '2022',
  /** Windows Server 2025, for Kubernetes 1.35 and later. */
  SERVER_2025 = '2025',
}

/** An edition of Windows Server. */
export enum WindowsEdition {
  /** Without the desktop. */
  CORE = 'Core',
  /** With the desktop. */
  FULL = 'Full',
}

/** Options of every family of images. */
export interface NodeImageOptions {
  /**
   * Pins an AMI of this family, so that nodes are replaced only when you change it.
   *
   * @default - the latest for the cluster's version and the instance types
   */
  readonly amiId?: string;

  /**
   * Looks the latest AMI up once, and keeps it in `cdk.context.json` until the Kubernetes version changes or you run `cdk context --reset`.
   *
   * The stack needs an account and a region. A managed nodegroup has no need of it: EKS changes its image only in an update of the group.
   *
   * @default - false, with a warning: the AMI is read at each deployment, so any deployment may replace the nodes
   */
  readonly cachedInContext?: boolean;
}

/** Options of Bottlerocket images. */
export interface BottlerocketImageOptions extends NodeImageOptions {
  /**
   * Whether to use the FIPS variant.
   *
   * @default false
   */
  readonly fips?: boolean;
}

/** Options of Windows Server images. */
export interface WindowsImageOptions extends NodeImageOptions {
  /**
   * The release.
   *
   * @default WindowsVersion.SERVER_2022
   */
  readonly version?: WindowsVersion;

  /**
   * The edition.
   *
   * @default WindowsEdition.CORE
   */
  readonly edition?: WindowsEdition;
}

/** The operating system of a nodegroup. The instance types decide between x86, Arm, NVIDIA and Neuron. */
export class NodeImage {
  /** The EKS-optimized Amazon Linux 2023. */
  public static amazonLinux2023(options: NodeImageOptions = {}): NodeImage {
    return new NodeImage('AmazonLinux2023', options);
  }

  /** The EKS-optimized Amazon Linux 2, which ended with Kubernetes 1.32. */
  public static amazonLinux2(options: NodeImageOptions = {}): NodeImage {
    return new NodeImage('AmazonLinux2', options);
  }

  /** Bottlerocket. */
  public static bottlerocket(options: BottlerocketImageOptions = {}): NodeImage {
    return new NodeImage('Bottlerocket', options);
  }

  /** The EKS-optimized Windows Server. */
  public static windows(options: WindowsImageOptions = {}): NodeImage {
    return new NodeImage('Windows', options);
  }

  /** @internal */
  public readonly _family: 'AmazonLinux2023' | 'AmazonLinux2' | 'Bottlerocket' | 'Windows';
  /** @internal */
  public readonly _options: BottlerocketImageOptions & WindowsImageOptions;

  private constructor(family: NodeImage['_family'], options: BottlerocketImageOptions & WindowsImageOptions) {
    this._family = family;
    this._options = { ...options };
  }
}
