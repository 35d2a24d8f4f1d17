/** What the in-cluster programs' Deployments have in common. */
import { Token } from 'aws-cdk-lib';
import { InstanceArchitecture } from 'aws-cdk-lib/aws-ec2';
import { DockerImageAsset, Platform } from 'aws-cdk-lib/aws-ecr-assets';
import { Construct, IConstruct } from 'constructs';
import { ClusterBase, IAccessManagedCluster } from '../cluster/cluster-base';
import { ANNOTATIONS } from '../contract/apply';
import { assetPath } from '../private/assets';
import { fail, warn } from '../private/diagnostics';
import { isDnsLabel, isDnsSubdomain } from '../contract/dns';

type Manifest = Record<string, unknown>;
type Labels = Record<string, string>;

export interface ProgramProps {
  readonly cluster: IAccessManagedCluster;
  readonly image?: string;
  readonly architecture?: InstanceArchitecture;
}

export interface ProgramImage {
  readonly image: string;
  readonly nodeSelector: Labels;
}

/** The image to run and the nodes that can run it. Call it once, from `addLazily`, when every nodegroup is known. */
export function programImage(scope: Construct, program: 'operator' | 'xds', props: ProgramProps): ProgramImage {
  const known = ClusterBase._of(props.cluster)._nodegroups.filter(({ linux }) => linux).map(({ architecture }) => architecture);
  const asked = props.architecture && (props.architecture === InstanceArchitecture.ARM_64 ? 'arm64' : 'amd64');
  const architecture = asked ?? (known.length === 0 || known.includes('amd64') ? 'amd64' : 'arm64');
  if (known.length > 0 && !known.includes(architecture)) {
    warn(scope, 'noNodesOfArchitecture', `The pods need Linux nodes of the architecture ${architecture}, and no nodegroup of this app has any. `
      + 'Add one, or leave out architecture.');
  }
  const platform = architecture === 'arm64' ? Platform.LINUX_ARM64 : Platform.LINUX_AMD64;
  return {
    image: props.image ?? new DockerImageAsset(scope, 'Image', { directory: assetPath(program), platform }).imageUri,
    nodeSelector: { 'kubernetes.io/os': 'linux', 'kubernetes.io/arch': architecture },
  };
}

/** It never blocks a drain for good, even with one replica or with pods that are not ready. */
export function disruptionBudget(namespace: string, name: string, labels: Labels): Manifest {
  return {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { namespace, name },
    spec: { maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow', selector: { matchLabels: labels } },
  };
}

/** A Namespace that is adopted if it exists, and is then never deleted. */
export function namespaceManifest(name: string, labels?: Labels): Manifest {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels, annotations: { [ANNOTATIONS.adoptionPolicy]: 'if-unowned' } } };
}

export const RESTRICTED_NAMESPACE_LABELS = { 'pod-security.kubernetes.io/enforce': 'restricted' };

/** Refuses what cannot be the name of a namespace. */
export function checkNamespace(scope: IConstruct, prop: string, value: string | undefined): void {
  if (value !== undefined && !Token.isUnresolved(value) && !isDnsLabel(value)) {
    fail(scope, `${prop} is '${value}'. Give 1 to 63 lower-case letters, digits and hyphens, with no hyphen at either end.`);
  }
}

/** Refuses what cannot be the name of most objects. */
export function checkName(scope: IConstruct, prop: string, value: string | undefined, longest: number = 253): void {
  if (value === undefined || Token.isUnresolved(value)) {
    return;
  }
  if (value.length > longest || !isDnsSubdomain(value)) {
    fail(scope, `${prop} is '${value}'. Give 1 to ${longest} lower-case letters, digits, hyphens and dots, with a letter or a digit at each end.`);
  }
}

/** Refuses a count that is not a whole number of at least `least`. */
export function checkCount(scope: IConstruct, prop: string, value: number | undefined, least: number = 1): void {
  if (value !== undefined && !Token.isUnresolved(value) && !(Number.isInteger(value) && value >= least)) {
    fail(scope, `${prop} is ${value}. Give a whole number of at least ${least}.`);
  }
}
