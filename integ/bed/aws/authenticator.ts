import { PolicyBindings } from './access-policies';
import { AWS_AUTH, AwsAuth, Mapping, readAwsAuth } from './aws-auth';
import { verifyBearerToken } from './bearer-token';
import { Eks } from './eks';
import { EksCluster } from './eks-cluster';
import { Endpoint } from './endpoint';
import { Iam, Session } from './iam';
import { AwsError, HttpRequest, HttpResponse, jsonResult } from './service';
import { IamAuthenticator } from '../judges/iam-authenticator';
import { KubeClient } from '../kube-client';

const STS_PATH = '/presigned-sts';

/** EKS's token webhook. The real aws-iam-authenticator verifies each token and parses aws-auth, and the entries are modelled. */
export class Authenticator {
  /** Why each refused token was refused. */
  public readonly refusals: string[] = [];
  /** The cluster that a token is sent to, where its name alone does not say. All clusters share one API server. */
  public readonly destinations = new Map<string, EksCluster>();
  public readonly bindings: PolicyBindings;
  private readonly real: IamAuthenticator;
  private parsed?: { version: string; awsAuth: AwsAuth; error?: string };

  public constructor(private readonly iam: Iam, endpoint: Endpoint, private readonly admin: KubeClient, private readonly regions: () => Eks[]) {
    this.bindings = new PolicyBindings(admin);
    this.real = new IamAuthenticator(() => endpoint.url + STS_PATH);
    endpoint.unsigned.set(STS_PATH, (request) => this.callerIdentity(request));
  }

  /** Answers the API server's TokenReview. */
  public async review(request: HttpRequest): Promise<HttpResponse> {
    const { apiVersion, kind, spec } = JSON.parse(request.body.toString());
    const user = await this.authenticate(spec.token);
    const status = { authenticated: user !== undefined, user };
    return { headers: { 'content-type': 'application/json' }, body: JSON.stringify({ apiVersion, kind, status }) };
  }

  /** What the live aws-auth means. */
  public async awsAuth(): Promise<AwsAuth> {
    return (await this.readLive()).awsAuth;
  }

  /** What the real parser finds wrong with the live aws-auth. */
  public async parseError(): Promise<string | undefined> {
    return (await this.readLive()).error;
  }

  public stop(): void {
    this.real.stop();
  }

  private async readLive(): Promise<{ awsAuth: AwsAuth; error?: string }> {
    const map = await this.admin.find(AWS_AUTH);
    const version = map?.metadata.resourceVersion ?? '';
    const parsed = this.parsed && this.parsed.version === version ? this.parsed : { version, ...await this.real.parse(map?.data) };
    this.parsed = parsed;
    return parsed;
  }

  /** STS's side of a presigned GetCallerIdentity. */
  private callerIdentity({ headers }: HttpRequest): HttpResponse {
    const token = `k8s-aws-v1.${Buffer.from(String(headers['presigned-url'])).toString('base64url')}`;
    const { arn, name, principal } = verifyBearerToken(this.iam, token, String(headers['x-k8s-aws-id']));
    const result = { Arn: arn, Account: principal.account, UserId: name === undefined ? principal.id : `${principal.id}:${name}` };
    return jsonResult({ GetCallerIdentityResponse: { GetCallerIdentityResult: result } });
  }

  private async authenticate(token: string): Promise<Mapping | undefined> {
    const destination = this.destinations.get(token);
    let reason = 'There is no cluster.';
    for (const eks of this.regions()) {
      for (const cluster of [...eks.clusters.values()].filter((each) => each === (destination ?? each))) {
        try {
          const session = this.iam.session(await this.real.verify(token, cluster.name, eks.environment.region))!;
          const { username, groups } = await this.map(eks, cluster, session);
          return { username: render(username, session), groups: groups.map((group) => render(group, session)) };
        } catch (error) {
          if (!(error instanceof AwsError)) {
            throw error;
          }
          reason = error.message;
        }
      }
    }
    this.refusals.push(reason);
    return undefined;
  }

  private async map(eks: Eks, cluster: EksCluster, { principal }: Session): Promise<Mapping> {
    const inForce = (since: Date): boolean => since.getTime() + eks.propagationMs <= Date.now();
    // Read first: the entries and aws-auth must be judged as of one moment.
    const awsAuth = cluster.mode === 'API' ? readAwsAuth() : await this.awsAuth();

    // An entry hides the principal's row. Nothing is merged.
    const entry = cluster.entries.get(principal.arn.toLowerCase());
    if (entry?.principal === principal && inForce(entry.createdAt)) {
      const { username, groups } = entry;
      const policies = [...entry.policies].filter(([, { associatedAt }]) => inForce(associatedAt));
      const granted = await Promise.all(policies.map(([arn, { scope }]) => this.bindings.groupsFor(arn, scope)));
      return { username, groups: [...groups, ...granted.flat()] };
    }

    // A session's ARN has lost the role's path, and rows are compared as they are written.
    const arn = principal.kind === 'role' ? `arn:aws:iam::${principal.account}:role/${principal.name}` : principal.arn;
    const row = awsAuth.roles.get(arn.toLowerCase()) ?? awsAuth.users.get(arn.toLowerCase());
    if (row) {
      return row;
    }
    if (cluster.mode === 'CONFIG_MAP' && principal.arn === cluster.options.creatorArn) {
      return { username: 'kubernetes-admin', groups: ['system:masters'] };
    }
    if (awsAuth.accounts.has(principal.account)) {
      return { username: arn, groups: [] };
    }
    throw new AwsError('Unmapped', `${principal.arn} is not mapped.`, 401);
  }
}

/** The name of an instance, and so of its Node. */
export function privateDnsName(instanceId: string): string {
  return `${instanceId}.ec2.internal`;
}

function render(template: string, { principal, name = '', accessKeyId }: Session): string {
  if (template.includes('{{EC2PrivateDNSName}}') && !/^i-(\w{8}|\w{17})$/.test(name)) {
    throw new AwsError('Unmapped', `The session of ${principal.arn} is not an instance's.`, 401);
  }
  const values: Record<string, string> = {
    AccountID: principal.account,
    SessionName: name.replaceAll('@', '-'),
    SessionNameRaw: name,
    AccessKeyID: accessKeyId,
    EC2PrivateDNSName: privateDnsName(name),
  };
  return template.replace(/\{\{(\w+)\}\}/g, (whole, key) => values[key] ?? whole);
}
