/** An app that uses every construct of the first release. Only what that release had may appear in it. */
import * as fs from 'node:fs';
import * as path from 'node:path';
import { App, Duration, Size, Stack, Tags } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type * as Library from '../../src';
import { ACCOUNT, REGION } from '../bed/aws/service';
import { gatewayApiCrds } from '../bed/tools/installers/gateway-api-crds';
import { builtRelease } from '../bed/tools/installers/releases';
import { backend } from '../gateway/workloads';

type Lib = typeof Library;

/** The second edition changes or removes something that each stored format records. */
export type Edition = 'first' | 'second';

export const IAM = `arn:aws:iam::${ACCOUNT}`;
/** In the order of their deployment. */
export const STACKS = ['Access', 'Platform', 'Legacy', 'Eksctl', 'Wrapped'];

export function releasedLibrary(commit: string): Lib {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  return require(builtRelease(commit).root);
}

/** Synthesizes the app into a new folder under `parent`, and returns that folder. */
export function synth(lib: Lib, parent: string, edition: Edition = 'first'): string {
  const { context } = JSON.parse(fs.readFileSync(path.join(__dirname, '../../cdk.json'), 'utf8'));
  const app = new App({ outdir: fs.mkdtempSync(path.join(parent, 'assembly-')), context, stackTraces: false });
  const [access, platform, legacy, eksctl, wrapped] = STACKS.map((name) => new Stack(app, name, { env: { account: ACCOUNT, region: REGION } }));
  // What the cdk CLI would have looked up.
  for (const stack of [access, eksctl, wrapped]) {
    stack.node.setContext(`availability-zones:account=${ACCOUNT}:region=${REGION}`, ['a', 'b', 'c'].map((zone) => REGION + zone));
  }
  const cluster = addAccess(lib, access, edition);
  addPlatform(lib, platform, cluster, edition);
  addLegacy(lib, legacy, edition);
  new lib.EksctlCluster(eksctl, 'File', { file: path.join(__dirname, 'cluster.yaml') });
  addWrapped(lib, wrapped);
  return app.synth().directory;
}

function addAccess(lib: Lib, stack: Stack, edition: Edition): Library.AccessManagedCluster {
  const { AccessPolicy, AccessPrincipal, NodeImage, SelfManagedNodegroup } = lib;
  Tags.of(stack).add('team', 'platform');
  const cluster = new lib.AccessManagedCluster(stack, 'Cluster', {
    clusterName: 'main',
    version: eks.KubernetesVersion.of('1.34'),
    bootstrapClusterCreatorAdminPermissions: false,
    clusterLogging: [eks.ClusterLoggingTypes.AUDIT],
    logRetention: RetentionDays.ONE_MONTH,
    vpcCni: {},
  });
  const linux = new SelfManagedNodegroup(stack, 'Linux', {
    cluster,
    drain: { timeout: Duration.minutes(5) },
    labels: { tier: 'general' },
    kubeletConfig: { evictionHard: { 'memory.available': '5%' } },
    preBootstrapCommands: ['echo one', 'echo two'],
    volume: { size: Size.gibibytes(100) },
  });
  new SelfManagedNodegroup(stack, 'Batch', {
    cluster,
    role: linux.role,
    image: NodeImage.bottlerocket(),
    spot: true,
    minSize: 0,
    maxSize: 10,
    taints: [{ key: 'workload', value: 'batch', effect: eks.TaintEffect.NO_SCHEDULE }],
    autoscalerTags: true,
  });
  new SelfManagedNodegroup(stack, 'Windows', { cluster, image: NodeImage.windows(), minSize: 1 });

  const admin = new iam.Role(stack, 'Admin', { roleName: 'made-by-the-app', assumedBy: new iam.AccountRootPrincipal() });
  new lib.AccessEntryGrant(stack, 'Admins', { cluster, principal: AccessPrincipal.fromRole(admin), policies: [AccessPolicy.clusterAdmin()] });
  const dev = AccessPrincipal.fromArn(`${IAM}:role/dev`);
  cluster.grantAccess('Dev', { principal: dev, policies: [AccessPolicy.edit({ namespaces: ['dev-*'] })], username: 'dev:{{SessionName}}' });
  cluster.grantAccess('DevReads', { principal: dev, policies: [AccessPolicy.view({ namespaces: ['default'] })], tags: { owner: 'dev' } });
  cluster.grantAccess('Sso', { principal: AccessPrincipal.fromPermissionSet('Admin'), policies: [AccessPolicy.clusterAdmin()] });
  if (edition === 'first') {
    cluster.grantAccess('Auditor', { principal: AccessPrincipal.fromArn(`${IAM}:user/auditor`), policies: [AccessPolicy.view()] });
  }
  return cluster;
}

function addPlatform(lib: Lib, stack: Stack, cluster: Library.IAccessManagedCluster, edition: Edition): void {
  const configMap = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'web', name: edition }, data: { region: stack.region } };
  const site = new lib.KubernetesResources(stack, 'Site', {
    cluster,
    manifests: [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'web' } }, configMap, ...backend('web', 'site', 'hello')],
  });

  const operator = new lib.ComponentOperator(stack, 'Operator', { cluster, defaultServiceAccount: 'deployer', replicas: 1 });
  operator.addTenant('Books', { namespace: 'books' });
  const source = lib.ComponentSource.fromFolder(path.join(__dirname, 'chart'));
  operator.addComponent('Ledger', { namespace: 'books', name: 'ledger', source, values: { edition } });

  const edge = new lib.XdsGateway(stack, 'Edge', { cluster, crdsPath: gatewayApiCrds(), proxy: { concurrency: 1 } });
  const backends = [{ serviceName: 'site', port: 80 }];
  edge.addHttpRoute('Site', { namespace: 'web', rules: [{ backends }] }).node.addDependency(site);
  const service = { exposure: lib.GatewayExposure.VPC };
  edge.addGateway('Inner', { namespace: 'inner', waitForReady: false, proxy: { replicas: edition === 'first' ? 0 : 1 }, service });
}

/** A cluster that something else made, between aws-auth and access entries. */
function addLegacy(lib: Lib, stack: Stack, edition: Edition): void {
  const { AccessPolicy, AccessPrincipal } = lib;
  const cluster = lib.AccessManagedCluster.fromClusterAttributes(stack, 'Cluster', {
    clusterName: 'legacy',
    authenticationMode: lib.AuthenticationMode.API_AND_CONFIG_MAP,
    accessMechanism: lib.AccessMechanism.BOTH,
    adminRole: iam.Role.fromRoleName(stack, 'AdminRole', 'legacy-admin'),
    version: eks.KubernetesVersion.of('1.34'),
    clusterEndpoint: 'https://legacy.example.test',
    clusterCertificateAuthorityData: 'Y2E=',
    clusterSecurityGroupId: 'sg-0c1a5',
    serviceCidr: '172.20.0.0/16',
    vpc: ec2.Vpc.fromVpcAttributes(stack, 'Vpc', {
      vpcId: 'vpc-0a1',
      availabilityZones: [`${REGION}a`],
      privateSubnetIds: ['subnet-0a'],
      privateSubnetRouteTableIds: ['rtb-0a'],
    }),
  });
  new lib.SelfManagedNodegroup(stack, 'Nodes', { cluster });
  cluster.grantAccess('OnCall', { principal: AccessPrincipal.fromArn(`${IAM}:role/teams/on-call`), policies: [AccessPolicy.clusterAdmin()] });
  cluster.grantAccess('Partner', { principal: AccessPrincipal.fromAccount('012345678901') });
  if (edition === 'first') {
    cluster.grantAccess('Contractor', { principal: AccessPrincipal.fromArn(`${IAM}:role/contractor`), policies: [AccessPolicy.clusterAdmin()] });
    cluster.grantAccess('Borrowed', { principal: AccessPrincipal.fromArn(`${IAM}:role/borrowed`), kubernetesGroups: ['ours'], adopt: true });
  }
}

function addWrapped(lib: Lib, stack: Stack): void {
  const peer = new eks.Cluster(stack, 'Peer', {
    clusterName: 'wrapped',
    version: eks.KubernetesVersion.of('1.34'),
    defaultCapacityType: eks.DefaultCapacityType.NODEGROUP,
    defaultCapacity: 0,
  });
  const cluster = lib.AccessManagedCluster.fromCluster(stack, 'Cluster', peer);
  cluster.grantAccess('Dev', { principal: lib.AccessPrincipal.fromArn(`${IAM}:role/dev`), policies: [lib.AccessPolicy.view()] });
}
