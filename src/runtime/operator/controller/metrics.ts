import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { Component } from './component';

const PREFIX = 'eks_access_operator_';

/** What the gauges read when they are scraped. */
export interface Readings {
  components(): Component[];
  queueDepth(): number;
  watches(): Record<string, number>;
}

export class Metrics {
  public readonly reconciles: Counter<'state'>;
  public readonly duration: Histogram;
  public readonly operations: Counter<'action'>;
  public readonly leftBehind: Counter;

  public constructor(registry: Registry, readings: Readings) {
    const named = (name: string, help: string): { name: string; help: string; registers: Registry[] } =>
      ({ name: PREFIX + name, help, registers: [registry] });
    // Refilled at each scrape, so that a Component's series go when it does.
    const gauge = (name: string, help: string, labelNames: string[], read: () => [Record<string, string>, number][]): Gauge => new Gauge({
      ...named(name, help),
      labelNames,
      collect(): void {
        this.reset();
        read().forEach(([labels, value]) => this.set(labels, value));
      },
    });

    this.reconciles = new Counter({ ...named('reconciles_total', 'Passes, by the state that they ended in.'), labelNames: ['state'] });
    this.duration = new Histogram({ ...named('reconcile_duration_seconds', 'The length of a pass.'), buckets: [0.01, 0.05, 0.25, 1, 5, 30] });
    this.operations = new Counter({ ...named('operations_total', 'Changes to applied objects.'), labelNames: ['action'] });
    this.leftBehind = new Counter(named('objects_left_behind_total', 'Objects given up on because their Component lost access to them.'));
    gauge('component_state', "1 for each Component's state.", ['namespace', 'name', 'state'], () =>
      readings.components().map(({ metadata: { namespace, name }, status }) => [{ namespace, name, state: status?.state ?? 'Pending' }, 1]));
    gauge('component_objects', "The size of each Component's inventory.", ['namespace', 'name'], () =>
      readings.components().map(({ metadata: { namespace, name }, status }) => [{ namespace, name }, status?.inventory?.length ?? 0]));
    gauge('queue_depth', 'Components that wait for a worker.', [], () => [[{}, readings.queueDepth()]]);
    gauge('watches', 'Watches of applied and looked-up objects.', ['state'], () =>
      Object.entries(readings.watches()).map(([state, count]) => [{ state }, count]));
  }
}
