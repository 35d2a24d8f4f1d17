import { InstanceArchitecture } from 'aws-cdk-lib/aws-ec2';
import { DockerImageAsset, Platform } from 'aws-cdk-lib/aws-ecr-assets';
import { Construct } from 'constructs';
import type { IAccessManagedCluster } from '../cluster/cluster-base';
import { kubernetesArchitecture } from '../cluster/node-sources';
import { PodNeeds, placePods } from '../cluster/placement';
import { assetPath } from '../private/assets';

export interface ProgramProps {
  readonly cluster: IAccessManagedCluster;
  readonly image?: string;
  readonly architecture?: InstanceArchitecture;
}

export interface ProgramImage {
  readonly image: string;
  readonly nodeSelector: Record<string, string>;
}

/** The image of an in-cluster program, and the nodes that can run it. Call it once, from `addLazily`, when every source of nodes is known. */
export function programImage(scope: Construct, program: 'operator' | 'xds', props: ProgramProps, pods: PodNeeds): ProgramImage {
  const asked = props.architecture && kubernetesArchitecture(props.architecture);
  const architecture = placePods(scope, props.cluster, { ...pods, architecture: asked });
  const platform = architecture === 'arm64' ? Platform.LINUX_ARM64 : Platform.LINUX_AMD64;
  return {
    image: props.image ?? new DockerImageAsset(scope, 'Image', { directory: assetPath(program), platform }).imageUri,
    nodeSelector: { 'kubernetes.io/os': 'linux', 'kubernetes.io/arch': architecture },
  };
}
