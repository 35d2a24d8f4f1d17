// An app for the validators, with the options that the examples leave out.
import { App, Duration, Size, Stack, Tags } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as kms from 'aws-cdk-lib/aws-kms';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import {
  AccessEntryType, AccessManagedCluster, AccessMechanism, AccessPolicy, AccessPrincipal, AuthenticationMode, AutoModeNodeClass, CapabilityType,
  ClusterCapability, HybridNodesRole, NodeImage, NodePool, OidcIdentityProvider, SelfManagedNodegroup,
} from 'cdk-eks-access';
import { ProductionStack } from '../../examples/production';

const app = new App();
const stack = new Stack(app, 'Options');
Tags.of(stack).add('team', 'platform');
const key = new kms.Key(stack, 'Key');
const cluster = new AccessManagedCluster(stack, 'Cluster', {
  clusterName: 'options',
  version: eks.KubernetesVersion.of('1.35'),
  authenticationMode: AuthenticationMode.API_AND_CONFIG_MAP,
  accessMechanism: AccessMechanism.BOTH,
  ipFamily: eks.IpFamily.IP_V6,
  endpointAccess: eks.EndpointAccess.PUBLIC_AND_PRIVATE.onlyFrom('203.0.113.0/24'),
  secretsEncryptionKey: key,
  clusterLogging: [eks.ClusterLoggingTypes.AUDIT],
  logRetention: RetentionDays.ONE_YEAR,
  vpcCni: {},
});
cluster.grantAccess('Admins', { principal: AccessPrincipal.fromPermissionSet('Admin'), policies: [AccessPolicy.clusterAdmin()] });
cluster.grantAccess('Creator', { principal: AccessPrincipal.fromRole(iam.Role.fromRoleName(stack, 'Deployer', 'deployer')), adopt: true });
cluster.grantAccess('Account', { principal: AccessPrincipal.fromAccount('012345678901') });
for (const type of Object.values(AccessEntryType)) {
  cluster.grantAccess(type, { principal: AccessPrincipal.fromRole(iam.Role.fromRoleName(stack, type, type)), type, tags: { own: type } });
}
new eks.Nodegroup(stack, 'Managed', { cluster });

const nodes = new Stack(app, 'Nodes');
const { role } = new SelfManagedNodegroup(nodes, 'Gpu', {
  cluster,
  instanceTypes: [new ec2.InstanceType('g5.xlarge')],
  drain: { timeout: Duration.minutes(5) },
  volume: { size: Size.gibibytes(200), iops: 4000, throughput: 250, encryptionKey: key },
  preBootstrapCommands: ['echo ready'],
  kubeletConfig: { evictionHard: { 'memory.available': '5%' } },
});
new SelfManagedNodegroup(nodes, 'Pinned', { cluster, role, image: NodeImage.bottlerocket({ amiId: 'resolve:ssm:/images/nodes' }), spot: true });

const auto = new Stack(app, 'Auto');
const automatic = new AccessManagedCluster(auto, 'Cluster', {
  version: eks.KubernetesVersion.of('1.35'),
  autoMode: {},
  deletionProtection: true,
  zonalShift: true,
  remoteNetworks: { nodeCidrs: ['10.80.0.0/16'] },
});
new NodePool(auto, 'Apps', { cluster: automatic, nodeClass: new AutoModeNodeClass(auto, 'Own', { cluster: automatic }) });
new HybridNodesRole(auto, 'Hybrid', { cluster: automatic });
new OidcIdentityProvider(auto, 'People', { cluster: automatic, issuerUrl: 'https://id.example.com', clientId: 'eks' });
new ClusterCapability(auto, 'Kro', { cluster: automatic, type: CapabilityType.KRO });

new ProductionStack(app, 'Production', { vpc: new ec2.Vpc(new Stack(app, 'Network'), 'Vpc'), version: '1.35' });
app.synth();
