/** The work for one change, and the memory, as other Gateways' routes grow. Two clusters run side by side, and take turns. */
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { createRoutes, hostOf, routesIn } from './gateway/objects';
import { Clients } from './gateway/peer';
import { Rig, WORKLOAD_CONTROLLERS, cpuMs } from './gateway/rig';
import { Own, compare, percentile, runBenchmark, say, verdict } from './report';
import { ControlPlane } from '../bed/control-plane';
import { installGatewayApi, runXdsReplica } from '../bed/gateway-api';

const SIZES = { full: { many: 5000, few: 500, samples: 200 }, small: { many: 500, few: 100, samples: 20 } };
const EACH_GATEWAY = { routes: 100, services: 10 };
const WARM_UP = 20;
const REST_MS = 50;
const MOST_MIB = 300;

interface Cluster {
  readonly rig: Rig;
  readonly clients: Clients;
  readonly tokens: string[];
  /** The namespace of the Gateway whose route changes. */
  readonly namespace: string;
  readonly times: number[];
}

runBenchmark(SIZES, async ({ many, few, samples }, own) => {
  const clusters = await Promise.all([many, few].map((routes) => load(routes, own)));
  let before: number[] = [];
  for (let round = -WARM_UP; round < samples; round++) {
    before = round === 0 ? clusters.map(({ rig }) => cpuMs(rig.pid)) : before;
    const host = hostOf(`changed-${round + WARM_UP}`);
    for (const { rig, clients, namespace, times } of clusters) {
      times.push(await clients.timeUntil(1, host, () => rig.plane.admin.patch(`${routesIn(namespace)}/route-0`, { spec: { hostnames: [host] } })));
      await sleep(REST_MS);
    }
  }

  say(`A change to one route of a Gateway that has ${EACH_GATEWAY.routes}, ${samples} times.`);
  say(`Beside ${many} routes of other Gateways, against beside ${few}:`);
  compare("the server's CPU time for each change", 'ms', clusters.map(({ rig }, index) => (cpuMs(rig.pid) - before[index]) / samples), 1.25);
  compare('write to stream, median', 'ms', clusters.map(({ times }) => percentile(times.slice(WARM_UP), 50)), 1.25);
  const peaks = clusters.map(({ rig }) => peakMiB(rig.pid));
  say(`  the leader's peak resident memory: ${peaks[0].toFixed(0)} MiB${verdict(peaks[0], MOST_MIB)}, against ${peaks[1].toFixed(0)} MiB`);

  // The leader met the routes one by one. A replica that starts later lists them all at once.
  const [{ rig, tokens, namespace }] = clusters;
  const [server, start] = [await rig.server(namespace), performance.now()];
  const replica = await runXdsReplica(rig.plane, rig.xds);
  await rig.until(() => opens(replica.address));
  await Clients.start(rig.plane, { ...server, address: replica.address }, tokens);
  const peak = peakMiB(replica.process.child.pid!);
  say(`A new replica has served all ${tokens.length} Gateways after ${((performance.now() - start) / 1000).toFixed(1)} s:`);
  say(`  its peak resident memory: ${peak.toFixed(0)} MiB${verdict(peak, MOST_MIB)}`);
});

function peakMiB(pid: number): number {
  return Number(/VmHWM:\s*(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))![1]) / 1024;
}

/** Rejects while the port is closed. */
async function opens(address: string): Promise<void> {
  const [host, port] = address.split(':');
  const socket = net.connect(Number(port), host);
  await once(socket, 'connect').finally(() => socket.destroy());
}

/** A cluster with a namespace for each Gateway, and a stream for each, so that every configuration is built and held. */
async function load(otherRoutes: number, own: Own): Promise<Cluster> {
  const plane = own(await ControlPlane.start({ controllers: WORKLOAD_CONTROLLERS }));
  await installGatewayApi(plane);
  const rig = own(await Rig.start(plane, '127.0.0.1', {}));
  const namespaces: string[] = [];
  const tokens: string[] = [];
  while (namespaces.length <= otherRoutes / EACH_GATEWAY.routes) {
    const namespace = await plane.namespace('team');
    namespaces.push(namespace);
    const [pods] = await Promise.all([
      rig.createGateway(namespace),
      createRoutes(plane.admin, namespace, EACH_GATEWAY, { address: '10.1.0.1', port: 3000 }),
    ]);
    tokens.push(...await rig.tokensOf(pods));
  }
  const clients = await Clients.start(plane, await rig.server(namespaces[0]), tokens);
  for (const namespace of namespaces) {
    await rig.settle(namespace);
  }
  return { rig, clients, tokens, namespace: namespaces[0], times: [] };
}
