import { once } from 'node:events';
import { ServerResponse } from 'node:http';
import * as https from 'node:https';
import { KeyPair } from '../certificates';
import { pause } from './api';
import { Container } from './container';
import { ContainerProcess, LogLine } from './container-process';

const FOLLOW_MS = 200;

type Find = (namespace: string, pod: string, container: string) => Container | undefined;

/** The one part of kubelet's API that the node has: the API server asks it for `pods/log`. */
export async function serveLogs(address: string, { cert, key }: KeyPair, find: Find): Promise<https.Server> {
  const server = https.createServer({ cert, key }, (request, response) => {
    const { pathname, searchParams } = new URL(request.url!, 'https://node');
    const [, kind, namespace, pod, name] = pathname.split('/');
    const container = kind === 'containerLogs' ? find(namespace, pod, name) : undefined;
    const process = searchParams.get('previous') === 'true' ? container?.previous : container?.current;
    if (process) {
      void send(process, searchParams, response);
    } else {
      response.writeHead(container ? 400 : 404).end(`The node has no log at ${pathname}.`);
    }
  });
  await once(server.listen(0, address), 'listening');
  return server;
}

async function send(process: ContainerProcess, query: URLSearchParams, response: ServerResponse): Promise<void> {
  const since = query.has('sinceTime') ? Date.parse(query.get('sinceTime')!) : Date.now() - Number(query.get('sinceSeconds') ?? Infinity) * 1000;
  const write = (lines: LogLine[]): void => {
    const stamp = (time: number): string => query.get('timestamps') === 'true' ? `${new Date(time).toISOString()} ` : '';
    response.write(lines.filter(({ time }) => time >= since).map(({ time, text }) => `${stamp(time)}${text}\n`).join(''));
  };
  response.writeHead(200, { 'content-type': 'text/plain' });
  write(process.log.slice(Math.max(0, process.log.length - Number(query.get('tailLines') ?? Infinity))));
  let last = process.log.at(-1);
  while (query.get('follow') === 'true' && !process.signal.aborted && !response.destroyed) {
    await pause(FOLLOW_MS, process.signal);
    write(process.log.slice(last ? process.log.lastIndexOf(last) + 1 : 0));
    last = process.log.at(-1);
  }
  response.end();
}
