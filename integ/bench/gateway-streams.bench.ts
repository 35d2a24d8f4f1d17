/** One endpoint change to many streams, against the baseline; and the API calls that they cause when they all reconnect. */
import { setTimeout as sleep } from 'node:timers/promises';
import { AuditLog } from './gateway/audit-log';
import { FOR_BASELINE, createRoutes, endpointSlice, slicesIn } from './gateway/objects';
import { Baseline, Clients } from './gateway/peer';
import { Rig, WORKLOAD_CONTROLLERS, XDS_USER, cpuMs } from './gateway/rig';
import { compare, percentile, runBenchmark, say, verdict } from './report';
import { ControlPlane } from '../bed/control-plane';
import { installGatewayApi } from '../bed/gateway-api';
import { freePort } from '../bed/processes';

const SIZES = { full: { streams: 500, services: 100, samples: 100 }, small: { streams: 50, services: 10, samples: 20 } };
const WARM_UP = 5;
/** Long enough for every acknowledgement to be taken in. */
const REST_MS = 150;
/** Calls that a reconnection puts off for a moment count too. */
const AFTERMATH_MS = 3000;
const ENDPOINT = { address: '10.1.0.1', port: 3000 };

runBenchmark(SIZES, async ({ streams, services, samples }, own) => {
  const audit = own(new AuditLog());
  const plane = own(await ControlPlane.start({ controllers: WORKLOAD_CONTROLLERS, apiServerFlags: audit.flags }));
  await installGatewayApi(plane);
  const namespace = await plane.namespace('streams');
  await createRoutes(plane.admin, namespace, { routes: services, services }, ENDPOINT);
  await plane.admin.post(slicesIn(namespace), endpointSlice('twin', FOR_BASELINE, ENDPOINT));
  const rig = own(await Rig.start(plane, '127.0.0.1', { replicas: streams }));
  const tokens = await rig.tokensOf(await rig.createGateway(namespace, streams));
  await rig.settle(namespace);

  const source = await rig.server(namespace);
  const listen = `127.0.0.1:${await freePort()}`;
  const baseline = await Baseline.start(plane, { source, token: tokens[0], listen, watch: '/apis/discovery.k8s.io/v1/endpointslices' });
  const sides = [
    { pid: rig.pid, slice: 'service-0', clients: await Clients.start(plane, source, tokens), times: [] as number[], cpu: 0 },
    { pid: baseline.pid, slice: 'twin', clients: await Clients.start(plane, { address: listen }, tokens.map(() => '')), times: [] as number[], cpu: 0 },
  ];
  for (let round = -WARM_UP; round < samples; round++) {
    const address = `10.2.${round + WARM_UP}.1`;
    for (const side of sides) {
      if (side.pid === baseline.pid) {
        await baseline.prepare();
      }
      await sleep(REST_MS);
      const before = cpuMs(side.pid);
      const write = (): Promise<unknown> => plane.admin.patch(`${slicesIn(namespace)}/${side.slice}`, { endpoints: [{ addresses: [address] }] });
      const time = await side.clients.timeUntil(streams, address, write);
      await sleep(REST_MS);
      if (round >= 0) {
        side.times.push(time);
        side.cpu += (cpuMs(side.pid) - before) / samples;
      }
    }
  }
  say(`An endpoint's change to the last of ${streams} streams, with ${services} Services, ${samples} times.`);
  say('Ours, with TLS and tokens, against go-control-plane with neither:');
  compare('median', 'ms', sides.map(({ times }) => percentile(times, 50)), 1);
  compare('p99', 'ms', sides.map(({ times }) => percentile(times, 99)));
  compare("the server's CPU time for each change", 'ms', sides.map(({ cpu }) => cpu));

  const [callsBefore, start] = [audit.calls(), performance.now()];
  if (callsBefore === 0) {
    throw new Error(`The audit log shows no call by ${XDS_USER}, so it cannot be trusted to count them.`);
  }
  await sides[0].clients.connect();
  const seconds = (performance.now() - start) / 1000;
  await sleep(AFTERMATH_MS);
  const calls = audit.calls() - callsBefore;
  say(`${streams} proxies reconnect at once, and all have their configuration after ${seconds.toFixed(1)} s:`);
  say(`  ${calls} API calls besides the leader's renewals, ${(calls / streams).toFixed(3)} for each proxy${verdict(calls / streams, 0.1)}`);
});
