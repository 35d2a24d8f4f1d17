/** The operator against `helm install` and against bare API calls; then its drift repair, its writes when idle and its memory. */
import { setTimeout as sleep } from 'node:timers/promises';
import { cpuMs } from './gateway/rig';
import { CONCURRENCY, Contest } from './operator/contest';
import { family, peakMiB } from './operator/measure';
import { inParallel } from './operator/workload';
import { compare, percentile, runBenchmark, say, verdict } from './report';
import { eventually } from '../bed/eventually';
import { Cluster, RunningOperator, componentPath, configMapPath } from '../operator/cluster';

const SIZES = {
  full: { apps: 200, rounds: 4, total: 1000, tenants: 20, edits: 40, idleMs: 10_000 },
  small: { apps: 20, rounds: 2, total: 100, tenants: 4, edits: 5, idleMs: 3000 },
};
const POLL_MS = 5;
const GIVE_UP_MS = 60_000;

runBenchmark(SIZES, async ({ apps, rounds, total, tenants, edits, idleMs }, own) => {
  const cluster = own(await Cluster.start());
  const contest = own(await Contest.prepare(cluster, tenants));
  const operator = await cluster.operator('confined', ['--default-service-account', 'deployer', '--max-concurrent-reconciles', String(CONCURRENCY)]);
  const pid = operator.process.child.pid!;
  const cpu = (): number => family(pid).reduce((sum, each) => sum + cpuMs(each), 0);

  await contest.bare(tenants);
  await contest.helm(2);
  await contest.operator(tenants);
  const times = { operator: [] as number[], bare: [] as number[], cpu: [] as number[] };
  const turns = [
    async (): Promise<void> => { times.bare.push(await contest.bare(apps)); },
    async (): Promise<void> => {
      const before = cpu();
      times.operator.push(await contest.operator(apps));
      times.cpu.push((cpu() - before) / apps);
    },
  ];
  // The API server takes longer to allocate an address the more Services there are, so neither side always goes first.
  for (let round = 0; round < rounds; round++, turns.reverse()) {
    for (const turn of turns) {
      await quiet(operator);
      await turn();
    }
  }
  await quiet(operator);
  const helm = await contest.helm(apps);
  const mean = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;
  const seconds = (values: number[]): string => values.map((ms) => (ms / 1000).toFixed(2)).join(', ');
  const speedUp = helm / mean(times.operator);
  say(`${apps} Helm Components of 4 objects in ${tenants} tenants, ${CONCURRENCY} at a time, from creation to Ready`);
  say(`  rounds (s): operator ${seconds(times.operator)}; bare ${seconds(times.bare)}; helm ${seconds([helm])}`);
  say(`  ${speedUp.toFixed(1)} times as fast as helm install (target: at least 3, ${speedUp >= 3 ? 'met' : 'MISSED'})`);
  compare('against bare API calls', 's', [mean(times.operator) / 1000, mean(times.bare) / 1000], 1.4);
  say(`  CPU of the operator and its renderer: ${mean(times.cpu).toFixed(1)} ms for each Component`);

  await contest.operator(total - contest.components.length);
  await quiet(operator);
  say(`With ${contest.components.length} Components`);
  const repairs: number[] = [];
  for (let edit = 0; edit < edits; edit++) {
    const { namespace, name } = contest.components[Math.floor(edit * total / edits)];
    repairs.push(await repairTime(cluster, namespace, name));
  }
  const worst = Math.max(...repairs);
  say(`  drift repair, ${edits} edits: median ${percentile(repairs, 50).toFixed(0)} ms, worst ${worst.toFixed(0)} ms${verdict(worst, 2000)}`);

  // At the default interval no pass would fall within the window, and no write would prove nothing.
  await inParallel(total / 10, CONCURRENCY, async (index) => {
    const { namespace, name } = contest.components[index];
    await cluster.admin.patch(componentPath(namespace, name), { spec: { requeueInterval: '2s' } });
    await cluster.reaches(namespace, name, 'Ready');
  });
  await quiet(operator);
  const before = await counters(operator);
  await sleep(idleMs);
  const after = await counters(operator);
  const writes = after.writes - before.writes;
  say(`  idle for ${idleMs / 1000} s, with a tenth of them checked every 2 s: `
    + `${after.passes - before.passes} passes, ${writes} writes${verdict(writes, 0)}`);

  say(`  peak resident memory, with the renderer: ${peakMiB(pid).toFixed(0)} MiB${verdict(peakMiB(pid), 256)}`);
});

async function counters(operator: RunningOperator): Promise<{ writes: number; passes: number }> {
  const lines = (await operator.get('/metrics')).text.split('\n');
  const sum = (series: RegExp): number => lines.filter((line) => series.test(line)).reduce((all, line) => all + Number(line.split(' ').pop()), 0);
  const counted = { writes: sum(/^eks_access_kubernetes_requests_total{method="(?!GET)/), passes: sum(/^eks_access_operator_reconciles_total/) };
  if (counted.writes === 0 || counted.passes === 0) {
    throw new Error('The operator no longer has the metrics that this benchmark reads.');
  }
  return counted;
}

/** Waits until the operator has sent its last Events. If it never stops writing, that fails the benchmark. */
async function quiet(operator: RunningOperator): Promise<void> {
  await eventually(async () => {
    const { writes } = await counters(operator);
    await sleep(300);
    return (await counters(operator)).writes === writes;
  });
}

async function repairTime(cluster: Cluster, namespace: string, name: string): Promise<number> {
  const started = performance.now();
  await cluster.admin.patch(configMapPath(namespace, name), { data: { greeting: 'edited' } });
  while ((await cluster.data(namespace, name))?.greeting !== name) {
    if (performance.now() - started > GIVE_UP_MS) {
      throw new Error(`ConfigMap ${namespace}/${name} was never repaired.`);
    }
    await sleep(POLL_MS);
  }
  return performance.now() - started;
}
