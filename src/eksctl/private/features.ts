/** The parts of a file that are one public construct each. */
import { Lazy } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { accessPoliciesOf } from './access';
import { FileContext, addTags, createEach, fieldsOf } from './context';
import { roleSettingsOf } from './identities';
import { findSubnet } from './network';
import { equipRole, existingRole } from './policies';
import { AccessEntryGrant } from '../../access/grant';
import { AccessEntryType } from '../../access/grant-options';
import { AccessPrincipal } from '../../access/principal';
import { CapabilityType, ClusterCapability } from '../../cluster/capability';
import { OidcIdentityProvider } from '../../cluster/identity-provider';
import { FargateProfile } from '../../nodes/fargate-profile';
import { HybridNodesRole } from '../../nodes/hybrid-nodes-role';
import { Karpenter } from '../../nodes/karpenter';
import { ComponentOperator } from '../../operator/component-operator';
import { fail } from '../../private/diagnostics';
import { WorkloadIdentityType } from '../../workloads/workload-identity-props';

export function createFargateProfiles(scope: Construct, { config, cluster, findings }: FileContext): void {
  createEach(scope, findings, config.fargateProfiles, ({ name }) => `Fargate-${name}`, (holder, profile) => {
    const podExecutionRole = existingRole(holder, 'Existing', profile.podExecutionRoleARN ?? config.iam?.fargatePodExecutionRoleARN);
    // It has no fixed name, with which CloudFormation could never replace it.
    const created = new FargateProfile(holder, 'Default', {
      cluster,
      selectors: profile.selectors.map(fieldsOf),
      subnets: profile.subnets?.length ? { subnets: profile.subnets.map((id) => findSubnet(holder, config, cluster.vpc, id)) } : undefined,
      podExecutionRole,
    });
    equipRole(created.podExecutionRole, { boundary: config.iam?.fargatePodExecutionRolePermissionsBoundary });
    addTags(holder, profile.tags);
  });
}

/** eksctl restarts CoreDNS once a profile selects it, since Fargate takes only the pods that are created after their profile. */
export function noteCoreDnsOnFargate({ config, findings }: FileContext): void {
  const hasNodes = config.nodeGroups?.length || config.managedNodeGroups?.length || config.autoModeConfig?.enabled;
  const profile = config.fargateProfiles?.find(({ selectors }) => selectors.some(({ namespace }) => namespace === 'kube-system'));
  if (profile && !hasNodes && !config.addonsConfig?.disableDefaultAddons) {
    findings.note(profile.at, "CoreDNS's first pods are older than this profile, and may stay Pending. After the first deployment, run: "
      + 'kubectl -n kube-system rollout restart deployment coredns');
  }
}

export function createIdentityProviders(scope: Construct, { config, cluster, findings }: FileContext): void {
  createEach(scope, findings, config.identityProviders, ({ name }) => `IdentityProvider-${name}`, (holder, provider) => {
    const { name: providerName, issuerURL: issuerUrl, clientID: clientId, tags, type: _, ...claims } = fieldsOf(provider);
    new OidcIdentityProvider(holder, 'Default', { cluster, providerName, issuerUrl, clientId, ...claims });
    addTags(holder, tags);
  });
}

export function createCapabilities(scope: Construct, { config, cluster, findings }: FileContext): void {
  createEach(scope, findings, config.capabilities, ({ name }) => `Capability-${name}`, (holder, capability) => {
    const settings = roleSettingsOf(capability);
    const argoCd = capability.configuration?.argocd;
    const { role } = new ClusterCapability(holder, 'Default', {
      cluster,
      type: capability.type as CapabilityType,
      capabilityName: capability.name,
      role: existingRole(holder, 'Existing', capability.roleArn, settings),
      accessPolicies: accessPoliciesOf(capability.accessPolicies, findings),
      argoCd: argoCd && {
        namespace: argoCd.namespace,
        awsIdc: fieldsOf(argoCd.awsIdc),
        networkAccess: argoCd.networkAccess && fieldsOf(argoCd.networkAccess),
        rbacRoleMappings: argoCd.rbacRoleMappings?.map((mapping) => ({ role: mapping.role, identities: mapping.identities.map(fieldsOf) })),
      },
    });
    equipRole(role, settings);
    addTags(holder, capability.tags);
  });
}

export function createHybridRole(scope: Construct, { config: { remoteNetworkConfig: remote }, cluster, findings, entryOptions }: FileContext): void {
  createEach(scope, findings, remote && [remote], () => 'Hybrid', (holder, { iam: settings }) => {
    if (settings?.roleARN) {
      const principal = AccessPrincipal.fromArn(settings.roleARN);
      new AccessEntryGrant(holder, 'Access', { ...entryOptions, cluster, principal, type: AccessEntryType.HYBRID_LINUX });
    } else if (settings?.provider === 'IRA' && !settings.caBundleCert) {
      fail(holder, 'the provider IRA needs iam.caBundleCert. Give it.');
    } else {
      new HybridNodesRole(holder, 'Default', { cluster, certificateAuthority: settings?.provider === 'IRA' ? settings.caBundleCert : undefined });
    }
  });
}

export function createKarpenter(scope: Construct, { config, cluster, findings }: FileContext): void {
  createEach(scope, findings, config.karpenter && [config.karpenter], () => 'Karpenter', (holder, { version, defaultInstanceProfile, at }) => {
    // Before 0.33 the chart had its settings one level down, and nodes an instance profile of the user's.
    const isOld = version.replace(/^v/, '').localeCompare('0.33', 'en', { numeric: true }) < 0;
    // The name is eksctl's, which node classes refer to.
    const roleName = `eksctl-KarpenterNodeRole-${config.metadata.name}`;
    const nodeRole = new iam.Role(holder, 'NodeRole', { roleName, assumedBy: new iam.ServicePrincipal('ec2.amazonaws.com') });
    const aws = isOld && {
      clusterName: cluster.clusterName,
      clusterEndpoint: cluster.clusterEndpoint,
      defaultInstanceProfile: defaultInstanceProfile ?? new iam.InstanceProfile(holder, 'Profile', { role: nodeRole }).instanceProfileName,
      interruptionQueueName: Lazy.string({ produce: () => karpenter.queue.queueName }),
    };
    const karpenter: Karpenter = new Karpenter(holder, 'Default', {
      cluster,
      operator: new ComponentOperator(holder, 'Operator', { cluster, defaultServiceAccount: 'deployer' }),
      version,
      namespace: 'karpenter',
      identityType: WorkloadIdentityType.IRSA,
      nodeRole,
      values: aws ? { settings: { aws } } : undefined,
    });
    findings.note(at, "the chart is installed by this library's operator, whose image cdk deploy builds with Docker.");
  });
}
