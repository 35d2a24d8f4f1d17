/** Our gateway against the real Envoy Gateway, each with the same Envoy and a cluster of its own. They take turns. */
import { once } from 'node:events';
import * as http from 'node:http';
import { AddressInfo } from 'node:net';
import { Contender, residentMiB } from './gateway/contender';
import { hostOf, inParallel } from './gateway/objects';
import { statusOf } from './gateway/probe';
import { cpuMs } from './gateway/rig';
import { compare, percentile, runBenchmark, say, verdict } from './report';

const SIZES = {
  full: { routes: 3000, services: 100, samples: 100, switches: 20, requests: 100_000, mostRoutes: 5000 },
  small: { routes: 100, services: 10, samples: 4, switches: 4, requests: 4000, mostRoutes: 150 },
};
const TURNS = 20;

runBenchmark(SIZES, async ({ routes, services, samples, switches, requests, mostRoutes }, own) => {
  // The benchmark's network has no way out, and both nodes' addresses are in it.
  const backend = http.createServer({ keepAliveTimeout: 0 }, (_, response) => response.end()).listen(0, '0.0.0.0');
  own({ stop: () => backend.close().closeAllConnections() });
  await once(backend, 'listening');
  const { port } = backend.address() as AddressInfo;
  const sides: Contender[] = [];
  for (const which of ['ours', 'Envoy Gateway'] as const) {
    sides.push(await Contender.start(which, { routes, services }, port, own));
  }
  await Promise.all(sides.map((side) => side.settle()));
  /** Each side's results. Who goes first alternates. */
  const inTurns = async <T>(turns: number, measure: (side: Contender) => Promise<T>): Promise<T[][]> => {
    const results: T[][] = [[], []];
    for (let turn = 0; turn < turns; turn++) {
      for (const index of turn % 2 === 0 ? [0, 1] : [1, 0]) {
        results[index].push(await measure(sides[index]));
      }
    }
    return results;
  };
  const percentiles = (what: string, times: number[][]): void =>
    [50, 99].forEach((percent) => compare(`${what}, p${percent}`, 'ms', times.map((side) => percentile(side, percent)), 0.5));

  say(`Ours against Envoy Gateway 1.9.1, with ${routes} routes over ${services} Services, ${samples} times:`);
  await inTurns(2, (side) => side.cpuFor(() => side.addRoute()));
  const added = await inTurns(samples, async (side) => {
    let millis = 0;
    const cpu = await side.cpuFor(async () => millis = await side.addRoute());
    return { millis, cpu };
  });
  percentiles('a new route to its first 200', added.map((side) => side.map(({ millis }) => millis)));
  compare("the control plane's CPU for each", 'ms', added.map((side) => mean(side.map(({ cpu }) => cpu))), 0.5);

  const churned = await inTurns(2, async (side) => {
    const times: number[] = [];
    await side.underChurn(async () => {
      while (times.length < samples / 2) {
        times.push(await side.addRoute());
      }
    });
    return times;
  });
  percentiles('under endpoint churn', churned.map((side) => side.flat()));

  await inTurns(1, (side) => side.switchBackends(switches));
  say(`  failed requests during changes: ${sides[0].failures} against ${sides[1].failures}${verdict(sides[0].failures, 0)}`);

  await inTurns(1, (side) => serve(side, routes, requests / TURNS));
  const served = await inTurns(TURNS, (side) => serve(side, routes, requests / TURNS));
  compare('a request, 8 at a time, logs on', 'µs', served.map((side) => percentile(side.map(({ micros }) => micros), 50)), 1.05);
  compare("Envoy's CPU for each", 'µs', served.map((side) => percentile(side.map(({ cpuMicros }) => cpuMicros), 50)), 1.05);

  say(`With ${mostRoutes} routes:`);
  await Promise.all(sides.map((side) => side.grow(mostRoutes)));
  compare("the control plane's memory", 'MiB', sides.map(({ pid }) => residentMiB(pid)), 0.5);
  compare("Envoy's memory", 'MiB', sides.map(({ proxyPid }) => residentMiB(proxyPid)), 0.75);
});

/** Requests for one host after another. */
async function serve({ proxy, proxyPid }: Contender, routes: number, count: number): Promise<{ micros: number; cpuMicros: number }> {
  const before = cpuMs(proxyPid);
  const times = await inParallel(count, async (index) => {
    const start = performance.now();
    const status = await statusOf(proxy, hostOf(`route-${index % routes}`));
    if (status !== 200) {
      throw new Error(`A request under load got ${status}.`);
    }
    return performance.now() - start;
  });
  return { micros: mean(times) * 1000, cpuMicros: (cpuMs(proxyPid) - before) * 1000 / count };
}

function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}
