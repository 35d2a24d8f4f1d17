import { invalid, minorOf } from './eks-cluster';

/**
 * Made-up versions, the same for every add-on: for Kubernetes 1.N the default is v1.N.0 and the latest v1.N.1. None runs on another minor
 * version, so that a caller that asks too early or for the wrong one is caught.
 */
export function addonVersions(kubernetesVersion: string): { addonVersion: string; compatibilities: object[] }[] {
  return [1, 0].map((patch) => ({
    addonVersion: `v1.${minorOf(kubernetesVersion)}.${patch}-eksbuild.1`,
    compatibilities: [{ clusterVersion: kubernetesVersion, defaultVersion: patch === 0 }],
  }));
}

/** Of real versions the bed knows nothing, and takes them. */
export function checkAddonVersion(version: string, kubernetesVersion: string): void {
  const minor = /^v1\.(3[2-9])\.[01]-eksbuild\.1$/.exec(version)?.[1];
  if (minor !== undefined && Number(minor) !== minorOf(kubernetesVersion)) {
    throw invalid(`Addon version specified is not supported: ${version} on ${kubernetesVersion}`);
  }
}
