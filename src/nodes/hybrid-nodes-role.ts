import { Names, Stack } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { CfnProfile, CfnTrustAnchor } from 'aws-cdk-lib/aws-rolesanywhere';
import { Construct } from 'constructs';
import { AccessEntryGrant } from '../access/grant';
import { AccessEntryType } from '../access/grant-options';
import { AccessPrincipal } from '../access/principal';
import { IAccessManagedCluster } from '../cluster/cluster-base';
import { ClusterHandle } from '../cluster/handle';
import { fail } from '../private/diagnostics';
import { acknowledgeNag } from '../private/nag';
import { allow, awsPolicies } from '../private/policies';
import { clusterArnOf } from '../workloads/trust';

/** Properties of a `HybridNodesRole`. */
export interface HybridNodesRoleProps {
  /** The cluster, which needs `remoteNetworks`. */
  readonly cluster: IAccessManagedCluster;

  /**
   * The PEM certificate of the authority that signs the nodes' certificates, for IAM Roles Anywhere.
   *
   * @default - the nodes get their credentials from hybrid activations of Systems Manager
   */
  readonly certificateAuthority?: string;
}

/** The role of nodes outside AWS, with its access to the cluster. */
export class HybridNodesRole extends Construct {
  /** The nodes' role. */
  public readonly role: iam.IRole;
  /** The ARN of the trust anchor, with Roles Anywhere. */
  public readonly trustAnchorArn?: string;
  /** The ARN of the profile, with Roles Anywhere. */
  public readonly profileArn?: string;

  constructor(scope: Construct, id: string, props: HybridNodesRoleProps) {
    super(scope, id);
    const { cluster, certificateAuthority } = props;
    const handle = ClusterHandle.reachedBy(this, cluster);
    if (handle.state.resource && 'remoteNetworkConfig' in handle.state.resource && !handle.state.resource.remoteNetworkConfig) {
      fail(this, 'hybrid nodes cannot join a cluster that does not know their networks. Give it remoteNetworks.');
    }
    const name = Names.uniqueResourceName(this, { maxLength: 100 });
    this.trustAnchorArn = certificateAuthority && new CfnTrustAnchor(this, 'TrustAnchor', {
      name,
      enabled: true,
      source: { sourceType: 'CERTIFICATE_BUNDLE', sourceData: { x509CertificateData: certificateAuthority } },
    }).attrTrustAnchorArn;
    this.role = this.trustAnchorArn ? this.roleForCertificates(this.trustAnchorArn) : this.roleForActivations();
    awsPolicies('AmazonEC2ContainerRegistryPullOnly', 'AmazonSSMManagedInstanceCore').forEach((policy) => this.role.addManagedPolicy(policy));
    this.role.addToPrincipalPolicy(allow(['eks:DescribeCluster', 'eks:ListAccessEntries'], clusterArnOf(this, handle)));
    acknowledgeNag(this.role, 'IAM4', 'EKS requires its managed policies on the role of a node, and changes them as the service changes.');
    if (this.trustAnchorArn) {
      const settings = { name, enabled: true, roleArns: [this.role.roleArn], acceptRoleSessionName: true };
      this.profileArn = new CfnProfile(this, 'Profile', settings).attrProfileArn;
    }

    new AccessEntryGrant(this, 'Access', { cluster, principal: AccessPrincipal.fromRole(this.role), type: AccessEntryType.HYBRID_LINUX });
    handle.state.addNodeSource({ construct: this, kind: 'hybrid', os: 'linux', architectures: ['amd64', 'arm64'], taints: [] });
  }

  private roleForActivations(): iam.IRole {
    const conditions = { StringEquals: { 'aws:SourceAccount': Stack.of(this).account } };
    return new iam.Role(this, 'Role', { assumedBy: new iam.ServicePrincipal('ssm.amazonaws.com').withConditions(conditions) });
  }

  /** A node is named after its session. Tying that to the certificate keeps one node from posing as another. */
  private roleForCertificates(trustAnchorArn: string): iam.IRole {
    const service = new iam.ServicePrincipal('rolesanywhere.amazonaws.com');
    const anchored = { ArnEquals: { 'aws:SourceArn': trustAnchorArn } };
    const named = { StringEquals: { 'sts:RoleSessionName': '${aws:PrincipalTag/x509Subject/CN}' } };
    const role = new iam.Role(this, 'Role', { assumedBy: service.withConditions({ ...anchored, ...named }) });
    const actions = ['sts:TagSession', 'sts:SetSourceIdentity'];
    role.assumeRolePolicy!.addStatements(new iam.PolicyStatement({ principals: [service], actions, conditions: anchored }));
    return role;
  }
}
