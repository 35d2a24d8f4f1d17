import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { FileContext, acknowledge } from './context';
import { Findings } from './findings';
import { associationRole, isCniAccount, roleSettingsOf } from './identities';
import { RoleSettings, equipRole, existingRole, hasPolicies } from './policies';
import { AddonConfig, ClusterConfig } from './schema';
import { ClusterAddon } from '../../cluster/addon';
import { AccessManagedCluster } from '../../cluster/cluster';
import { VpcCniOptions } from '../../cluster/cluster-props';
import { addCniPolicy } from '../../cluster/cni-policy';
import { ADDON_VALUES_YAML, readYamlData } from '../../contract/yaml';
import { atSynth } from '../../private/at-synth';
import { fail } from '../../private/diagnostics';
import { WorkloadIdentityType } from '../../workloads/workload-identity-props';

const CNI = 'vpc-cni';

interface KnownAddon {
  readonly namespace: string;
  readonly serviceAccountName: string;
  /** The managed policy that EKS recommends. The CNI's depends on the address family. */
  readonly policy?: string;
  /** Whether eksctl gives it that policy by IRSA, when the file has withOIDC and says nothing else. */
  readonly byDefault?: boolean;
}

const KNOWN = new Map<string, KnownAddon>([
  [CNI, { namespace: 'kube-system', serviceAccountName: 'aws-node', byDefault: true }],
  ['aws-ebs-csi-driver', { namespace: 'kube-system', serviceAccountName: 'ebs-csi-controller-sa', policy: 'service-role/AmazonEBSCSIDriverPolicy', byDefault: true }],
  ['aws-efs-csi-driver', { namespace: 'kube-system', serviceAccountName: 'efs-csi-controller-sa', policy: 'service-role/AmazonEFSCSIDriverPolicy', byDefault: true }],
  ['aws-fsx-csi-driver', { namespace: 'kube-system', serviceAccountName: 'fsx-csi-controller-sa', policy: 'AmazonFSxFullAccess' }],
  ['amazon-cloudwatch-observability', { namespace: 'amazon-cloudwatch', serviceAccountName: 'cloudwatch-agent', policy: 'CloudWatchAgentServerPolicy' }],
  ['external-dns', { namespace: 'external-dns', serviceAccountName: 'external-dns', policy: 'AmazonRoute53FullAccess' }],
]);
const NEED_NO_ROLE = ['coredns', 'kube-proxy', 'eks-pod-identity-agent', 'metrics-server', 'snapshot-controller', 'eks-node-monitoring-agent'];

/** The file's add-ons. As in eksctl, withOIDC alone brings vpc-cni, so that its policy can leave the nodes' role. */
function addonsOf(config: ClusterConfig): AddonConfig[] {
  const { addons = [], iam: settings } = config;
  const account = settings?.serviceAccounts?.find(isCniAccount);
  const isInstalled = !config.addonsConfig?.disableDefaultAddons && !config.autoModeConfig?.enabled;
  const listed = addons.find(({ name }) => name === CNI);
  if (!account && (listed || !settings?.withOIDC || !isInstalled)) {
    return addons;
  }
  const { attachPolicy, attachPolicyARNs, permissionsBoundary, attachRoleARN: serviceAccountRoleARN } = account ?? {};
  const place = { at: settings!.where('withOIDC'), where: () => settings!.where('withOIDC') };
  const cni = { name: CNI, attachPolicy, attachPolicyARNs, permissionsBoundary, serviceAccountRoleARN, ...place, ...listed };
  return [cni, ...addons.filter((addon) => addon !== listed)];
}

export function cniHasRole(config: ClusterConfig): boolean {
  return Boolean(config.iam?.withOIDC) && addonsOf(config).some(({ name }) => name === CNI);
}

/** The cluster itself creates this add-on, since Windows nodes configure it too. */
export function vpcCniOptions(config: ClusterConfig, findings: Findings): VpcCniOptions | undefined {
  const addon = addonsOf(config).find(({ name }) => name === CNI);
  return addon && { addonVersion: addon.version, configurationValues: configuration(addon, findings) };
}

export function createAddons(scope: Construct, context: FileContext, nodeRoles: iam.IRole[]): void {
  const { config, findings } = context;
  const cluster = context.cluster as AccessManagedCluster;
  const seen = new Set<string>();
  for (const addon of addonsOf(config)) {
    findings.attempt(addon.at, () => {
      if (seen.has(addon.name)) {
        fail(scope, `the add-on ${addon.name} is listed twice. Keep one.`);
      }
      seen.add(addon.name);
      const created = addon.name === CNI ? cluster.vpcCniAddon! : new ClusterAddon(scope, `Addon-${addon.name}`, {
        cluster,
        addonName: addon.name,
        version: addon.version ?? 'initial',
        namespace: addon.namespaceConfig?.namespace,
        configurationValues: configuration(addon, findings),
      });
      // The add-on warns at synth, and on the construct that warns an acknowledgement only removes what is there already.
      atSynth(created, () => acknowledge(created, 'addonWithoutIdentity'));
      created.resource.resolveConflicts = (addon.resolveConflicts ?? 'overwrite').toUpperCase();
      Object.entries(addon.tags ?? {}).forEach(([key, value]) => created.resource.tags.setTag(key, value, 101));
      acknowledge(created, 'importedRoleTrust');
      addRoles(created, addon, context);
      noteSharedAccount(addon, context);
    });
  }
  if (context.cniHasRole) {
    // Deployed nodes keep the CNI's policy until the CNI has its own.
    nodeRoles.forEach((role) => role.node.defaultChild?.node.addDependency(cluster.vpcCniAddon!.resource));
  }
}

/** eksctl creates the file's account first, and the add-on takes it over. Here nothing orders the two. */
function noteSharedAccount(addon: AddonConfig, { config, findings }: FileContext): void {
  const known = KNOWN.get(addon.name);
  if (!known || addon.name === CNI) {
    return;
  }
  const namespace = addon.namespaceConfig?.namespace ?? known.namespace;
  const account = config.iam?.serviceAccounts?.find(({ metadata }) => metadata.namespace === namespace && metadata.name === known.serviceAccountName);
  if (account && !account.roleOnly) {
    findings.note(account.at, `the add-on ${addon.name} creates this service account too, and the deployment fails if it does so first. `
      + 'For a new cluster, remove this item and give its policies to the add-on.');
  }
}

/** In eksctl's order: the file's associations, its IRSA settings, the recommended associations, and the recommended IRSA role. */
function addRoles(created: ClusterAddon, addon: AddonConfig, context: FileContext): void {
  const { config, findings } = context;
  const known = KNOWN.get(addon.name);
  const settings = roleSettingsOf(addon);
  const recommended = addon.useDefaultPodIdentityAssociations || config.addonsConfig?.autoApplyPodIdentityAssociations;
  created.resource.serviceAccountRoleArn = addon.serviceAccountRoleARN;
  if (addon.podIdentityAssociations?.length) {
    addAssociations(created, addon, known);
  } else if (addon.serviceAccountRoleARN) {
    return;
  } else if (hasPolicies(settings) && !config.iam?.withOIDC) {
    findings.note(addon.at, 'its policies have no effect without iam.withOIDC, as under eksctl. Turn that on, or use podIdentityAssociations.');
  } else if (hasPolicies(settings)) {
    addRole(created, addon, WorkloadIdentityType.IRSA, settings);
  } else if (known && (recommended || (known.byDefault && config.iam?.withOIDC))) {
    const type = recommended ? WorkloadIdentityType.POD_IDENTITY : WorkloadIdentityType.IRSA;
    const role = addRole(created, addon, type, { ...settings, policyArns: known.policy ? [`arn:aws:iam::aws:policy/${known.policy}`] : [] });
    if (addon.name === CNI) {
      addCniPolicy(role, context.cluster.ipFamily === eks.IpFamily.IP_V6);
    }
  } else if (recommended && !NEED_NO_ROLE.includes(addon.name)) {
    findings.note(addon.at, 'the policies that EKS recommends for this add-on are not known here. If it needs a role, give podIdentityAssociations.');
  } else if (known?.policy) {
    findings.note(addon.at, "it gets no role of its own, as under eksctl, and so has only the nodes' permissions. Set useDefaultPodIdentityAssociations.");
  }
}

function addRole(created: ClusterAddon, addon: AddonConfig, type: WorkloadIdentityType, settings: RoleSettings): iam.IRole {
  const known = KNOWN.get(addon.name);
  const namespace = addon.namespaceConfig?.namespace ?? known?.namespace;
  // With IRSA, EKS annotates each of the add-on's accounts with the one role.
  const everyAccount = known?.serviceAccountName.replace(/-controller-sa$/, '-*') ?? '*';
  const serviceAccountName = type === WorkloadIdentityType.IRSA ? everyAccount : known!.serviceAccountName;
  const role = created.addIdentity({ type, namespace, serviceAccountName });
  equipRole(role, settings);
  return role;
}

function addAssociations(created: ClusterAddon, addon: AddonConfig, known: KnownAddon | undefined): void {
  for (const association of addon.podIdentityAssociations!) {
    const { serviceAccountName, roleARN } = association;
    if (association.targetRoleARN || association.policy || association.disableSessionTags) {
      fail(created, "EKS gives an add-on's associations no target role, no policy and no choice of session tags. Remove those.");
    }
    const settings = associationRole(created, association);
    const role = existingRole(created, `Existing-${serviceAccountName}`, roleARN, settings);
    // EKS decides the namespace, whatever the file says.
    equipRole(created.addIdentity({ serviceAccountName, namespace: addon.namespaceConfig?.namespace ?? known?.namespace, role }), settings);
  }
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
