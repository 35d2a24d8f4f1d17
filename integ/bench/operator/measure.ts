import * as fs from 'node:fs';
import { IncomingMessage } from 'node:http';
import * as https from 'node:https';
import { createInterface } from 'node:readline';
import { Cluster } from '../../operator/cluster';

export const GIVE_UP_MS = 150_000;

/** A process and its children. */
export function family(pid: number): number[] {
  return [pid, ...fs.readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean).map(Number)];
}

/** The sum of the peaks of a process and of its living children. */
export function peakMiB(pid: number): number {
  const peak = (each: number): number => Number(/VmHWM:\s+(\d+)/.exec(fs.readFileSync(`/proc/${each}/status`, 'utf8'))?.[1] ?? 0) / 1024;
  return family(pid).reduce((sum, each) => sum + peak(each), 0);
}

/** The milliseconds from the start of `create` until a watch has seen `count` new objects of a collection ready. */
export async function untilReady({ plane, admin }: Cluster, collection: string, count: number, create: () => Promise<unknown>): Promise<number> {
  const { metadata } = await admin.get(`${collection}?limit=1`);
  const { cert, key } = plane.adminKeyPair;
  const options = { ca: plane.ca, cert, key, signal: AbortSignal.timeout(GIVE_UP_MS) };
  const allReady = async (): Promise<void> => {
    const [added, ready] = [new Set<string>(), new Set<string>()];
    // A busy API server ends a watch that falls behind.
    for (let { resourceVersion } = metadata; ready.size < count;) {
      const url = `${plane.server}${collection}?watch=true&resourceVersion=${resourceVersion}`;
      const stream = await new Promise<IncomingMessage>((resolve, reject) => https.get(url, options, resolve).on('error', reject));
      for await (const line of createInterface({ input: stream })) {
        const { type: change, object } = JSON.parse(line);
        if (object.kind === 'Status') {
          throw new Error(`The watch failed when ${ready.size} of ${count} were ready: ${object.message}`);
        }
        ({ resourceVersion } = object.metadata);
        if (change === 'ADDED') {
          added.add(object.metadata.uid);
        }
        const isReady = object.status?.state === 'Ready' || object.status?.conditions?.some(({ type, status }: any) => type === 'Ready' && status === 'True');
        if (isReady && added.has(object.metadata.uid) && ready.add(object.metadata.uid).size === count) {
          break;
        }
      }
      stream.destroy();
    }
  };
  const started = performance.now();
  await Promise.all([create(), allReady()]);
  return performance.now() - started;
}
