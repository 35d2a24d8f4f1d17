/** A cluster add-on for the demo, from a Helm repository that the real helm makes and the bed's node serves. */
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as http from 'node:http';
import { AddressInfo } from 'node:net';
import * as path from 'node:path';
import { App } from 'aws-cdk-lib';
import { ComponentOperator } from '../../src';
import { tool } from '../bed/tools/installer';

export const ADDON = 'priorities';

/** Returns the repository's URL. The server does not keep the process alive. */
export async function serveRepository(parent: string, address: string): Promise<string> {
  const folder = fs.mkdtempSync(path.join(parent, 'repository-'));
  const helm = (...args: string[]): Buffer => execFileSync(tool('helm'), args, { cwd: folder, env: { HOME: folder } });
  helm('package', path.join(__dirname, ADDON));
  helm('repo', 'index', '.');
  const server = http.createServer((request, response) =>
    fs.readFile(path.join(folder, path.basename(request.url!)), (error, content) => response.writeHead(error ? 404 : 200).end(content)));
  await once(server.listen(0, address).unref(), 'listening');
  return `http://${address}:${(server.address() as AddressInfo).port}`;
}

export function addAddon(app: App, repository: string): void {
  const operator = app.node.findAll().find((construct) => construct instanceof ComponentOperator)!;
  operator.addHelmChart('Priorities', { repository, chart: ADDON, version: '1.x', namespace: 'kube-system', values: { urgent: 1000 } });
}
