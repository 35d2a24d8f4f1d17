import { AddonVersionInfo, DescribeAddonVersionsCommand } from '@aws-sdk/client-eks';
import { ResourceHandler } from './resource';
import { AddonVersionProperties } from '../../contract/resources';

export const addonVersion: ResourceHandler<AddonVersionProperties> = async ({ type, physicalId, properties }, context) => {
  if (type === 'Delete') {
    return { physicalId: physicalId! };
  }
  const { AddonName: addonName, Wanted: wanted } = properties;
  const kubernetesVersion = properties.KubernetesVersion ?? (await context.cluster()).version;
  const offered: AddonVersionInfo[] = [];
  let nextToken: string | undefined;
  do {
    const command = new DescribeAddonVersionsCommand({ addonName, kubernetesVersion, nextToken });
    const page = await context.retry(() => context.aws.eks.send(command, { abortSignal: context.signal }));
    offered.push(...(page.addons ?? []).flatMap(({ addonVersions = [] }) => addonVersions));
    nextToken = page.nextToken;
  } while (nextToken);

  const newestFirst = offered.sort((a, b) => b.addonVersion!.localeCompare(a.addonVersion!, 'en', { numeric: true }));
  const Version = newestFirst.find((each) => isWanted(each, wanted))?.addonVersion;
  if (!Version) {
    const names = newestFirst.slice(0, 10).map((each) => each.addonVersion);
    const fix = names.length > 0 ? `Give one of ${names.join(', ')}` : 'Check its name with: aws eks describe-addon-versions';
    throw new Error(`EKS has no version '${wanted}' of the add-on ${addonName} for Kubernetes ${kubernetesVersion}. ${fix}`);
  }
  return { physicalId: addonName, data: { Version } };
};

function isWanted({ addonVersion: version = '', compatibilities = [] }: AddonVersionInfo, wanted: string): boolean {
  if (wanted === 'default') {
    return compatibilities.some(({ defaultVersion }) => defaultVersion);
  }
  return wanted === 'latest' || [`${wanted}.`, `${wanted}-`].some((start) => version.startsWith(start));
}
