import { setMaxListeners } from 'node:events';
import { proxiedAgent } from './proxy';
import { AwsClients, ClusterGone, Context, Environment, Log } from './resource';
import { AWS_AUTH } from '../../contract/aws-auth';
import { LiveCluster, connectToCluster, findCluster } from '../eks';
import { ApiError, ConnectionError, KubeClient, backoffDelay, isForbidden, isTransient, isUnauthorized, sleep } from '../kube';

const SESSION_NAME = 'eks-access-handler';

/** Kept back from the work, to answer in. */
const ANSWER_MS = 20_000;

type FailureKind = 'denied' | 'unreachable' | 'busy';

/** One invocation's time, retries and connections. */
export class Invocation implements Context {
  public readonly aws: AwsClients;
  public readonly adminRoleArn?: string;
  public readonly log: Log;
  public readonly signal: AbortSignal;
  public readonly deadline: number;
  public readonly propagationMs: number;

  private readonly controller = new AbortController();
  private readonly answerMs: number;
  private readonly clients: KubeClient[] = [];

  /**
   * @param budgetMs the time until the answer must have arrived
   * @param workMs a tighter limit for the work
   */
  public constructor(environment: Environment, private readonly clusterName: string, budgetMs: number, workMs?: number) {
    this.aws = environment.aws;
    this.adminRoleArn = environment.adminRoleArn;
    this.log = environment.log;
    this.signal = this.controller.signal;
    this.answerMs = Math.min(ANSWER_MS, budgetMs / 5);
    this.deadline = Date.now() + Math.min(budgetMs - this.answerMs, workMs || Infinity);
    this.propagationMs = budgetMs / 10;
    setMaxListeners(0, this.signal);
  }

  /** Settles in time even if the work never does. */
  public async run<T>(work: () => Promise<T>): Promise<T> {
    const left = this.deadline - Date.now();
    const late = new Error(`The work on the cluster '${this.clusterName}' did not finish in ${Math.round(left / 1000)} s. Try again`);
    const timers = [setTimeout(() => this.controller.abort(late), left)];
    try {
      return await Promise.race([
        work(),
        new Promise<never>((_, reject) => timers.push(setTimeout(() => reject(late), left + this.answerMs / 4))),
      ]);
    } catch (error) {
      throw (error as Error).name === 'AbortError' ? late : error;
    } finally {
      timers.forEach(clearTimeout);
      this.controller.abort(late);
      this.clients.forEach((client) => client.close());
    }
  }

  public async cluster(): Promise<LiveCluster> {
    for (let attempt = 0; ; attempt++) {
      const cluster = await this.retry(() => findCluster(this.aws.eks, this.clusterName, this.signal));
      if (!cluster) {
        const region = await this.aws.eks.config.region();
        throw new ClusterGone(`There is no cluster '${this.clusterName}' in ${region}. Check its name, and the stack's account and region`);
      }
      if (cluster.status === 'DELETING') {
        throw new ClusterGone(`The cluster '${this.clusterName}' is being deleted`);
      }
      if (cluster.status !== 'CREATING') {
        return cluster;
      }
      await sleep(backoffDelay(attempt, 500, 10_000), this.signal);
      if (this.signal.aborted) {
        throw new Error(`The cluster '${this.clusterName}' is still being created. Try again when it is ACTIVE`);
      }
    }
  }

  public async connect(cluster: LiveCluster): Promise<KubeClient> {
    // Whatever made the role an admin may have been a row, and API mode ignores rows.
    const roleArn = cluster.mode === 'API' ? undefined : this.adminRoleArn;
    const role = roleArn ? { arn: roleArn, sessionName: SESSION_NAME } : undefined;
    // A restricted endpoint is reached inside the VPC.
    const mayUseProxy = !cluster.restricted && cluster.api?.server.startsWith('https:');
    const client = connectToCluster(this.aws.sts, cluster, { role, signal: this.signal, createAgent: mayUseProxy ? proxiedAgent : undefined });
    this.clients.push(client);
    try {
      await this.retry(() => client.get(AWS_AUTH, { metadataOnly: true, signal: this.signal }));
    } catch (cause) {
      const advice = adviceOn(cause, cluster, roleArn);
      throw advice ? new Error(`${advice}. The error was: ${(cause as Error).message}`, { cause }) : cause;
    }
    return client;
  }

  public async retry<T>(action: () => Promise<T>): Promise<T> {
    const limits = { denied: this.propagationMs, unreachable: 3 * this.propagationMs, busy: Infinity };
    const since: Partial<Record<FailureKind, number>> = {};
    let previous: unknown;
    for (let attempt = 0; ; attempt++) {
      try {
        return await action();
      } catch (error) {
        if (this.signal.aborted) {
          throw previous ?? error;
        }
        const kind = failureKind(error);
        if (!kind || Date.now() - (since[kind] ??= Date.now()) >= limits[kind]) {
          throw error;
        }
        previous = error;
        this.log('Trying again', { kind, error: (error as Error).message });
        await sleep(backoffDelay(attempt, 200, Math.min(5000, this.propagationMs / 4)), this.signal);
        if (this.signal.aborted) {
          throw error;
        }
      }
    }
  }
}

export function isAccessDenied(error: unknown): boolean {
  return /^AccessDenied/.test((error as Error).name);
}

function failureKind(error: unknown): FailureKind | undefined {
  const { name, code, $metadata } = error as Error & { code?: string; $metadata?: { httpStatusCode?: number } };
  const status = $metadata?.httpStatusCode ?? 0;
  // EKS says this of a role that IAM made a moment ago.
  const isUnknownPrincipal = name === 'InvalidParameterException' && /invalid principal/.test((error as Error).message);
  if (isUnauthorized(error) || isForbidden(error) || isAccessDenied(error) || isUnknownPrincipal) {
    return 'denied';
  }
  if (error instanceof ConnectionError || name === 'TimeoutError' || /^E(CONN|HOST|NET|NOTFOUND|AI_AGAIN|PIPE|TIMEDOUT)/.test(code ?? '')) {
    return 'unreachable';
  }
  return isTransient(error) || /^(Throttl|TooManyRequests|ResourceContention)/.test(name) || status === 429 || status >= 500 ? 'busy' : undefined;
}

function adviceOn(error: unknown, { name, mode, restricted }: LiveCluster, roleArn: string | undefined): string | undefined {
  if (isAccessDenied(error)) {
    return `The handler cannot assume the adminRole ${roleArn}. Let that role's trust policy admit the handler's role`;
  }
  if (error instanceof ConnectionError) {
    return `The handler cannot reach the cluster '${name}'. ${restricted
      ? 'Its endpoint is private or restricted: run the handler in its VPC, in subnets with egress, and let its security group admit port 443'
      : 'If the handler is in a VPC, give its subnets a route out'}`;
  }
  if (!(error instanceof ApiError) || failureKind(error) !== 'denied') {
    return undefined;
  }
  const refusal = `The cluster '${name}', whose authentication mode is ${mode}, ${isUnauthorized(error) ? 'does not know' : 'gives too few rights to'}`;
  if (roleArn) {
    return `${refusal} the adminRole ${roleArn}. Give a role that is already a cluster admin, such as the cluster's creator`;
  }
  return `${refusal} the handler's role. ${mode === 'CONFIG_MAP'
    ? 'That mode has no access entries: declare it, and give an adminRole'
    : `Check that the handler's access entry exists and has AmazonEKSClusterAdminPolicy, and that the app declares the mode ${mode}`}`;
}
