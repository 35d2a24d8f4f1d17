import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { Aws } from './aws';
import { Authenticator } from './aws/authenticator';
import { AutoScaling } from './aws/auto-scaling';
import { AWS_AUTH } from './aws/aws-auth';
import { bearerToken } from './aws/bearer-token';
import { Eks } from './aws/eks';
import { EksApi } from './aws/eks-api';
import { Endpoint } from './aws/endpoint';
import { Iam } from './aws/iam';
import { Lambda } from './aws/lambda';
import { S3 } from './aws/s3';
import { Sts } from './aws/sts';
import { CloudFormation, STOCK_EXECUTION_ROLE } from './cloudformation';
import { CloudFormationApi } from './cloudformation/api';
import { ControlPlane, ControlPlaneOptions, kubeconfigText } from './control-plane';
import { KubeClient } from './kube-client';

const WEBHOOK_PATH = '/authenticate';
const BINDINGS = '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings';
const RBAC = 'rbac.authorization.k8s.io';

/** A real control plane that authenticates as EKS does, with the models of AWS around it. */
export class Bed implements Aws {
  public static async start(options: ControlPlaneOptions = {}): Promise<Bed> {
    const iam = new Iam();
    const endpoint = new Endpoint(iam);
    await endpoint.start();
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

  public readonly eks: Eks;
  public readonly authenticator: Authenticator;
  public readonly lambda: Lambda;
  public readonly s3 = new S3();
  public readonly autoScaling = new AutoScaling();
  public readonly parameters = new Map<string, string>();
  public readonly cloudFormation = new CloudFormation(this);

  /** `folder` is for a test's own files, such as assemblies. It goes with `stop()`. */
  private constructor(
    public readonly plane: ControlPlane,
    public readonly iam: Iam,
    public readonly endpoint: Endpoint,
    public readonly folder: string,
  ) {
    this.eks = new Eks(iam, plane);
    this.authenticator = new Authenticator(iam, this.eks);
    this.lambda = new Lambda(iam, endpoint, folder);
    endpoint.services.set('iam', iam).set('sts', new Sts(iam)).set('eks', new EksApi(this.eks, iam)).set('s3', this.s3);
    endpoint.services.set('autoscaling', this.autoScaling).set('cloudformation', new CloudFormationApi(this.cloudFormation.stacks));
    endpoint.unsigned.set(WEBHOOK_PATH, (request) => this.authenticator.review(request));
  }

  /** The variables with which a CLI or an SDK calls the models as this role or user. */
  public environment(principalArn: string): Record<string, string> {
    return this.endpoint.environment(this.iam.signIn(principalArn));
  }

  /** A bearer token for this role or user. The default session name is an instance's, so that it also suits a node's role. */
  public token(principalArn: string, sessionName: string = 'i-0123456789abcdef0', clusterName?: string): string {
    return bearerToken(this.iam.signIn(principalArn, sessionName), clusterName ?? [...this.eks.clusters.keys()].at(-1) ?? '');
  }

  /** Calls the API server as this role or user. Each call has a new token, because the API server remembers one for 10 s. */
  public kubeAs(principalArn: string, sessionName?: string, clusterName?: string): KubeClient {
    return this.plane.admin.withToken(() => this.token(principalArn, sessionName, clusterName));
  }

  /** Back to a freshly bootstrapped account, with no aws-auth and none but the stock ClusterRoleBindings. Other objects stay. */
  public async reset(): Promise<void> {
    await this.lambda.reset();
    [this.cloudFormation.stacks, this.eks.clusters, this.autoScaling.groups, this.parameters].forEach((each) => each.clear());
    this.eks.propagationMs = 0;
    this.endpoint.calls.length = 0;
    this.endpoint.beforeCall = undefined;
    this.authenticator.refusals.length = 0;
    this.iam.reset();
    this.iam.addRole({
      name: STOCK_EXECUTION_ROLE,
      allow: ['*'],
      trust: [{ Effect: 'Allow', Action: 'sts:AssumeRole', Principal: { Service: 'cloudformation.amazonaws.com' } }],
    });
    this.parameters.set('/cdk-bootstrap/hnb659fds/version', '30');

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
    await Promise.all([this.lambda.reset(), this.plane.stop()]);
    this.endpoint.stop();
    fs.rmSync(this.folder, { recursive: true, force: true });
    this.endpoint.throwFaults();
  }
}
