/** The Lambda function of a `Checks` stack. It calls a cluster as each role, and fails if a check does not come true. */
import { setTimeout as sleep } from 'node:timers/promises';
import { EKSClient } from '@aws-sdk/client-eks';
import { STSClient } from '@aws-sdk/client-sts';
import { connectToCluster, findCluster } from '../../src/runtime/eks';
import { ApiError, KubeClient } from '../../src/runtime/kube';

/** A GET of the Kubernetes API, and what it must show. */
export interface Check {
  readonly roleArn: string;
  readonly path: string;
  /** @default 200 */
  readonly status?: number;
  /** For a list: how many of its items must have the condition `Ready`. */
  readonly ready?: number;
  /** For a Gateway: what its address must answer with. */
  readonly answer?: string;
}

export interface Plan {
  readonly clusterName: string;
  readonly mode: string;
  readonly checks: Check[];
  /** How long the checks may take to come true. With none, one refusal is a failure. */
  readonly patienceSeconds: number;
}

async function problemOf(client: KubeClient, { path, status = 200, ready, answer }: Check): Promise<string | undefined> {
  const reply = await client.request({ method: 'GET', path }).catch((error: Error) => error);
  if (reply instanceof Error) {
    return reply instanceof ApiError && reply.status === status ? undefined : reply.message;
  }
  if (status !== 200) {
    return `it was allowed, and should have got ${status}`;
  }
  if (ready !== undefined) {
    const isReady = (item: any): boolean => item.status?.conditions?.some((each: any) => each.type === 'Ready' && each.status === 'True');
    const count = reply.items.filter(isReady).length;
    return count >= ready ? undefined : `${count} are ready, and ${ready} should be`;
  }
  if (answer !== undefined) {
    const url = `http://${reply.status?.addresses?.[0]?.value ?? 'no-address.invalid'}/`;
    const text = await fetch(url, { signal: AbortSignal.timeout(10_000) }).then((response) => response.text(), String);
    return text.includes(answer) ? undefined : `${url} answered '${text.slice(0, 100)}'`;
  }
  return undefined;
}

export async function handler(): Promise<void> {
  const { clusterName, mode, checks, patienceSeconds }: Plan = JSON.parse(process.env.PLAN!);
  const cluster = await findCluster(new EKSClient(), clusterName);
  if (cluster?.mode !== mode) {
    throw new Error(`The mode of ${clusterName} is ${cluster?.mode}, and should be ${mode}.`);
  }
  const sts = new STSClient();
  const deadline = Date.now() + patienceSeconds * 1000;
  for (const check of checks) {
    const client = connectToCluster(sts, cluster, { role: { arn: check.roleArn, sessionName: 'probe' } });
    let problem: string | undefined;
    while ((problem = await problemOf(client, check)) && Date.now() < deadline) {
      await sleep(5_000);
    }
    client.close();
    if (problem) {
      throw new Error(`GET ${check.path} as ${check.roleArn}: ${problem}.`);
    }
  }
}
