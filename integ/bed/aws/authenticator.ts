import { PolicyBindings } from './access-policies';
import { AWS_AUTH, AwsAuth, Mapping, readAwsAuth } from './aws-auth';
import { verifyBearerToken } from './bearer-token';
import { Eks } from './eks';
import { EksCluster } from './eks-cluster';
import { Iam, Session } from './iam';
import { AwsError, HttpRequest, HttpResponse } from './service';

/** EKS's token webhook. It reads the entries and aws-auth afresh for each token. */
export class Authenticator {
  /** Why each refused token was refused. */
  public readonly refusals: string[] = [];
  private readonly bindings: PolicyBindings;
  private parsed?: { version: string; awsAuth: AwsAuth };

  public constructor(private readonly iam: Iam, private readonly eks: Eks) {
    this.bindings = new PolicyBindings(eks.plane.admin);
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
    const map = await this.eks.plane.admin.find(AWS_AUTH);
    const version = map?.metadata.resourceVersion ?? '';
    if (!this.parsed || this.parsed.version !== version) {
      this.parsed = { version, awsAuth: readAwsAuth(map?.data) };
    }
    return this.parsed.awsAuth;
  }

  private async authenticate(token: string): Promise<Mapping | undefined> {
    let reason = 'There is no cluster.';
    for (const cluster of this.eks.clusters.values()) {
      try {
        const session = verifyBearerToken(this.iam, token, cluster.name);
        const { username, groups } = await this.map(cluster, session);
        return { username: render(username, session), groups: groups.map((group) => render(group, session)) };
      } catch (error) {
        if (!(error instanceof AwsError)) {
          throw error;
        }
        reason = error.message;
      }
    }
    this.refusals.push(reason);
    return undefined;
  }

  private async map(cluster: EksCluster, { principal }: Session): Promise<Mapping> {
    const inForce = (since: Date): boolean => since.getTime() + this.eks.propagationMs <= Date.now();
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
