/** What an app knows of the nodes that a cluster will have. */
import { Aspects, CfnResource, Tag, Token } from 'aws-cdk-lib';
import type { AutoScalingGroup, CfnAutoScalingGroup } from 'aws-cdk-lib/aws-autoscaling';
import { OperatingSystemType } from 'aws-cdk-lib/aws-ec2';
import { CfnCluster, CfnNodegroup } from 'aws-cdk-lib/aws-eks';
import { IConstruct } from 'constructs';
import { customResourceConfig } from '../private/cdk-internals';
import { hardwareOfType } from '../private/instance-types';
import { literal, referencedResource } from '../private/tokens';

export type Architecture = 'amd64' | 'arm64';

export interface Taint {
  readonly key: string;
  readonly value: string;
  /** As Kubernetes spells it. */
  readonly effect: string;
}

/** The pods that a Fargate profile takes. Names and values may hold `*` and `?`. */
export interface PodSelector {
  readonly namespace: string;
  readonly labels: Record<string, string>;
}

/** A nodegroup, a Fargate profile or a pool. */
export interface NodeSource {
  /** What must be deployed for the nodes to exist. */
  readonly construct: IConstruct;
  readonly kind: 'self-managed' | 'managed' | 'fargate' | 'auto-mode' | 'karpenter' | 'hybrid';
  readonly os: 'linux' | 'windows';
  readonly architectures: Architecture[];
  readonly taints: Taint[];
  /** Undefined if they are not known at synth. */
  readonly labels?: Record<string, string>;
  /** How many nodes it starts with. Undefined if it makes them on demand, or if that is not known at synth. */
  readonly initialSize?: number;
  readonly maxSize?: number;
  /** Set if it takes only these pods. */
  readonly selectors?: PodSelector[];
  /** Resources outside `construct` that it refers to, and therefore waits for. */
  readonly refersTo?: IConstruct[];
}

const AUTO_SCALING_GROUP = 'AWS::AutoScaling::AutoScalingGroup';
const CLUSTER_TAG_PREFIX = 'kubernetes.io/cluster/';

export const NODE_RESOURCE_TYPES = ['AWS::EKS::Nodegroup', 'AWS::EKS::FargateProfile', 'Custom::AWSCDK-EKS-FargateProfile', AUTO_SCALING_GROUP];

/** Kubernetes' spelling of each of the EKS API's effects. */
export const TAINT_EFFECTS: Record<string, string | undefined> = {
  NO_SCHEDULE: 'NoSchedule',
  PREFER_NO_SCHEDULE: 'PreferNoSchedule',
  NO_EXECUTE: 'NoExecute',
};

export const AUTO_MODE_NODE_POLICIES = ['AmazonEKSWorkerNodeMinimalPolicy', 'AmazonEC2ContainerRegistryPullOnly'];

const AUTO_MODE_POOLS: Record<string, Pick<NodeSource, 'architectures' | 'taints'> | undefined> = {
  'general-purpose': { architectures: ['amd64'], taints: [] },
  'system': { architectures: ['amd64', 'arm64'], taints: [{ key: 'CriticalAddonsOnly', value: '', effect: 'NoSchedule' }] },
};

/** Kubernetes' name for an architecture of EC2's. */
export function kubernetesArchitecture(architecture: string): Architecture {
  return architecture === 'arm64' ? 'arm64' : 'amd64';
}

export function computeConfigOf(cluster: CfnResource | undefined): CfnCluster.ComputeConfigProperty | undefined {
  return literal((cluster as CfnCluster | undefined)?.computeConfig) as CfnCluster.ComputeConfigProperty | undefined;
}

/** Auto Mode's built-in pools, if a cluster's resource turns them on. */
export function autoModePools(cluster: CfnResource | undefined): NodeSource[] {
  const compute = computeConfigOf(cluster);
  if (!cluster || !compute?.enabled) {
    return [];
  }
  return (literal(compute.nodePools) ?? []).flatMap((name): NodeSource[] => {
    const pool = AUTO_MODE_POOLS[name];
    return pool ? [{ construct: cluster, kind: 'auto-mode', os: 'linux', labels: { 'karpenter.sh/nodepool': name }, ...pool }] : [];
  });
}

/** Reads a resource of one of `NODE_RESOURCE_TYPES`, whoever made it. */
export function nodeSourceOf(resource: CfnResource): NodeSource {
  if (resource.cfnResourceType === AUTO_SCALING_GROUP) {
    return autoScalingGroup(resource as CfnAutoScalingGroup);
  }
  return resource.cfnResourceType === 'AWS::EKS::Nodegroup' ? managedNodegroup(resource as CfnNodegroup) : fargateProfile(resource);
}

/** The name of the cluster that a resource is for. An Auto Scaling group has it only in a tag. */
export function clusterNameOf(resource: CfnResource): string | undefined {
  if (resource.cfnResourceType === AUTO_SCALING_GROUP) {
    // Tags.of(group) has no effect until synth reaches the group.
    const pending = Aspects.of(resource.node.scope!).all.flatMap((aspect) => (aspect instanceof Tag ? [aspect.key] : []));
    const keys = [...Object.keys((resource as CfnAutoScalingGroup).tags?.tagValues() ?? {}), ...pending];
    return keys.find((key) => key.startsWith(CLUSTER_TAG_PREFIX))?.slice(CLUSTER_TAG_PREFIX.length);
  }
  return (customResourceConfig<{ clusterName?: string }>(resource) ?? resource as { clusterName?: string }).clusterName;
}

/** A group of aws-eks or aws-eks-v2. Its labels and taints are somewhere in its user data. */
function autoScalingGroup(group: CfnAutoScalingGroup): NodeSource {
  const owner = group.node.scope!;
  const hardware = owner.node.findAll().map(instanceTypeOf).map((type) => hardwareOfType(type ?? '')).find(Boolean);
  const size = (value: string | undefined): number | undefined => (literal(value) === undefined ? undefined : Number(value));
  return {
    construct: group,
    kind: 'self-managed',
    os: (owner as Partial<AutoScalingGroup>).osType === OperatingSystemType.WINDOWS ? 'windows' : 'linux',
    architectures: hardware ? [kubernetesArchitecture(hardware.architecture)] : ['amd64', 'arm64'],
    taints: [],
    initialSize: size(group.desiredCapacity ?? group.minSize),
    maxSize: size(group.maxSize),
  };
}

/** Of a launch configuration, or of a launch template's construct. */
function instanceTypeOf(construct: IConstruct): string | undefined {
  return (construct as { instanceType?: object }).instanceType?.toString();
}

function managedNodegroup(group: CfnNodegroup): NodeSource {
  const scaling = literal(group.scalingConfig) as CfnNodegroup.ScalingConfigProperty | undefined;
  const taints = (literal(group.taints) ?? []) as CfnNodegroup.TaintProperty[];
  const launchTemplate = literal(group.launchTemplate) as CfnNodegroup.LaunchTemplateSpecificationProperty | undefined;
  const amiType = literal(group.amiType) ?? '';
  return {
    construct: group,
    kind: 'managed',
    os: amiType.startsWith('WINDOWS') ? 'windows' : 'linux',
    architectures: architecturesOf(group),
    taints: taints.map(({ key = '', value = '', effect = '' }) => ({ key, value, effect: TAINT_EFFECTS[effect] ?? effect })),
    labels: Token.isUnresolved(group.labels) ? undefined : { ...group.labels as Record<string, string> },
    initialSize: literal(scaling?.desiredSize ?? scaling?.minSize),
    maxSize: literal(scaling?.maxSize),
    refersTo: [group.nodeRole, launchTemplate?.id ?? ''].flatMap((value) => referencedResource(value) ?? []),
  };
}

/** Both, if a token or a launch template hides it. */
function architecturesOf({ amiType = '', instanceTypes, launchTemplate }: CfnNodegroup): Architecture[] {
  if (/ARM_64|x86_64/.test(amiType)) {
    return [amiType.includes('ARM_64') ? 'arm64' : 'amd64'];
  }
  if (!instanceTypes && !launchTemplate) {
    return ['amd64'];
  }
  const hardware = literal(instanceTypes)?.map(hardwareOfType).find(Boolean);
  return hardware ? [kubernetesArchitecture(hardware.architecture)] : ['amd64', 'arm64'];
}

function fargateProfile(profile: CfnResource): NodeSource {
  type Selector = { namespace: string; labels?: Record<string, string> | { key: string; value: string }[] };
  const { selectors } = customResourceConfig<{ selectors: Selector[] }>(profile) ?? profile as unknown as { selectors: Selector[] };
  return {
    construct: profile,
    kind: 'fargate',
    os: 'linux',
    architectures: ['amd64'],
    taints: [],
    labels: {},
    selectors: literal(selectors)?.map(({ namespace, labels = {} }) => ({
      namespace,
      labels: Array.isArray(labels) ? Object.fromEntries(labels.map(({ key, value }) => [key, value])) : labels,
    })),
  };
}
