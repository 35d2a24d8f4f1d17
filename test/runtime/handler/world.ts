import { CLUSTER, Invoker } from './invoker';
import { AutoScaling } from '../../../integ/bed/aws/auto-scaling';
import { verifyBearerToken } from '../../../integ/bed/aws/bearer-token';
import { Eks } from '../../../integ/bed/aws/eks';
import { EksApi } from '../../../integ/bed/aws/eks-api';
import { EksCluster } from '../../../integ/bed/aws/eks-cluster';
import { Endpoint } from '../../../integ/bed/aws/endpoint';
import { Iam, Session } from '../../../integ/bed/aws/iam';
import { HttpRequest, HttpResponse } from '../../../integ/bed/aws/service';
import { Sts } from '../../../integ/bed/aws/sts';
import { handler } from '../../../src/runtime/handler/main';

// Pauses between attempts would be most of these suites' time.
jest.mock('../../../src/runtime/kube/timing', () => {
  const timing = jest.requireActual('../../../src/runtime/kube/timing');
  return { ...timing, sleep: (ms: number, signal?: AbortSignal) => timing.sleep(Math.min(ms, 10), signal) };
});

export const A = 'arn:aws:iam::111122223333';
export const AWS_AUTH = '/api/v1/namespaces/kube-system/configmaps/aws-auth';
export const BINDING = '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/eks-access%3Acluster-admins';

const DISCOVERY = {
  '/api/v1': { resources: [{ name: 'configmaps', kind: 'ConfigMap', namespaced: true, verbs: [] }] },
  '/apis/rbac.authorization.k8s.io/v1': { resources: [{ name: 'clusterrolebindings', kind: 'ClusterRoleBinding', namespaced: false, verbs: [] }] },
};

/** The test bed's models of AWS, with an API server that holds only the handler's two objects and whose races a test can script. */
export class World {
  public readonly iam = new Iam();
  public readonly endpoint = new Endpoint(this.iam);
  public readonly autoScaling = new AutoScaling();
  public readonly objects = new Map<string, any>();
  /** The API server's writes, as `PUT aws-auth 409`. */
  public readonly writes: string[] = [];
  public readonly callers: Session[] = [];
  /** Runs before each request to the API server. A status that it returns is the answer. */
  public before?: (method: string, path: string) => number | void | Promise<number | void>;
  /** Runs after each write. A status that it returns replaces the answer. */
  public after?: () => number | void;
  public eks!: Eks;
  public cluster!: EksCluster;
  public readonly log: string[] = [];
  public readonly invoker = new Invoker(this.endpoint, (event, deadline) =>
    handler(event as never, { logGroupName: '/handler', getRemainingTimeInMillis: () => deadline - Date.now() }));

  private readonly environment = { ...process.env };
  private readonly stdout = jest.spyOn(process.stdout, 'write').mockImplementation((line) => this.log.push(String(line)) > 0);
  private version = 0;

  public async start(mode: string, allow: string[], variables: Record<string, string> = {}): Promise<this> {
    await this.endpoint.start();
    const role = this.iam.addRole({ name: 'handler', allow });
    const admin = this.iam.addRole({ name: 'admin', allow: ['*'], trust: [{ Effect: 'Allow', Action: 'sts:AssumeRole', Principal: { AWS: role.arn } }] });
    this.eks = new Eks(this.iam, { server: this.endpoint.url, ca: 'unused' } as never);
    this.cluster = this.eks.addCluster({ name: CLUSTER, mode, creatorArn: admin.arn });
    this.endpoint.services.set('iam', this.iam).set('sts', new Sts(this.iam)).set('eks', new EksApi(this.eks, this.iam)).set('autoscaling', this.autoScaling);
    for (const path of [...Object.keys(DISCOVERY), ...[AWS_AUTH, BINDING].flatMap((each) => [each, each.replace(/\/[^/]+$/, '')])]) {
      this.endpoint.unsigned.set(path, (request) => this.serve(request));
    }
    // The SDK's own retries would only add their delays to the handler's.
    Object.assign(process.env, this.endpoint.environment(this.iam.signIn(role.arn)), { CLUSTER_NAME: CLUSTER, AWS_MAX_ATTEMPTS: '1' }, variables);
    return this;
  }

  public get data(): Record<string, string> | undefined {
    return this.objects.get(AWS_AUTH)?.data;
  }

  public store(path: string, object: any): void {
    this.objects.set(path, { ...object, metadata: { ...object.metadata, resourceVersion: String(++this.version) } });
  }

  public storeAwsAuth(data: Record<string, string>, metadata: object = {}): void {
    const before = this.objects.get(AWS_AUTH)?.metadata;
    this.store(AWS_AUTH, { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'kube-system', name: 'aws-auth', ...before, ...metadata }, data });
  }

  public stop(): void {
    this.stdout.mockRestore();
    Object.keys(process.env).filter((name) => !(name in this.environment)).forEach((name) => delete process.env[name]);
    Object.assign(process.env, this.environment);
    this.endpoint.stop();
    this.endpoint.throwFaults();
  }

  private async serve({ method, url, headers, body }: HttpRequest): Promise<HttpResponse> {
    this.callers.push(verifyBearerToken(this.iam, String(headers.authorization).replace('Bearer ', ''), CLUSTER));
    const object = body.length > 0 ? JSON.parse(body.toString()) : undefined;
    const path = method === 'POST' ? `${url.pathname}/${encodeURIComponent(object.metadata.name)}` : url.pathname;
    let status = await this.before?.(method, path);
    const live = this.objects.get(path) ?? DISCOVERY[path as keyof typeof DISCOVERY];
    status ??= !live && method !== 'POST' ? 404 : 200;
    if (object) {
      if (status === 200 && live && object.metadata.resourceVersion !== live.metadata.resourceVersion) {
        status = 409;
      } else if (status === 200) {
        this.store(path, object);
        status = this.after?.() ?? status;
      }
      this.writes.push(`${method} ${object.metadata.name} ${status}`);
    }
    return { status, body: JSON.stringify(status === 200 ? object ?? live : { message: `status ${status}`, details: { name: 'it' } }) };
  }
}
