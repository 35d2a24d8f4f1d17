import { Stack, Tags } from 'aws-cdk-lib';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { Construct } from 'constructs';
import { FileAccess, checkEntriesEnabled } from './private/access';
import { createAddons } from './private/addons';
import { createCluster } from './private/cluster';
import { Findings } from './private/findings';
import { createNetwork } from './private/network';
import { NodeContext } from './private/node-settings';
import { createManaged, createSelfManaged } from './private/nodegroups';
import { ClusterConfig, CommonNodeConfig, readClusterConfig } from './private/schema';
import { AccessManagedCluster } from '../access/cluster';
import { IAccessManagedCluster } from '../access/cluster-base';
import { AccessOptions } from '../access/cluster-props';
import { SelfManagedNodegroup } from '../nodes/nodegroup';
import { fail, warn } from '../private/diagnostics';
import { literal } from '../private/tokens';

/** Properties of an `EksctlCluster`. */
export interface EksctlClusterProps extends AccessOptions {
  /** The path of an eksctl `ClusterConfig`, in YAML or JSON. */
  readonly file: string;

  /**
   * Whether unsupported and misspelt keys are warnings. They are listed with their lines either way.
   *
   * @default - they are an error
   */
  readonly ignoreUnsupported?: boolean;

  /**
   * The file's cluster, if it exists already. Only the file's nodegroups and access are then added, and the cluster's own options apply.
   *
   * @default - the file's cluster is created
   */
  readonly existingCluster?: IAccessManagedCluster;
}

/** What is about the cluster itself, and so is left alone if that exists. */
const CLUSTER_SECTIONS = ['availabilityZones', 'kubernetesNetworkConfig', 'cloudWatch', 'secretsEncryption', 'iam', 'addons', 'addonsConfig'] as const;

/** The cluster, nodegroups, add-ons and access that an eksctl file describes. Nothing in the file is dropped in silence. */
export class EksctlCluster extends Construct {
  /** The cluster. */
  public readonly cluster: IAccessManagedCluster;
  /** The file's `nodeGroups`, by name. */
  public readonly nodegroups: Record<string, SelfManagedNodegroup>;
  /** The file's `managedNodeGroups`, by name. */
  public readonly managedNodegroups: Record<string, eks.Nodegroup>;

  constructor(scope: Construct, id: string, props: EksctlClusterProps) {
    super(scope, id);
    const { file, ignoreUnsupported, existingCluster, ...options } = props;
    if (existingCluster && Object.values(options).some((value) => value !== undefined)) {
      fail(this, `${Object.keys(options).join(' and ')} would have no effect on an existingCluster. Give that where the cluster is imported.`);
    }
    const findings = new Findings(file);
    const config = readClusterConfig(file, findings);
    if (config) {
      checkEntriesEnabled(config, existingCluster?.authenticationMode ?? config.accessConfig?.authenticationMode, findings);
    }
    const cluster = config && (existingCluster ?? this.createCluster(config, options, findings));
    if (!config || !cluster) {
      this.refuse(file, findings, ignoreUnsupported);
    }
    this.cluster = cluster;
    this.checkTarget(config, existingCluster, findings);
    Object.entries(config.metadata.tags ?? {}).forEach(([key, value]) => Tags.of(this).add(key, value, { priority: 90 }));

    const context = { config, cluster, findings };
    this.nodegroups = this.createEach(config.nodeGroups, context, createSelfManaged);
    this.managedNodegroups = this.createEach(config.managedNodeGroups, context, createManaged);
    new FileAccess(this, config, cluster, findings).add();
    if (!existingCluster) {
      const nodes = [...Object.values(this.nodegroups).map((group) => group.autoScalingGroup), ...Object.values(this.managedNodegroups)];
      createAddons(this, config, cluster as AccessManagedCluster, nodes, findings);
    }

    if (findings.lines('invalid').length > 0 || (!ignoreUnsupported && findings.lines('unsupported').length > 0)) {
      this.refuse(file, findings, ignoreUnsupported);
    }
    findings.lines('unsupported').forEach((line) => warn(this, 'eksctlIgnored', `Ignored: ${line}`));
    findings.lines('note').forEach((line) => warn(this, 'eksctlNote', line));
  }

  private createCluster(config: ClusterConfig, options: AccessOptions, findings: Findings): AccessManagedCluster | undefined {
    const vpc = findings.attempt(config.where(config.vpc ? 'vpc' : 'availabilityZones'), () => createNetwork(this, config, findings));
    return vpc && findings.attempt(config.at, () => createCluster(this, config, vpc, options, findings));
  }

  private createEach<G extends CommonNodeConfig, T>(
    groups: G[] | undefined, context: NodeContext, create: (scope: Construct, group: G, context: NodeContext) => T,
  ): Record<string, T> {
    return Object.fromEntries((groups ?? []).flatMap((group) => context.findings.attempt(group.at, () => {
      const id = `Nodegroup-${group.name}`;
      if (this.node.tryFindChild(id)) {
        fail(this, `the name ${group.name} is used twice. Rename one of the groups.`);
      }
      return [[group.name, create(new Construct(this, id), group, context)]];
    }) ?? []));
  }

  private checkTarget(config: ClusterConfig, existing: IAccessManagedCluster | undefined, findings: Findings): void {
    const { metadata, accessConfig } = config;
    const region = literal(Stack.of(this).region) ?? metadata.region;
    if (region !== metadata.region) {
      findings.invalid(metadata.where('region'), `this is ${metadata.region}, and the stack is in ${region}. Make them agree.`);
    }
    if (!existing) {
      return;
    }
    const name = literal(existing.clusterName) ?? metadata.name;
    if (name !== metadata.name) {
      findings.invalid(metadata.where('name'), `this is ${metadata.name}, and the existing cluster is ${name}. Make them agree.`);
    }
    if ((accessConfig?.authenticationMode ?? existing.authenticationMode) !== existing.authenticationMode) {
      findings.note(accessConfig!.where('authenticationMode'), `the cluster is in ${existing.authenticationMode} mode, and stays in it.`);
    }
    for (const key of CLUSTER_SECTIONS.filter((candidate) => config[candidate])) {
      findings.note(config.where(key), 'this is left alone, because the cluster exists.');
    }
  }

  private refuse(file: string, findings: Findings, ignoreUnsupported: boolean | undefined): never {
    const ignorable = !ignoreUnsupported && findings.lines('unsupported').length > 0;
    const lines = ignorable ? findings.lines('invalid', 'unsupported') : findings.lines('invalid');
    const advice = ignorable ? ['To go on without what is unsupported or unknown, use --ignore-unsupported (in an app: ignoreUnsupported).'] : [];
    fail(this, [`${file} cannot be used as it is:`, ...lines.map((line) => `  ${line}`), ...advice].join('\n'));
  }
}
