import * as http from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

const POLL_MS = 2;
const GIVE_UP_MS = 120_000;

const agent = new http.Agent({ keepAlive: true });

/** What a proxy answers for a host. Zero is a failed connection. */
export function statusOf(envoy: string, host: string): Promise<number> {
  return new Promise((resolve) => {
    http.get({ host: envoy, port: 8080, headers: { host }, agent }, (response) => response.resume().on('end', () => resolve(response.statusCode!)))
      .on('error', () => resolve(0));
  });
}

/** The time from the start of a route's write to its first 200, and how many answers on the way were not 404. */
export async function timeToFirst200(envoy: string, host: string, write: () => Promise<unknown>): Promise<{ millis: number; failures: number }> {
  if (await statusOf(envoy, host) !== 404) {
    throw new Error(`${host} answered before its route was written.`);
  }
  const start = performance.now();
  const poll = async (): Promise<{ millis: number; failures: number }> => {
    let failures = 0;
    for (let status = 404; status !== 200; status = await statusOf(envoy, host)) {
      failures += Number(status !== 404);
      if (performance.now() - start > GIVE_UP_MS) {
        throw new Error(`${host} still answers ${status}.`);
      }
      await sleep(POLL_MS);
    }
    return { millis: performance.now() - start, failures };
  };
  return (await Promise.all([poll(), write()]))[0];
}
