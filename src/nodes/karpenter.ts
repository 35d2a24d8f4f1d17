import { Duration, Names, Stack, Tags, Token } from 'aws-cdk-lib';
import type { CfnAddon } from 'aws-cdk-lib/aws-eks';
import * as events from 'aws-cdk-lib/aws-events';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as sqs from 'aws-cdk-lib/aws-sqs';
import { Construct, IConstruct } from 'constructs';
import { KarpenterNodeClass, KarpenterNodeClassOptions } from './karpenter-node-class';
import { NodePool, NodePoolOptions } from './node-pool';
import { controllerStatements, passRoleStatement } from './private/karpenter-policy';
import { admitNodes, nodeRole } from './private/role';
import { IAccessManagedCluster } from '../cluster/cluster-base';
import { ClusterHandle } from '../cluster/handle';
import { isDeployedAfter, waitsFor } from '../cluster/node-order';
import { minorVersion } from '../cluster/version';
import { ManifestSet } from '../manifests/manifest-set';
import { OperatorHelmChart } from '../operator/helm-chart';
import type { IComponentOperator } from '../operator/operator-interface';
import { OperatorState } from '../operator/operator-state';
import { atSynth } from '../private/at-synth';
import { fail, warn } from '../private/diagnostics';
import { acknowledgeNag } from '../private/nag';
import { allow, asJsonText } from '../private/policies';
import { WorkloadIdentity } from '../workloads/workload-identity';
import { WorkloadIdentityType } from '../workloads/workload-identity-props';

const DEFAULT_VERSION = '1.14.1';
/** The oldest Karpenter for each minor version of Kubernetes 1. */
const OLDEST_VERSIONS: Record<number, string | undefined> = { 33: '1.5', 34: '1.6', 35: '1.9', 36: '1.13' };

const INTERRUPTIONS = {
  Health: ['aws.health', 'AWS Health Event'],
  Spot: ['aws.ec2', 'EC2 Spot Instance Interruption Warning'],
  Rebalance: ['aws.ec2', 'EC2 Instance Rebalance Recommendation'],
  State: ['aws.ec2', 'EC2 Instance State-change Notification'],
  Reservation: ['aws.ec2', 'EC2 Capacity Reservation Instance Interruption Warning'],
};

/** Whoever made them, in this order. */
const SWEPT = [['karpenter.sh/v1', 'NodePool'], ['karpenter.sh/v1', 'NodeClaim'], ['karpenter.k8s.aws/v1', 'EC2NodeClass']];

/** Properties of `Karpenter`. */
export interface KarpenterProps {
  /** The cluster. It needs nodes, or a Fargate profile, that Karpenter does not manage, for the controller. */
  readonly cluster: IAccessManagedCluster;

  /**
   * The operator that installs the chart.
   *
   * @default - install it yourself, with `chartValues`
   */
  readonly operator?: IComponentOperator;

  /**
   * The chart's version.
   *
   * @default '1.14.1'
   */
  readonly version?: string;

  /**
   * The chart's repository.
   *
   * @default 'oci://public.ecr.aws/karpenter'
   */
  readonly repository?: string;

  /**
   * The controller's namespace.
   *
   * @default 'kube-system'
   */
  readonly namespace?: string;

  /**
   * More values for the chart. Those under `settings` are added to the library's.
   *
   * @default - none
   */
  readonly values?: Record<string, any>;

  /**
   * How the controller gets its role. On Fargate it must be IRSA.
   *
   * @default WorkloadIdentityType.POD_IDENTITY
   */
  readonly identityType?: WorkloadIdentityType;

  /**
   * The role of Linux nodes.
   *
   * @default - a new role
   */
  readonly nodeRole?: iam.IRole;
}

/** What Karpenter needs in AWS and in the cluster. On removal, its nodes go before its controller, and before their access. */
export class Karpenter extends Construct {
  /** The cluster. */
  public readonly cluster: IAccessManagedCluster;
  /** The role of Linux nodes. */
  public readonly nodeRole: iam.IRole;
  /** The controller's identity. */
  public readonly identity: WorkloadIdentity;
  /** The queue that tells the controller of interruptions. */
  public readonly queue: sqs.IQueue;
  /** The value of the tag `karpenter.sh/discovery`, which the private subnets of a VPC that this app creates are given. */
  public readonly discoveryTag: string;
  /** The values to install the chart with. */
  public readonly chartValues: Record<string, any>;

  private readonly policy: iam.Policy;
  private readonly ready: IConstruct[];

  constructor(scope: Construct, id: string, props: KarpenterProps) {
    super(scope, id);
    const { cluster, operator, namespace = 'kube-system', version = DEFAULT_VERSION } = props;
    this.cluster = cluster;
    const handle = ClusterHandle.reachedBy(this, cluster);
    this.checkVersion(version);
    this.nodeRole = nodeRole(this, { cluster, role: props.nodeRole });
    const access = admitNodes(this, handle, this.nodeRole, false);
    this.queue = this.createQueue();
    this.identity = new WorkloadIdentity(this, 'Controller', {
      cluster, namespace, serviceAccountName: 'karpenter', type: props.identityType, createServiceAccount: false,
    });
    this.policy = this.createPolicy(handle);

    // A subnet cannot refer to the cluster that waits for it.
    this.discoveryTag = handle.state.name.construct ? Names.uniqueResourceName(this, { maxLength: 63 }) : handle.plainName;
    for (const subnet of cluster.vpc.selectSubnets().subnets) {
      Tags.of(subnet).add('karpenter.sh/discovery', this.discoveryTag, { includeResourceTypes: ['AWS::EC2::Subnet'] });
    }
    this.chartValues = {
      serviceAccount: { name: this.identity.serviceAccountName, annotations: this.identity.serviceAccountAnnotations },
      ...props.values,
      settings: { clusterName: cluster.clusterName, interruptionQueue: this.queue.queueName, ...props.values?.settings },
    };
    const needs = [this.identity, this.policy, this.queue, this.nodeRole, access];
    this.ready = operator ? [this.install(operator, props, needs)] : needs;
    this.node.addValidation({ validate: () => this.warnOfNoNodes(handle) });
  }

  /** Declares an `EC2NodeClass`. */
  public addNodeClass(id: string, options: KarpenterNodeClassOptions = {}): KarpenterNodeClass {
    return new KarpenterNodeClass(this, `Class${id}`, { nodeClassName: id.toLowerCase(), ...options, karpenter: this });
  }

  /** Declares a `NodePool`. Without a `nodeClass` it uses the class `default`, which is created on first use. */
  public addNodePool(id: string, options: NodePoolOptions = {}): NodePool {
    const nodeClass = options.nodeClass ?? this.node.tryFindChild('ClassDefault') as KarpenterNodeClass | undefined ?? this.addNodeClass('Default');
    return new NodePool(this, `Pool${id}`, { nodePoolName: id.toLowerCase(), ...options, nodeClass, cluster: this.cluster });
  }

  /**
   * Lets the controller launch nodes with a role, and returns what those nodes' class must wait for.
   *
   * @internal
   */
  public _serve(role: iam.IRole): IConstruct[] {
    if (role !== this.nodeRole) {
      this.policy.addStatements(passRoleStatement(role));
    }
    return this.ready;
  }

  private checkVersion(version: string): void {
    const kubernetes = this.cluster.version?.version;
    const oldest = kubernetes && OLDEST_VERSIONS[minorVersion(this, kubernetes) ?? 0];
    const plain = /^v?(\d+\.\d+)\.\d+$/.exec(version)?.[1];
    if (oldest && plain && plain.localeCompare(oldest, 'en', { numeric: true }) < 0) {
      fail(this, `Karpenter ${version} does not run on Kubernetes ${kubernetes}. Give version ${oldest} or later.`);
    }
  }

  private createQueue(): sqs.Queue {
    const queue = new sqs.Queue(this, 'Queue', { retentionPeriod: Duration.minutes(5), encryption: sqs.QueueEncryption.SQS_MANAGED, enforceSSL: true });
    acknowledgeNag(queue, 'SQS3', 'A notice of interruption is of no use after two minutes, so there is nothing to keep.');
    const rules = Object.entries(INTERRUPTIONS).map(([name, [source, type]]) => new events.CfnRule(this, `${name}Rule`, {
      eventPattern: { 'source': [source], 'detail-type': [type] },
      targets: [{ id: 'Queue', arn: queue.queueArn }],
    }));
    queue.addToResourcePolicy(new iam.PolicyStatement({
      principals: [new iam.ServicePrincipal('events.amazonaws.com')],
      actions: ['sqs:SendMessage'],
      resources: [queue.queueArn],
      conditions: { ArnEquals: { 'aws:SourceArn': rules.map((rule) => rule.attrArn) } },
    }));
    return queue;
  }

  private createPolicy({ plainName }: ClusterHandle): iam.Policy {
    const statements = [
      ...controllerStatements(Stack.of(this), plainName),
      allow(['sqs:DeleteMessage', 'sqs:GetQueueUrl', 'sqs:ReceiveMessage'], this.queue.queueArn),
      passRoleStatement(this.nodeRole),
    ];
    const policy = new iam.Policy(this, 'Policy', { statements });
    this.identity.role.attachInlinePolicy(policy);
    acknowledgeNag(policy, 'IAM5', "Instances do not exist at deploy time. Conditions keep the controller to those with its cluster's tags.");
    if (Token.isUnresolved(plainName)) {
      const resource = policy.node.defaultChild as iam.CfnPolicy;
      resource.policyDocument = asJsonText(resource, policy.document);
    }
    return policy;
  }

  private install(operator: IComponentOperator, props: KarpenterProps, needs: IConstruct[]): IConstruct {
    const chart = new OperatorHelmChart(this, 'Chart', {
      operator,
      repository: props.repository ?? 'oci://public.ecr.aws/karpenter',
      chart: 'karpenter',
      version: props.version ?? DEFAULT_VERSION,
      namespace: this.identity.namespace,
      values: this.chartValues,
      waitForReady: true,
    });
    // Said here and not at synth, so that the operator knows not to wait for the pools' nodes.
    const { deployed, tenants } = OperatorState.of(this, operator);
    chart.node.addDependency(...needs, ...[deployed?.controller, deployed?.allowedAccounts].flatMap((each) => each ?? []), ...tenants.values());
    atSynth(this, () => this.waitForDns(chart));
    const sweeps = SWEPT.map(([ApiVersion, Kind]) => ({ ApiVersion, Kind }));
    const nodes = new ManifestSet(this, 'Nodes', { cluster: this.cluster, sweeps, afterNodegroups: false });
    nodes.node.addDependency(chart);
    return nodes;
  }

  /** The add-on may be all the DNS that the cluster has, and without that the controller cannot reach EC2. */
  private waitForDns(chart: IConstruct): void {
    const { state } = ClusterHandle.of(this, this.cluster);
    chart.node.addDependency(...state.resources<CfnAddon>('AWS::EKS::Addon')
      .filter((addon) => addon.addonName === 'coredns' && !isDeployedAfter(addon, this, state.resource ?? this.cluster) && !waitsFor([addon], chart)));
  }

  private warnOfNoNodes({ state }: ClusterHandle): string[] {
    if (state.creator && !state.nodeSources.some(({ kind, os }) => os === 'linux' && kind !== 'karpenter' && kind !== 'auto-mode')) {
      warn(this, 'noNodesForPods', "Karpenter's controller does not run on a pool's nodes, and this app has no others. Add a nodegroup or a Fargate profile.");
    }
    return [];
  }
}
