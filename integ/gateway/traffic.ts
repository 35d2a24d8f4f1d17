import * as http from 'node:http';
import * as https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';

const MAX_SECONDS = 170;
const PAUSE_MS = 40;

export interface Answer {
  readonly status: number;
  readonly body: string;
}

/** Without an agent among the options, the request has a connection of its own. */
export function get(url: string, options: https.RequestOptions = {}): Promise<Answer> {
  return new Promise((resolve, reject) => {
    const request = (url.startsWith('https') ? https : http).get(url, { agent: false, timeout: 30_000, ...options }, (response) => {
      let body = '';
      response.on('data', (chunk) => body += chunk).on('error', reject).on('end', () => resolve({ status: response.statusCode!, body }));
    });
    request.on('timeout', () => request.destroy(new Error('no answer'))).on('error', reject);
  });
}

export interface TrafficReport {
  readonly failures: string[];
  readonly successes: number;
  /** The distinct bodies of the successes. */
  readonly bodies: Set<string>;
}

/** Keeps requests going for as long as `work` runs: on new connections, on kept ones, and slow ones that are always in flight. */
export async function underTraffic(url: string, work: () => Promise<void>): Promise<TrafficReport> {
  const report = { failures: [] as string[], successes: 0, bodies: new Set<string>() };
  const agent = new http.Agent({ keepAlive: true });
  let deadline = Date.now() + MAX_SECONDS * 1000;
  const client = async (target: string, options: http.RequestOptions): Promise<void> => {
    while (Date.now() < deadline) {
      const { status, body } = await get(target, options).catch((error: Error) => ({ status: 0, body: error.message }));
      if (status === 200) {
        report.successes++;
        report.bodies.add(body);
      } else {
        report.failures.push(`${new Date().toISOString()} ${target} ${status} ${body}`);
      }
      await sleep(PAUSE_MS);
    }
  };
  const clients = [client(url, {}), client(url, { agent }), client(url, { agent }), client(`${url}?delay=700`, { agent })];
  try {
    await work();
  } finally {
    deadline = 0;
    await Promise.all(clients);
    agent.destroy();
  }
  return report;
}
