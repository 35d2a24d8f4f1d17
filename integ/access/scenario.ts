import * as fs from 'node:fs';
import * as path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { App, Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { KubernetesVersion } from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import {
  AccessEntryGrant, AccessManagedCluster, AccessManagedClusterProps, AccessMechanism, AccessPrincipal, AuthenticationMode, GrantOptions,
  IAccessManagedCluster,
} from '../../src';
import { AWS_AUTH } from '../bed/aws/aws-auth';
import { EksCluster } from '../bed/aws/eks-cluster';
import { ACCOUNT, REGION } from '../bed/aws/service';
import { Bed } from '../bed/bed';
import { RunOptions, Step } from '../bed/cloudformation/run';
import { ControlPlaneOptions } from '../bed/control-plane';
import { eventually } from '../bed/eventually';

export const A = `arn:aws:iam::${ACCOUNT}`;
export const CLUSTER = 'prod';
/** Creates the cluster, and is the `adminRole` of the apps that need one. */
export const CREATOR = `${A}:role/deployer`;

export const ROWS = 'Custom::EksAccessAwsAuth';

/** A call that takes some right, as a path to GET. */
export const CALLS = {
  admin: '/api/v1/namespaces/kube-system/secrets?limit=1',
  developer: '/api/v1/namespaces/default/pods',
  node: '/api/v1/services',
  windowsNode: '/apis/discovery.k8s.io/v1/endpointslices',
};

export interface Settings {
  readonly authenticationMode: AuthenticationMode;
  readonly accessMechanism: AccessMechanism;
  readonly withAdminRole: boolean;
}

const { CONFIG_MAP, API_AND_CONFIG_MAP, API } = AuthenticationMode;

/** Where a migration starts, and then its four deployments. */
export const STAGES = {
  configMap: { authenticationMode: CONFIG_MAP, accessMechanism: AccessMechanism.AWS_AUTH, withAdminRole: true },
  dualRows: { authenticationMode: API_AND_CONFIG_MAP, accessMechanism: AccessMechanism.AWS_AUTH, withAdminRole: true },
  dualBoth: { authenticationMode: API_AND_CONFIG_MAP, accessMechanism: AccessMechanism.BOTH, withAdminRole: true },
  dualEntries: { authenticationMode: API_AND_CONFIG_MAP, accessMechanism: AccessMechanism.ACCESS_ENTRIES, withAdminRole: true },
  api: { authenticationMode: API, accessMechanism: AccessMechanism.ACCESS_ENTRIES, withAdminRole: false },
} satisfies Record<string, Settings>;

/** An account with a few people in it, and the means to write apps for it and to see who gets in. */
export class Scenario {
  /** Gives a test file one bed, and each of its tests a fresh account. */
  public static forEachTest(options?: ControlPlaneOptions): Scenario {
    const scenario = new Scenario();
    beforeAll(async () => {
      scenario.bed = await Bed.start(options);
      await scenario.letDevelopersListPods();
    });
    beforeEach(() => scenario.reset());
    afterAll(() => scenario.bed?.stop());
    return scenario;
  }

  public bed!: Bed;

  public async reset(): Promise<void> {
    await this.bed.reset();
    // The handler's pauses and its patience are shares of the time that it has.
    this.bed.lambda.maxSeconds = 40;
    // The statement that the error for a missing adminRole asks for.
    const Condition = { ArnLike: { 'aws:PrincipalArn': `${A}:role/eks-access/*` } };
    this.bed.iam.addRole({ name: 'deployer', trust: [{ Effect: 'Allow', Action: 'sts:AssumeRole', Principal: { AWS: `${A}:root` }, Condition }] });
  }

  /** Adds a role or a user, given as `role/path/name`, and returns its ARN. */
  public principal(resource: string, account: string = ACCOUNT): string {
    const [, kind, principalPath, name] = /^(role|user)(.*\/)(.+)$/.exec(resource)!;
    return this.bed.iam[kind === 'role' ? 'addRole' : 'addUser']({ name, path: principalPath, account }).arn;
  }

  /** A cluster that something else has made. */
  public existingCluster(mode: string): EksCluster {
    return this.bed.eks.addCluster({ name: CLUSTER, mode, creatorArn: CREATOR });
  }

  /** Returns the assembly's folder. */
  public synth(build: (stack: (name: string) => Stack) => void, context?: Record<string, unknown>): string {
    const outdir = fs.mkdtempSync(path.join(this.bed.folder, 'assembly-'));
    const zones = { [`availability-zones:account=${ACCOUNT}:region=${REGION}`]: [`${REGION}a`, `${REGION}b`] };
    const app = new App({ outdir, context: { 'aws:cdk:disable-stack-trace': true, ...zones, ...context } });
    build((name) => new Stack(app, name, { env: { account: ACCOUNT, region: REGION } }));
    return app.synth().directory;
  }

  public deploy(assembly: string, options: RunOptions & { stacks?: string[] } = {}): Promise<Step[]> {
    return this.bed.cloudFormation.deploy(assembly, { roleArn: CREATOR, ...options });
  }

  public destroy(stackName: string, options?: RunOptions): Promise<Step[]> {
    return this.bed.cloudFormation.destroy(stackName, options);
  }

  public async status(arn: string, call: string): Promise<number> {
    return (await this.bed.kubeAs(arn).request('GET', call)).status;
  }

  /** Who the API server takes a principal for, or `undefined` if it refuses it. Access policies show as groups that begin `bed:`. */
  public async whoIs(arn: string): Promise<{ username: string; groups: string[] } | undefined> {
    const { status, body } = await this.bed.kubeAs(arn).request('POST', '/apis/authentication.k8s.io/v1/selfsubjectreviews', {});
    if (status === 401) {
      return undefined;
    }
    const { username, groups } = body.status.userInfo;
    return { username, groups: groups.filter((group: string) => group !== 'system:authenticated').sort() };
  }

  public async awsAuthData(): Promise<Record<string, string>> {
    return (await this.bed.plane.admin.find(AWS_AUTH))?.data ?? {};
  }

  public async writeAwsAuth(data: Record<string, string>, metadata: object = {}): Promise<void> {
    await this.bed.plane.admin.post('/api/v1/namespaces/kube-system/configmaps', { metadata: { name: 'aws-auth', ...metadata }, data });
  }

  /** The ARNs that have a row. */
  public async rows(): Promise<string[]> {
    const { roles, users } = await this.bed.authenticator.awsAuth();
    return [...roles.keys(), ...users.keys()].sort();
  }

  /** The ARNs that have an entry. */
  public entries(): string[] {
    return [...this.bed.eks.cluster(CLUSTER).entries.keys()].sort();
  }

  /**
   * Runs deployments while each of `callers`, and every running nodegroup, calls the API server: after each step, before each AWS call of the
   * handler, and all along in between. Fails if one call is refused.
   */
  public async withNoRefusal<T>(callers: [arn: string, call: string][], work: (options: RunOptions) => Promise<T>): Promise<T> {
    const refusals: string[] = [];
    const callAll = async (when: string, more: [string, string][] = []): Promise<void> => {
      await Promise.all([...callers, ...more].map(async ([arn, call]) => {
        const status = await this.status(arn, call).catch((error: Error) => error.message);
        refusals.push(...status === 200 ? [] : [`${status} for ${arn} on ${call} ${when}`]);
      }));
    };
    const onStep = (step: Step): Promise<void> => {
      const nodes = [...this.bed.autoScaling.groups.values()].map((group): [string, string] => [group.roleArn!, CALLS.node]);
      // The API server remembers a token for 10 s, which would hide a handler that has lost its entry too early.
      const handlers = [...this.bed.lambda.functions.values()]
        .filter(({ name, environment }) => step.type === ROWS && name.startsWith(step.stack) && !environment?.ADMIN_ROLE_ARN)
        .map(({ roleArn }): [string, string] => [roleArn, CALLS.admin]);
      return callAll(`after ${label(step)}`, [...nodes, ...handlers]);
    };
    let running = true;
    const background = (async () => {
      while (running) {
        await callAll('during a step');
        await sleep(200);
      }
    })();
    this.bed.endpoint.beforeCall = ({ action }) => /:(Describe|List|Assume)/.test(action) ? undefined : callAll(`before ${action}`);
    const result = await work({ onStep }).finally(() => {
      running = false;
      this.bed.endpoint.beforeCall = undefined;
      return background;
    });
    expect(refusals).toEqual([]);
    return result;
  }

  private async letDevelopersListPods(): Promise<void> {
    const { admin } = this.bed.plane;
    const [apiGroup, metadata] = ['rbac.authorization.k8s.io', { name: 'developers', namespace: 'default' }];
    await admin.create({ apiVersion: `${apiGroup}/v1`, kind: 'Role', metadata, rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['list'] }] });
    await admin.create({
      apiVersion: `${apiGroup}/v1`,
      kind: 'RoleBinding',
      metadata,
      roleRef: { apiGroup, kind: 'Role', name: 'developers' },
      subjects: [{ apiGroup, kind: 'Group', name: 'developers' }],
    });
    const asDeveloper = { 'impersonate-user': 'someone', 'impersonate-group': 'developers' };
    await eventually(async () => (await admin.request('GET', CALLS.developer, undefined, asDeveloper)).status === 200);
  }
}

export function label({ stack, phase, logicalId, action }: Step): string {
  return `${stack} ${phase}: ${action} ${logicalId}`;
}

export function newCluster(stack: Stack, settings: Settings, more: Partial<AccessManagedClusterProps> = {}): AccessManagedCluster {
  return new AccessManagedCluster(stack, 'Cluster', { clusterName: CLUSTER, ...commonProps(stack, settings), ...more });
}

export function importCluster(stack: Stack, settings: Settings): IAccessManagedCluster {
  return AccessManagedCluster.fromClusterAttributes(stack, 'Cluster', {
    clusterName: CLUSTER,
    clusterEndpoint: 'https://prod.example.test',
    clusterCertificateAuthorityData: 'Y2E=',
    clusterSecurityGroupId: 'sg-0c1a5',
    serviceCidr: '172.20.0.0/16',
    ...commonProps(stack, settings),
  });
}

export function grant(stack: Stack, id: string, cluster: IAccessManagedCluster, arn: string, options: Partial<GrantOptions>): AccessEntryGrant {
  return new AccessEntryGrant(stack, id, { cluster, principal: AccessPrincipal.fromArn(arn), ...options });
}

/** Stands in for a definition that EKS or a chart would bring. */
export function anyShapeCrd(group: string, kind: string) {
  const plural = `${kind.toLowerCase()}${kind.endsWith('s') ? 'es' : 's'}`;
  const schema = { openAPIV3Schema: { 'type': 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope: 'Cluster', names: { kind, plural }, versions: [{ name: 'v1', served: true, storage: true, schema }] },
  };
}

export function importRole(stack: Stack, id: string, arn: string): iam.IRole {
  return iam.Role.fromRoleArn(stack, id, arn, { mutable: false });
}

// An existing VPC, so that a stack's steps are the library's own.
function commonProps(stack: Stack, { authenticationMode, accessMechanism, withAdminRole }: Settings) {
  const vpc = ec2.Vpc.fromVpcAttributes(stack, 'Vpc', {
    vpcId: 'vpc-0a1',
    availabilityZones: [`${REGION}a`, `${REGION}b`],
    privateSubnetIds: ['subnet-0a', 'subnet-0b'],
    privateSubnetRouteTableIds: ['rtb-0a', 'rtb-0b'],
  });
  const adminRole = withAdminRole ? importRole(stack, 'AdminRole', CREATOR) : undefined;
  return { version: KubernetesVersion.of('1.34'), vpc, authenticationMode, accessMechanism, adminRole };
}
