/** How long a well-behaved tenant waits for Ready: alone, beside each kind of heavy neighbour, and beside all five. */
import { setTimeout as sleep } from 'node:timers/promises';
import { peakMiB, untilReady } from './operator/measure';
import { CHART } from './operator/workload';
import { percentile, runBenchmark, say, verdict } from './report';
import { COMPONENT_API_VERSION } from '../../src/contract/component';
import { DEFAULT_MEMORY_MIB, divideMemory } from '../../src/contract/operator';
import { eventually } from '../bed/eventually';
import { Cluster } from '../operator/cluster';
import { NEIGHBOURS, Neighbour } from '../operator/neighbours';

const SIZES = { full: { components: 16, samples: 12 }, small: { components: 4, samples: 3 } };
const PAUSE_MS = 400;

runBenchmark(SIZES, async ({ components, samples }, own) => {
  /** Each case gets a new cluster and a new operator. The samples begin as the neighbours arrive. */
  const measure = async (kinds: string[]): Promise<{ times: number[]; mib: number; keptLease: boolean }> => {
    const cluster = own(await Cluster.start());
    const flags = ['--default-service-account=deployer', '--leader-elect', '--allow-source-host=127.0.0.1'];
    const operator = await cluster.operator('confined', flags, { NODE_OPTIONS: `--max-old-space-size=${divideMemory(DEFAULT_MEMORY_MIB).heapMiB}` });
    await eventually(() => operator.log().some(({ msg }) => msg === 'Reconciling Components'));
    const namespace = await cluster.tenant();
    await cluster.blueprint(namespace, 'app', CHART);
    const install = (name: string): Promise<number> => untilReady(cluster, `/apis/${COMPONENT_API_VERSION}/namespaces/${namespace}/components`, 1, () =>
      cluster.component(namespace, name, { sourceRef: { blueprint: { name: 'app' } } }));
    await install('first');

    const neighbours: Neighbour[] = [];
    for (const kind of kinds) {
      neighbours.push(await NEIGHBOURS[kind](cluster, components));
    }
    await Promise.all(neighbours.map((neighbour) => neighbour.start()));
    const times: number[] = [];
    let mib = 0;
    while (times.length < samples) {
      times.push(await install(`app-${times.length}`));
      await sleep(PAUSE_MS);
      mib = Math.max(mib, peakMiB(operator.process.child.pid!));
    }
    const { spec } = await cluster.admin.get('/apis/coordination.k8s.io/v1/namespaces/operator/leases/eks-access-operator');
    const keptLease = !operator.process.signal.aborted && Date.now() - Date.parse(spec.renewTime) < 5000;
    await Promise.all(neighbours.map((neighbour) => neighbour.stop()));
    await cluster.stop();
    return { times, mib, keptLease };
  };

  const alone = percentile((await measure([])).times, 50);
  const most = Math.round(Math.max(3 * alone, alone + 2000));
  say(`From a Component's creation to Ready, ${samples} times. Alone: median ${alone.toFixed(0)} ms. Beside ${components} Components with`);
  const kinds = Object.keys(NEIGHBOURS);
  for (const each of [...kinds.map((kind) => [kind]), kinds]) {
    const { times, mib, keptLease } = await measure(each);
    const worst = Math.max(...times);
    say(`  ${each.length > 1 ? 'all five at once' : each[0]}: median ${percentile(times, 50).toFixed(0)} ms, worst ${worst.toFixed(0)} ms${verdict(worst, most)}; `
      + `${mib.toFixed(0)} MiB${verdict(mib, DEFAULT_MEMORY_MIB)}; the lease ${keptLease ? 'was kept' : 'was LOST'}`);
  }
});
