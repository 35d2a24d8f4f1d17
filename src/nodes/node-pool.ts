import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { Construct } from 'constructs';
import { INodeClass } from './node-class';
import { parseTaints } from './private/kubelet';
import { IAccessManagedCluster } from '../cluster/cluster-base';
import { ClusterHandle } from '../cluster/handle';
import { autoModePools, kubernetesArchitecture } from '../cluster/node-sources';
import { ManifestSet } from '../manifests/manifest-set';
import { checkName } from '../manifests/workload';
import { fail } from '../private/diagnostics';

const BUILT_IN_CLASS = { apiGroup: 'eks.amazonaws.com', kind: 'NodeClass', nodeClassName: 'default', operatingSystem: 'linux' };

/** Which nodes a pool may make. */
export interface NodePoolOptions {
  /**
   * How the nodes are launched.
   *
   * @default - the class of Auto Mode's built-in pools, or under Karpenter its default class
   */
  readonly nodeClass?: INodeClass;

  /**
   * The name of the pool's object.
   *
   * @default - the construct's id, in lower case
   */
  readonly nodePoolName?: string;

  /**
   * The processor architectures.
   *
   * @default - x86
   */
  readonly architectures?: ec2.InstanceArchitecture[];

  /**
   * Whether Spot instances are used where they can be had, and On-Demand ones otherwise.
   *
   * @default false
   */
  readonly spot?: boolean;

  /**
   * More requirements, each with `key`, `operator` and `values`. One for a key that the pool sets takes its place.
   *
   * @default - none
   */
  readonly requirements?: Record<string, any>[];

  /**
   * Kubernetes labels for the nodes.
   *
   * @default - none
   */
  readonly labels?: Record<string, string>;

  /**
   * Kubernetes taints for the nodes.
   *
   * @default - none
   */
  readonly taints?: eks.TaintSpec[];

  /**
   * The most that all its nodes may have together, such as `{ cpu: '200' }`.
   *
   * @default - no limit
   */
  readonly limits?: Record<string, string>;

  /**
   * Any other fields of the pool's spec, such as `disruption` and `weight`.
   *
   * @default - none
   */
  readonly spec?: Record<string, any>;

  /**
   * Any other fields of the spec of the nodes' template, such as `expireAfter` and `startupTaints`.
   *
   * @default - none
   */
  readonly templateSpec?: Record<string, any>;
}

/** Properties of a `NodePool`. */
export interface NodePoolProps extends NodePoolOptions {
  /** The cluster. */
  readonly cluster: IAccessManagedCluster;
}

/** A pool of nodes that Auto Mode or Karpenter makes on demand. Its removal waits until its nodes have gone. */
export class NodePool extends Construct {
  /** The name of the pool's object, which its nodes have in the label `karpenter.sh/nodepool`. */
  public readonly nodePoolName: string;

  constructor(scope: Construct, id: string, props: NodePoolProps) {
    super(scope, id);
    const { cluster, labels, limits, requirements = [] } = props;
    const { state } = ClusterHandle.reachedBy(this, cluster);
    const name = this.nodePoolName = props.nodePoolName ?? id.toLowerCase();
    checkName(this, 'nodePoolName', name);
    const builtIn = autoModePools(state.resource);
    if (!props.nodeClass && state.creator && builtIn.length === 0) {
      fail(this, 'the cluster has no built-in pool of Auto Mode, and so no default node class. Give a nodeClass, or use karpenter.addNodePool().');
    }
    if (builtIn.some((pool) => pool.labels!['karpenter.sh/nodepool'] === name)) {
      fail(this, `the pool '${name}' is Auto Mode's own. Give another nodePoolName.`);
    }
    const { apiGroup: group, kind, nodeClassName, operatingSystem } = props.nodeClass ?? BUILT_IN_CLASS;
    const theirs = group === BUILT_IN_CLASS.apiGroup ? 'karpenter.k8s.aws' : BUILT_IN_CLASS.apiGroup;
    const foreign = requirements.find(({ key }) => String(key).startsWith(`${theirs}/instance-`))?.key;
    if (foreign) {
      fail(this, `this pool's nodes never have the label ${foreign}. Give ${foreign.replace(theirs, group)}.`);
    }
    const architectures = (props.architectures ?? [ec2.InstanceArchitecture.X86_64]).map(kubernetesArchitecture);
    const own = Object.entries({
      'kubernetes.io/arch': architectures,
      'kubernetes.io/os': [operatingSystem],
      'karpenter.sh/capacity-type': props.spot ? ['spot', 'on-demand'] : ['on-demand'],
    }).filter(([key]) => !requirements.some((each) => each.key === key)).map(([key, values]) => ({ key, operator: 'In', values }));
    const taints = parseTaints(this, props.taints);
    const template = {
      metadata: labels && { labels },
      spec: {
        nodeClassRef: { group, kind, name: nodeClassName },
        requirements: [...own, ...requirements],
        taints: taints.length > 0 ? taints.map((taint) => ({ ...taint, value: taint.value || undefined })) : undefined,
        ...props.templateSpec,
      },
    };
    const set = new ManifestSet(this, 'Default', { cluster, afterNodegroups: false });
    set.add({ apiVersion: 'karpenter.sh/v1', kind: 'NodePool', metadata: { name }, spec: { template, limits, ...props.spec } });
    this.node.addDependency(...props.nodeClass ? [props.nodeClass] : []);

    state.addNodeSource({
      construct: this,
      kind: group === BUILT_IN_CLASS.apiGroup ? 'auto-mode' : 'karpenter',
      os: operatingSystem === 'windows' ? 'windows' : 'linux',
      architectures: own.some(({ key }) => key === 'kubernetes.io/arch') ? architectures : ['amd64', 'arm64'],
      taints,
      // A requirement may make a label too.
      labels: requirements.length > 0 ? undefined : { ...labels, 'karpenter.sh/nodepool': name },
    });
  }
}
