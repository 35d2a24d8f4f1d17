import * as fs from 'node:fs';
import * as path from 'node:path';
import { XdsServer } from './rig';
import { ControlPlane } from '../../bed/control-plane';
import { eventually } from '../../bed/eventually';
import { freePort } from '../../bed/processes';
import { tool } from '../../bed/tools/installer';

const ORDER_TIMEOUT_MS = 120_000;

/** A running `xds-peer`. */
class Peer {
  protected static async launch(plane: ControlPlane, role: string, settings: object): Promise<[string, number]> {
    const port = await freePort();
    const file = path.join(plane.folder, `${role}-${port}.json`);
    fs.writeFileSync(file, JSON.stringify({ control: `127.0.0.1:${port}`, ...settings }));
    const { signal, child } = plane.run(`${role}-${port}`, tool('xds-peer'), [role, file]);
    await eventually(() => fetch(`http://127.0.0.1:${port}/ready`), { signal });
    return [`http://127.0.0.1:${port}`, child.pid!];
  }

  protected constructor(private readonly control: string, public readonly pid: number) {}

  protected async order(name: string): Promise<Response> {
    const response = await fetch(`${this.control}/${name}`, { method: 'POST', signal: AbortSignal.timeout(ORDER_TIMEOUT_MS) });
    if (!response.ok) {
      throw new Error(`xds-peer could not ${name}: ${await response.text()}`);
    }
    return response;
  }
}

/** A crowd of xDS clients, one for each token. An empty token is not sent. */
export class Clients extends Peer {
  public static async start(plane: ControlPlane, server: XdsServer, tokens: string[]): Promise<Clients> {
    const clients = new Clients(...await Peer.launch(plane, 'clients', { server, tokens }));
    await clients.connect();
    return clients;
  }

  /** Drops every connection, opens them all at once, and waits until each has its whole configuration. */
  public async connect(): Promise<void> {
    await this.order('connect');
  }

  /** The milliseconds from the start of `write` until that many streams have been sent a resource that contains `marker`. */
  public async timeUntil(streams: number, marker: string, write: () => Promise<unknown>): Promise<number> {
    const armed = await this.order(`expect?${new URLSearchParams({ streams: `${streams}`, marker })}`);
    const start = performance.now();
    const [end] = await Promise.all([armed.text().then(() => performance.now()), write()]);
    return end - start;
  }
}

export interface BaselineOptions {
  /** The server whose resources it copies, and a token for it. */
  readonly source: XdsServer;
  readonly token: string;
  /** Where it serves xDS. */
  readonly listen: string;
  /** The API path of the collection that it watches. */
  readonly watch: string;
}

/** go-control-plane's snapshot cache, serving a copy of our resources. */
export class Baseline extends Peer {
  public static async start(plane: ControlPlane, { source, token, listen, watch }: BaselineOptions): Promise<Baseline> {
    const subjects = [{ kind: 'ServiceAccount', namespace: 'default', name: 'baseline' }];
    const roleRef = { kind: 'ClusterRole', name: 'cluster-admin' };
    await plane.admin.post('/apis/rbac.authorization.k8s.io/v1/clusterrolebindings', { metadata: { name: 'baseline' }, subjects, roleRef });
    const apiToken = await plane.serviceAccountToken('default', 'baseline');
    const { metadata } = await eventually(() => plane.admin.withToken(apiToken).get(`${watch}?limit=1`));
    const url = `${plane.server}${watch}?watch=true&resourceVersion=${metadata.resourceVersion}`;
    const settings = { server: source, tokens: [token], listen, watch: { url, ca: plane.ca, token: apiToken } };
    const baseline = new Baseline(...await Peer.launch(plane, 'baseline', settings));
    await baseline.prepare();
    await baseline.order('publish');
    return baseline;
  }

  /** Copies what we serve now. The baseline publishes it on the next write that is labelled for it. */
  public async prepare(): Promise<void> {
    await this.order('prepare');
  }
}
