import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { Aws, Cloud } from './aws';
import { Authenticator } from './aws/authenticator';
import { AWS_AUTH } from './aws/aws-auth';
import { bearerToken } from './aws/bearer-token';
import { EksCluster } from './aws/eks-cluster';
import { Endpoint } from './aws/endpoint';
import { Iam, Session } from './aws/iam';
import { S3 } from './aws/s3';
import { Environment, HOME, Operation } from './aws/service';
import { Sts } from './aws/sts';
import { CloudFormation, stockExecutionRole } from './cloudformation';
import { CloudFormationApi } from './cloudformation/api';
import { ControlPlane, ControlPlaneOptions, kubeconfigText } from './control-plane';
import { IamSimulator } from './judges/iam-simulator';
import { KubeClient } from './kube-client';

const WEBHOOK_PATH = '/authenticate';
const BINDINGS = '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings';
const RBAC = 'rbac.authorization.k8s.io';

export interface BedOptions extends ControlPlaneOptions {
  /** Where the models of AWS listen. @default - a free port */
  readonly endpointPort?: number;
}

/** A real control plane that authenticates as EKS does, with the models of AWS around it. */
export class Bed implements Cloud {
  public static async start(options: BedOptions = {}): Promise<Bed> {
    const iam = new Iam();
    const endpoint = new Endpoint(iam);
    await endpoint.start(options.endpointPort);
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'eks-access-aws-'));
    const webhook = path.join(folder, 'webhook.kubeconfig');
    fs.writeFileSync(webhook, kubeconfigText({ server: endpoint.url + WEBHOOK_PATH }, {}));
    const apiServerFlags = [
      `--authentication-token-webhook-config-file=${webhook}`,
      '--authentication-token-webhook-version=v1',
      '--authentication-token-webhook-cache-ttl=0s',
      ...options.apiServerFlags ?? [],
    ];
    try {
      const bed = new Bed(await ControlPlane.start({ ...options, apiServerFlags }), iam, endpoint, folder);
      await bed.reset();
      return bed;
    } catch (error) {
      endpoint.stop();
      fs.rmSync(folder, { recursive: true, force: true });
      throw error;
    }
  }

  public readonly authenticator: Authenticator;
  public readonly s3: S3;
  public readonly cloudFormation = new CloudFormation(this);
  /** The models of the default environment. `in()` has the others. */
  public readonly eks: Aws['eks'];
  public readonly ec2: Aws['ec2'];
  public readonly logs: Aws['logs'];
  public readonly lambda: Aws['lambda'];
  public readonly autoScaling: Aws['autoScaling'];
  public readonly parameters: Aws['parameters'];
  /** Those in use, by `ACCOUNT/REGION`. */
  public readonly environments = new Map<string, Aws>();
  /** Whether a new environment starts as `cdk bootstrap` leaves it. */
  public bootstrapped = true;
  private readonly simulator = new IamSimulator();

  /** `folder` is for a test's own files, such as assemblies. It goes with `stop()`. */
  private constructor(
    public readonly plane: ControlPlane,
    public readonly iam: Iam,
    public readonly endpoint: Endpoint,
    public readonly folder: string,
  ) {
    this.s3 = new S3(folder);
    const home = this.in(HOME);
    this.eks = home.eks;
    this.ec2 = home.ec2;
    this.logs = home.logs;
    this.lambda = home.lambda;
    this.autoScaling = home.autoScaling;
    this.parameters = home.parameters;
    this.authenticator = new Authenticator(iam, endpoint, plane.admin, () => [...this.environments.values()].map(({ eks }) => eks));
    endpoint.services.set('iam', iam).set('sts', new Sts(iam)).set('s3', this.s3);
    endpoint.regional = (environment, name) => this.in(environment).services.get(name);
    endpoint.review = (caller, operation, allowed) => this.askSimulator(caller, operation, allowed);
    endpoint.unsigned.set(WEBHOOK_PATH, (request) => this.authenticator.review(request));
  }

  public in({ account = HOME.account, region = HOME.region }: Partial<Environment>): Aws {
    const key = `${account}/${region}`;
    if (!this.environments.has(key)) {
      const aws = new Aws(this, { account, region });
      aws.services.set('cloudformation', new CloudFormationApi(aws, this.cloudFormation));
      this.environments.set(key, aws);
      this.bootstrap(aws);
    }
    return this.environments.get(key)!;
  }

  /** The variables with which a CLI or an SDK calls the models as this role or user. */
  public environment(principalArn: string, region?: string): Record<string, string> {
    return this.endpoint.environment(this.iam.signIn(principalArn), region);
  }

  /**
   * A bearer token for this role or user. The default session name is an instance's, so that it also suits a node's role.
   * The default cluster is the newest one of the default environment.
   */
  public token(principalArn: string, sessionName: string = 'i-0123456789abcdef0', cluster?: string | EksCluster): string {
    const session = this.iam.signIn(principalArn, sessionName);
    if (typeof cluster !== 'object') {
      return bearerToken(session, cluster ?? [...this.eks.clusters.keys()].at(-1) ?? '');
    }
    const token = bearerToken(session, cluster.name);
    this.authenticator.destinations.set(token, cluster);
    return token;
  }

  /** Calls the API server as this role or user. Each call has a new token, because the API server remembers one for 10 s. */
  public kubeAs(principalArn: string, sessionName?: string, cluster?: string | EksCluster): KubeClient {
    return this.plane.admin.withToken(() => this.token(principalArn, sessionName, cluster));
  }

  /** Has the real authenticator read aws-auth, and returns a check that it still can once a function has run. */
  public async beforeInvocation(): Promise<() => Promise<void>> {
    // A test may have stopped the API server.
    const errorNow = (): Promise<string | undefined> => this.authenticator.parseError().catch(() => undefined);
    const before = await errorNow();
    return async () => {
      const after = await errorNow();
      if (before === undefined && after !== undefined) {
        this.endpoint.addFault(new Error(`A function wrote an aws-auth that aws-iam-authenticator cannot read: ${after}`));
      }
    };
  }

  /** Back to a freshly bootstrapped account, with no aws-auth and none but the stock ClusterRoleBindings. Other objects stay. */
  public async reset(): Promise<void> {
    for (const [key, aws] of this.environments) {
      await aws.reset();
      if (aws !== this.in(HOME)) {
        this.environments.delete(key);
      }
    }
    this.cloudFormation.events.length = 0;
    this.authenticator.destinations.clear();
    this.endpoint.calls.length = 0;
    this.endpoint.beforeCall = undefined;
    this.authenticator.refusals.length = 0;
    this.iam.reset();
    this.s3.buckets.clear();
    this.bootstrap(this.in(HOME));

    const { admin } = this.plane;
    await admin.delete(AWS_AUTH);
    const added = (await admin.list(BINDINGS)).filter(({ metadata }) => !/^(system:|bed:|cluster-admin$)/.test(metadata.name));
    await Promise.all(added.map(({ metadata }) => admin.delete(`${BINDINGS}/${metadata.name}`)));
    await admin.apply({
      apiVersion: `${RBAC}/v1`,
      kind: 'ClusterRoleBinding',
      metadata: { name: 'bed:kube-proxy-windows' },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'system:node-proxier' },
      subjects: [{ apiGroup: RBAC, kind: 'Group', name: 'eks:kube-proxy-windows' }],
    });
    this.endpoint.throwFaults();
  }

  /** Throws if a model has met something that it does not know. */
  public async stop(): Promise<void> {
    await Promise.all([...this.environments.values()].map(({ lambda }) => lambda.reset()).concat(this.plane.stop()));
    this.authenticator.stop();
    this.simulator.stop();
    this.endpoint.stop();
    fs.rmSync(this.folder, { recursive: true, force: true });
    this.endpoint.throwFaults();
  }

  private bootstrap(aws: Aws): void {
    if (this.bootstrapped) {
      const trust = [{ Effect: 'Allow' as const, Action: 'sts:AssumeRole', Principal: { Service: 'cloudformation.amazonaws.com' } }];
      this.iam.addRole({ name: stockExecutionRole(aws), account: aws.account, allow: ['*'], trust });
      aws.parameters.set('/cdk-bootstrap/hnb659fds/version', '30');
    }
  }

  /** Each call of a function is judged twice: by the model of IAM, and by a simulator that we did not write. */
  private async askSimulator(caller: Session, { action, resource, conditionKeys }: Operation, allowed: boolean): Promise<void> {
    const functions = [...this.environments.values()].flatMap(({ lambda }) => [...lambda.functions.values()]);
    if (functions.some(({ roleArn }) => roleArn === caller.principal.arn)) {
      if (await this.simulator.allows(caller, action, resource!, conditionKeys) !== allowed) {
        throw new Error(`The model ${allowed ? 'allows' : 'refuses'} ${action} on ${resource} by ${caller.arn}, and the IAM simulator does not.`);
      }
    }
  }
}
