import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import type { Karpenter } from './karpenter';
import { INodeClass, NodeClassOptions } from './node-class';
import { applyNodeClass } from './private/node-class-object';
import { admitNodes, nodeRole } from './private/role';
import { IAccessManagedCluster } from '../cluster/cluster-base';
import { ClusterHandle } from '../cluster/handle';
import { LAST_MINOR_OF_AMAZON_LINUX_2, minorVersion } from '../cluster/version';
import { fail, warn } from '../private/diagnostics';

/** How Karpenter launches nodes. */
export interface KarpenterNodeClassOptions extends NodeClassOptions {
  /**
   * The image's family and release, such as `al2023@v20260120`, `bottlerocket@latest` or `windows2022@latest`.
   *
   * @default - `al2023@latest`, with a warning: Karpenter then replaces the nodes whenever AWS publishes an image
   */
  readonly amiAlias?: string;
}

/** Properties of a `KarpenterNodeClass`. */
export interface KarpenterNodeClassProps extends KarpenterNodeClassOptions {
  /** The Karpenter that launches the nodes. */
  readonly karpenter: Karpenter;
}

/** An `EC2NodeClass` of Karpenter. */
export class KarpenterNodeClass extends Construct implements INodeClass {
  public readonly cluster: IAccessManagedCluster;
  public readonly apiGroup: string = 'karpenter.k8s.aws';
  public readonly kind: string = 'EC2NodeClass';
  public readonly nodeClassName: string;
  public readonly operatingSystem: string;
  /** The nodes' role. */
  public readonly role: iam.IRole;

  constructor(scope: Construct, id: string, props: KarpenterNodeClassProps) {
    super(scope, id);
    const { karpenter, amiAlias: alias = 'al2023@latest' } = props;
    const cluster = this.cluster = karpenter.cluster;
    const handle = ClusterHandle.reachedBy(this, cluster);
    const windows = alias.startsWith('windows');
    const kubernetes = cluster.version?.version;
    if (alias.startsWith('al2@') && kubernetes && (minorVersion(this, kubernetes) ?? 0) > LAST_MINOR_OF_AMAZON_LINUX_2) {
      fail(this, `amiAlias is '${alias}', and there is no such image for Kubernetes ${kubernetes}. Use al2023.`);
    }
    this.nodeClassName = props.nodeClassName ?? id.toLowerCase();
    this.operatingSystem = windows ? 'windows' : 'linux';
    if (props.amiAlias === undefined && !props.spec?.amiSelectorTerms) {
      warn(this, 'unpinnedImage', "Karpenter will replace the nodes whenever AWS publishes an image. Give amiAlias a release, or 'al2023@latest'.");
    }
    const hasOwnRole = props.role !== undefined || windows;
    this.role = hasOwnRole ? nodeRole(this, { cluster, role: props.role }) : karpenter.nodeRole;
    applyNodeClass(this, props, this.role, { amiSelectorTerms: [{ alias }] }, [
      ...karpenter._serve(this.role),
      ...hasOwnRole ? [admitNodes(this, handle, this.role, windows)] : [],
      ...windows ? handle.settings.enableWindows(this) : [],
    ]);
  }
}
