import * as fs from 'node:fs';
import * as path from 'node:path';
import { get } from './traffic';
import type { ControlPlane } from '../bed/control-plane';
import { type BedProcess, freePort } from '../bed/processes';
import { tool } from '../bed/tools/installer';

export interface LocalEnvoy {
  readonly process: BedProcess;
  /** The value of one of its counters. */
  stat(name: string): Promise<number>;
}

/** Runs Envoy beside the test, from the files of a proxy's ConfigMap. It dials `address` in place of the Service's name. */
export async function startLocalEnvoy(plane: ControlPlane, files: Record<string, string>, token: string, address: string): Promise<LocalEnvoy> {
  const folder = fs.mkdtempSync(path.join(plane.folder, 'envoy-'));
  const adminPort = await freePort();
  for (const [name, text] of Object.entries({ ...files, token })) {
    fs.writeFileSync(path.join(folder, name), text.replace(/\/etc\/eks-access\/proxy|\/var\/run\/secrets\/eks-access/g, folder));
  }
  const file = path.join(folder, 'bootstrap.json');
  const bootstrap = JSON.parse(fs.readFileSync(file, 'utf8'));
  bootstrap.admin.address.socket_address.port_value = adminPort;
  bootstrap.static_resources.clusters[0].load_assignment.endpoints[0].lb_endpoints[0].endpoint.address.socket_address.address = address;
  // It is here to shake hands, and needs no listener.
  delete bootstrap.static_resources.listeners;
  delete bootstrap.dynamic_resources.lds_config;
  fs.writeFileSync(file, JSON.stringify(bootstrap));
  const args = ['-c', file, '--service-node', 'local', '--service-cluster', 'local', '--concurrency', '1', '--disable-hot-restart'];
  return {
    process: plane.run(path.basename(folder), tool('envoy'), args),
    stat: async (name) => Number((await get(`http://127.0.0.1:${adminPort}/stats?filter=^${name}$`)).body.split(': ')[1]),
  };
}
