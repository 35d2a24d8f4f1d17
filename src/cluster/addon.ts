import { CfnResource, Lazy, Stack, Token } from 'aws-cdk-lib';
import { CfnAddon } from 'aws-cdk-lib/aws-eks';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import type { IAccessManagedCluster } from './cluster-base';
import { ClusterHandle } from './handle';
import { isDeployedAfter, waitsFor } from './node-order';
import { NODE_RESOURCE_TYPES } from './node-sources';
import { minorVersion } from './version';
import { ClusterHandler } from '../handler/handler';
import { atSynth } from '../private/at-synth';
import { fail, warn } from '../private/diagnostics';
import { sortedEntries, withSortedKeys } from '../private/key-order';
import { acknowledgeNag } from '../private/nag';
import { POD_IDENTITY_AGENT, needAgent } from '../workloads/agent';
import { ANY, claimServiceAccount, podIdentityPrincipal, trustingRole, webIdentityPrincipal } from '../workloads/trust';
import { WorkloadIdentityType } from '../workloads/workload-identity-props';

/** Nodes need these to become ready. Any other add-on needs ready nodes. */
const BEFORE_NODES = ['vpc-cni', 'kube-proxy', POD_IDENTITY_AGENT];

/** A cluster has these from its creation, and an add-on only takes them over. */
const NETWORK = ['vpc-cni', 'kube-proxy', 'coredns'];

const NEED_A_ROLE = ['aws-ebs-csi-driver', 'aws-efs-csi-driver', 'aws-fsx-csi-driver', 'amazon-cloudwatch-observability', 'external-dns'];
const MAX_PROXY_SKEW = 3;

/** Properties of a `ClusterAddon`. */
export interface ClusterAddonProps {
  /** The cluster. */
  readonly cluster: IAccessManagedCluster;

  /** The add-on's name, such as `aws-ebs-csi-driver`. */
  readonly addonName: string;

  /**
   * A whole version such as `v1.19.2-eksbuild.1`, its beginning such as `v1.19`, `latest`, `default`, or `initial`.
   *
   * The Lambda function looks up the middle three, again whenever the cluster's version changes. `initial` needs no function: it is the
   * default when the add-on is created, and stays.
   *
   * @default 'default'
   */
  readonly version?: string;

  /**
   * The add-on's configuration.
   *
   * @default - none
   */
  readonly configurationValues?: Record<string, any>;

  /**
   * The namespace to install it in. A change replaces the add-on.
   *
   * @default - the add-on's own
   */
  readonly namespace?: string;

  /**
   * What happens to fields that something else has set: `OVERWRITE`, `PRESERVE` or `NONE`, which fails.
   *
   * @default 'OVERWRITE'
   */
  readonly resolveConflicts?: string;

  /**
   * Whether its software keeps running when the add-on is removed.
   *
   * @default - true for `vpc-cni`, `kube-proxy` and `coredns`, so that a removal or a rollback leaves the cluster its network
   */
  readonly preserveOnDelete?: boolean;

  /**
   * Tags for the add-on.
   *
   * @default - none
   */
  readonly tags?: Record<string, string>;
}

/** The IAM role of one of an add-on's service accounts. */
export interface AddonIdentityOptions {
  /** The service account's name, such as `ebs-csi-controller-sa`. */
  readonly serviceAccountName: string;

  /**
   * The service account's namespace, to which the role's trust is narrowed.
   *
   * @default - the add-on's `namespace`, else any
   */
  readonly namespace?: string;

  /**
   * How the pods get the role. An add-on can have one role by IRSA.
   *
   * @default WorkloadIdentityType.POD_IDENTITY
   */
  readonly type?: WorkloadIdentityType;

  /**
   * The role. One that this app creates is made to trust the service account.
   *
   * @default - a new role
   */
  readonly role?: iam.IRole;

  /**
   * Policies for the role.
   *
   * @default - none
   */
  readonly managedPolicies?: iam.IManagedPolicy[];
}

/** An EKS add-on that follows the cluster's version. What nodes need comes before them, and any other add-on after. */
export class ClusterAddon extends Construct {
  /** The add-on's resource. */
  public readonly resource: CfnAddon;

  private readonly handle: ClusterHandle;
  private readonly values: Record<string, unknown>;

  constructor(scope: Construct, id: string, private readonly props: ClusterAddonProps) {
    super(scope, id);
    const { cluster, addonName, namespace } = props;
    this.handle = ClusterHandle.reachedBy(this, cluster);
    if (typeof props.configurationValues === 'string') {
      fail(this, 'configurationValues is a string. Give the object itself, not its JSON.');
    }
    this.values = { ...props.configurationValues };
    this.resource = new CfnAddon(this, 'Resource', {
      clusterName: cluster.clusterName,
      addonName,
      addonVersion: this.versionOf(props.version ?? 'default'),
      configurationValues: Lazy.uncachedString({
        produce: () => (Object.keys(this.values).length > 0 ? Stack.of(this).toJsonString(withSortedKeys(this.values)) : undefined),
      }),
      namespaceConfig: namespace === undefined ? undefined : { namespace },
      // It takes over the copy that EKS installs at creation.
      resolveConflicts: props.resolveConflicts ?? 'OVERWRITE',
      preserveOnDelete: props.preserveOnDelete ?? (NETWORK.includes(addonName) || undefined),
    });
    sortedEntries(props.tags ?? {}).forEach(([key, value]) => this.resource.tags.setTag(key, value, 101));
    atSynth(this, () => this.orderWithNodes());
    atSynth(this, () => this.warnOfNoIdentity());
    this.node.addValidation({ validate: () => this.twins() });
  }

  /** Sets one top-level key of the add-on's configuration. */
  public configure(key: string, value: any): void {
    this.values[key] = value;
  }

  /** Gives one of the add-on's service accounts a role, and returns that. */
  public addIdentity(options: AddonIdentityOptions): iam.IRole {
    const account = { namespace: options.namespace ?? this.props.namespace ?? ANY, name: options.serviceAccountName };
    const irsa = options.type === WorkloadIdentityType.IRSA;
    if (irsa && this.resource.serviceAccountRoleArn) {
      fail(this, 'an add-on can have one role by IRSA, and this is its second. Use Pod Identity.');
    }
    if (account.namespace !== ANY) {
      claimServiceAccount(this, this.handle, account);
    }
    const principal = irsa ? webIdentityPrincipal(this.handle, account) : podIdentityPrincipal(this, this.handle, account, true);
    const role = trustingRole(this, irsa ? 'Role' : `Role-${account.name}`, principal, options.role);
    options.managedPolicies?.forEach((policy) => role.addManagedPolicy(policy));
    if (!options.role) {
      acknowledgeNag(role, 'IAM4', "AWS keeps an add-on's managed policy in step with the add-on.");
    }
    if (irsa) {
      this.resource.serviceAccountRoleArn = role.roleArn;
    } else {
      const earlier = this.resource.podIdentityAssociations as CfnAddon.PodIdentityAssociationProperty[] | undefined;
      this.resource.podIdentityAssociations = [...earlier ?? [], { serviceAccount: account.name, roleArn: role.roleArn }];
      needAgent(this, this.handle, this.resource);
    }
    return role;
  }

  private versionOf(version: string): string | undefined {
    if (version === 'initial') {
      return undefined;
    }
    const wanted = version.replace(/^(?=\d)/, 'v');
    this.checkSkew(wanted);
    if (Token.isUnresolved(version) || /^v\d+\.\d+\.\d+-\S+$/.test(wanted)) {
      return wanted;
    }
    if (!/^(latest|default|v\d+(\.\d+){0,2})$/.test(wanted)) {
      fail(this, `the add-on's version is '${version}'. Give latest, default, or a version such as v1.19 or v1.19.2-eksbuild.1.`);
    }
    return ClusterHandler.of(this, this.props.cluster).addonVersion(this, 'Version', this.props.addonName, wanted);
  }

  private checkSkew(version: string): void {
    const kubernetes = this.props.cluster.version?.version;
    const own = this.props.addonName === 'kube-proxy' ? /^v1\.(\d+)/.exec(version)?.[1] : undefined;
    const skew = own && kubernetes ? (minorVersion(this, kubernetes) ?? Number(own)) - Number(own) : 0;
    if (skew < 0 || skew > MAX_PROXY_SKEW) {
      fail(this, `kube-proxy ${version} does not run with Kubernetes ${kubernetes}. Give a version of ${kubernetes}, or default.`);
    }
  }

  private warnOfNoIdentity(): void {
    if (NEED_A_ROLE.includes(this.props.addonName) && !this.resource.serviceAccountRoleArn && !this.resource.podIdentityAssociations) {
      warn(this, 'addonWithoutIdentity', `${this.props.addonName} calls AWS, and has no role of its own. Call addIdentity().`);
    }
  }

  private orderWithNodes(): void {
    const { state, cluster } = this.handle;
    const groups = state.nodeSources.flatMap(({ construct }) => construct.node.findAll())
      .filter((each) => CfnResource.isCfnResource(each) && NODE_RESOURCE_TYPES.includes(each.cfnResourceType));
    for (const group of groups) {
      const [first, second] = BEFORE_NODES.includes(this.props.addonName) ? [this.resource, group] : [group, this.resource];
      if (!isDeployedAfter(first, second, state.resource ?? cluster) && !waitsFor([first], second)) {
        second.node.addDependency(first);
      }
    }
  }

  private twins(): string[] {
    const { addonName } = this.props;
    const fix = addonName === 'vpc-cni' ? "Move its settings to the cluster's vpcCni prop." : 'Keep one.';
    return this.handle.state.resources<CfnAddon>('AWS::EKS::Addon')
      .filter((other) => other !== this.resource && other.addonName === addonName)
      .map((other) => `${other.node.path} is a second ${addonName} add-on, and EKS allows one. ${fix}`);
  }
}
