/** From a route's write to its first 200 through real Envoy, with many routes loaded: our control plane against the baseline. */
import { once } from 'node:events';
import * as http from 'node:http';
import { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { FOR_BASELINE, createRoutes, hostOf, httpRoute, routesIn } from './gateway/objects';
import { Baseline } from './gateway/peer';
import { statusOf, timeToFirst200 } from './gateway/probe';
import { Rig, WORKLOAD_CONTROLLERS, cpuMs } from './gateway/rig';
import { compare, percentile, runBenchmark, say } from './report';
import { startupFiles } from '../../src/runtime/xds/deployer/bootstrap';
import { ControlPlane } from '../bed/control-plane';
import { GATEWAY_API, installGatewayApi, installPolicyCrd } from '../bed/gateway-api';
import { KubeObject } from '../bed/kube-client';
import { BedNode } from '../bed/node';

const SIZES = { full: { routes: 3000, services: 100, samples: 200 }, small: { routes: 200, services: 10, samples: 20 } };
const WARM_UP = 5;
const REST_MS = 30;
const BASELINE_PORT = 18_000;

runBenchmark(SIZES, async ({ routes, services, samples }, own) => {
  const plane = own(await ControlPlane.start({ controllers: WORKLOAD_CONTROLLERS }));
  await Promise.all([installGatewayApi(plane), installPolicyCrd(plane)]);
  const node = own(await BedNode.start(plane));
  const backend = http.createServer((_, response) => response.end()).listen(0, node.address);
  own({ stop: () => backend.close() });
  await once(backend, 'listening');

  const namespace = await plane.namespace('routes');
  await createRoutes(plane.admin, namespace, { routes, services }, backend.address() as AddressInfo);
  const rig = own(await Rig.start(plane, node.address, { concurrency: 1 }));
  const [proxy] = await rig.createGateway(namespace);
  await rig.settle(namespace);
  const [token] = await rig.tokensOf([proxy]);
  const listen = `${node.address}:${BASELINE_PORT}`;
  const baseline = await Baseline.start(plane, { source: await rig.server(namespace), token, listen, watch: `${GATEWAY_API}/httproutes` });
  const twin = await createTwin(plane, proxy, node.address);
  const envoys = await Promise.all([proxy, twin].map(({ metadata }) => rig.until(async () => {
    const { address } = node.pod(namespace, metadata.name);
    return await statusOf(address, hostOf(`route-${routes - 1}`)) === 200 ? address : Promise.reject(new Error(node.describe()));
  })));

  const times: number[][] = [[], []];
  const cpu = [0, 0];
  for (let round = -WARM_UP; round < samples; round++) {
    const name = `probe-${round + WARM_UP}`;
    const measure = async (side: number, pid: number, route: KubeObject, afterwards?: () => Promise<unknown>): Promise<void> => {
      await sleep(REST_MS);
      const before = cpuMs(pid);
      const { millis, failures } = await timeToFirst200(envoys[side], hostOf(name), () => plane.admin.post(routesIn(namespace), route));
      if (failures > 0) {
        throw new Error(`${name} failed ${failures} requests on its way from 404 to 200.`);
      }
      await afterwards?.();
      if (round >= 0) {
        times[side].push(millis);
        cpu[side] += (cpuMs(pid) - before) / samples;
      }
    };
    // The write of the route's status is part of our CPU time, and must be over before the baseline's turn.
    await measure(0, rig.pid, httpRoute(name, 'edge', 'service-0'), () => rig.untilAccepted(namespace, name));
    await baseline.prepare();
    await measure(1, baseline.pid, httpRoute(`${name}-twin`, 'baseline', 'service-0', FOR_BASELINE));
  }

  say(`A route's write to its first 200, with ${routes} routes loaded, ${samples} times. Ours against go-control-plane:`);
  compare('median', 'ms', times.map((side) => percentile(side, 50)), 1.25);
  compare('p99', 'ms', times.map((side) => percentile(side, 99)), 1.25);
  compare("the server's CPU time for each route", 'ms', cpu, 1);
});

/** The same pod as our proxy, with the same bootstrap but for its server. */
async function createTwin(plane: ControlPlane, { metadata: { namespace }, spec }: KubeObject, host: string): Promise<KubeObject> {
  const metadata = { namespace, name: 'baseline' };
  await plane.admin.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: startupFiles({ host, port: BASELINE_PORT }, { parameters: {}, ipv6: false }) });
  const volumes = spec.volumes.map((volume: KubeObject) => volume.configMap ? { ...volume, configMap: { name: metadata.name } } : volume);
  return plane.admin.create({ apiVersion: 'v1', kind: 'Pod', metadata, spec: { ...spec, volumes } });
}
