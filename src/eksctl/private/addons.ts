import { CfnAddon } from 'aws-cdk-lib/aws-eks';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct, IConstruct } from 'constructs';
import { ADDON_VALUES_YAML, readYamlData } from '../../contract/yaml';
import { Findings } from './findings';
import { managedPolicy } from './node-role';
import { AddonConfig, ClusterConfig } from './schema';
import { AccessManagedCluster } from '../../cluster/cluster';
import { VpcCniOptions } from '../../cluster/cluster-props';
import { fail } from '../../private/diagnostics';

const POD_IDENTITY_AGENT = 'eks-pod-identity-agent';
/** Nodes need these to become ready. Any other add-on needs ready nodes. */
const BEFORE_NODES = ['vpc-cni', 'kube-proxy', POD_IDENTITY_AGENT];

/** The cluster itself creates this add-on, since Windows nodes configure it too. */
export function vpcCniOptions(config: ClusterConfig, findings: Findings): VpcCniOptions | undefined {
  const addon = config.addons?.find(({ name }) => name === 'vpc-cni');
  return addon && { configurationValues: configuration(addon, findings) };
}

/** Creates the file's add-ons, in order with its nodegroups. */
export function createAddons(scope: Construct, config: ClusterConfig, cluster: AccessManagedCluster, nodes: IConstruct[], findings: Findings): void {
  const created = new Map<string, CfnAddon>();
  for (const addon of config.addons ?? []) {
    findings.attempt(addon.at, () => {
      if (created.has(addon.name)) {
        fail(scope, `the add-on ${addon.name} is listed twice. Keep one.`);
      }
      const resource = createAddon(new Construct(scope, `Addon-${addon.name}`), addon, cluster, findings);
      created.set(addon.name, resource);
      if (BEFORE_NODES.includes(addon.name)) {
        nodes.forEach((group) => group.node.addDependency(resource));
      } else {
        resource.node.addDependency(...nodes);
      }
    });
  }
  for (const addon of (config.addons ?? []).filter(({ podIdentityAssociations }) => podIdentityAssociations?.length)) {
    if (!created.has(POD_IDENTITY_AGENT)) {
      findings.invalid(addon.where('podIdentityAssociations'), `this needs the add-on ${POD_IDENTITY_AGENT}. Add it to addons.`);
    }
  }
}

function createAddon(scope: Construct, addon: AddonConfig, cluster: AccessManagedCluster, findings: Findings): CfnAddon {
  const values = addon.name === 'vpc-cni' ? undefined : configuration(addon, findings);
  const resource = addon.name === 'vpc-cni'
    ? cluster.node.findChild('VpcCni').node.defaultChild as CfnAddon
    : new CfnAddon(scope, 'Resource', { clusterName: cluster.clusterName, addonName: addon.name, configurationValues: values && JSON.stringify(values) });
  resource.addonVersion = version(addon, findings);
  resource.serviceAccountRoleArn = addon.serviceAccountRoleARN;
  resource.resolveConflicts = (addon.resolveConflicts ?? 'overwrite').toUpperCase();
  Object.entries(addon.tags ?? {}).forEach(([key, value]) => resource.tags.setTag(key, value, 101));
  resource.podIdentityAssociations = addon.podIdentityAssociations?.map(({ serviceAccountName, roleARN, permissionPolicyARNs = [] }) => {
    if ((roleARN === undefined) === (permissionPolicyARNs.length === 0)) {
      fail(scope, `the service account ${serviceAccountName} needs either a roleARN or permissionPolicyARNs. Give one.`);
    }
    const roleArn = roleARN ?? new iam.Role(scope, `Role-${serviceAccountName}`, {
      assumedBy: new iam.ServicePrincipal('pods.eks.amazonaws.com').withSessionTags(),
      managedPolicies: permissionPolicyARNs.map((arn) => managedPolicy(scope, arn)),
    }).roleArn;
    return { serviceAccount: serviceAccountName, roleArn };
  });
  return resource;
}

// eksctl asks EKS for the version that a shorter text stands for.
function version(addon: AddonConfig, findings: Findings): string | undefined {
  if (addon.version === undefined || /^v?\d+\.\d+\.\d+-\S+$/.test(addon.version)) {
    return addon.version?.replace(/^v?/, 'v');
  }
  return findings.unsupported(addon.where('version'), `'${addon.version}' needs a lookup. Give a whole version, such as v1.19.2-eksbuild.1, `
    + "or leave it out for EKS's default.");
}

function configuration(addon: AddonConfig, findings: Findings): Record<string, unknown> | undefined {
  try {
    const values = readYamlData(addon.configurationValues ?? '', ADDON_VALUES_YAML);
    if (values !== undefined && (typeof values !== 'object' || Array.isArray(values))) {
      throw new Error('it is not a map');
    }
    return values as Record<string, unknown> | undefined;
  } catch (error) {
    return findings.invalid(addon.where('configurationValues'), `${(error as Error).message}. Give a JSON or YAML map, as a string.`);
  }
}
