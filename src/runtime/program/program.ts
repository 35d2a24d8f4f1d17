import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { AddressInfo } from 'node:net';
import * as os from 'node:os';
import { Command, Option } from 'commander';
import pino, { Logger } from 'pino';
import { Counter, Histogram, Registry, collectDefaultMetrics } from 'prom-client';
import { parseListenAddress, serveMonitoring } from './monitoring';
import { KubeClient, RequestRecord } from '../kube';
import { loadKubeConfig } from '../kube/kubeconfig';

export interface ProgramOptions {
  readonly kubeconfig?: string;
  readonly logLevel?: string;
  readonly metricsAddress?: string;
}

export interface Program {
  /** Aborts on SIGTERM and SIGINT. */
  readonly signal: AbortSignal;
  readonly log: Logger;
  readonly registry: Registry;
  /** The program's own identity. */
  readonly client: KubeClient;
  /** The pod's namespace, or the kubeconfig's. */
  readonly namespace: string;
  readonly inCluster: boolean;
  /** Names this process in a lease. */
  readonly identity: string;
  /** Feeds the request metrics: pass it to any other client that the program makes. */
  readonly onRequest: (record: RequestRecord) => void;
  /** /readyz passes once there is a check and all checks hold, and fails again on shutdown. */
  readonly readyWhen: (check: () => boolean) => void;
}

/** Under a pod's default grace period of 30 s. */
const SHUTDOWN_LIMIT_MS = 25_000;

export function addProgramOptions(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'the cluster to work on (default: KUBECONFIG, then the pod\'s service account, then ~/.kube/config)')
    .addOption(new Option('--log-level <level>', 'the least that is logged').choices(['debug', 'info', 'warn', 'error']).default('info'))
    .option('--metrics-address <host:port>', 'where to serve /metrics, /healthz and /readyz; :PORT is every address (default: nowhere)');
}

/** Runs an in-cluster program and ends the process: with 0 when `main` returns, with 1 when anything throws. */
export async function runProgram(name: string, options: ProgramOptions, main: (program: Program) => Promise<void>): Promise<never> {
  const log = pino({
    level: options.logLevel ?? 'info',
    base: { program: name },
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (level) => ({ level }) },
  }, pino.destination({ fd: 2, sync: true }));
  const crash = (error: unknown): never => {
    log.fatal({ err: error }, 'Stopped by an error');
    process.exit(1);
  };
  process.on('uncaughtException', crash);
  const signal = abortOnSignals(log);

  try {
    const registry = new Registry();
    const checks: (() => boolean)[] = [];
    if (options.metricsAddress) {
      collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 100 });
      const isReady = (): boolean => !signal.aborted && checks.length > 0 && checks.every((check) => check());
      const server = await serveMonitoring(parseListenAddress(options.metricsAddress), registry, isReady);
      log.info({ port: (server.address() as AddressInfo).port }, 'Serving metrics and probes');
    }
    const { connection, namespace, inCluster } = await loadKubeConfig({ path: options.kubeconfig, env: process.env });
    const onRequest = requestMetrics(registry);
    await main({
      signal,
      log,
      registry,
      client: new KubeClient({ ...connection, userAgent: name, onRequest }),
      namespace,
      inCluster,
      identity: `${os.hostname()}_${randomUUID()}`,
      onRequest,
      readyWhen: (check) => { checks.push(check); },
    });
  } catch (error) {
    if (!signal.aborted || error !== signal.reason) {
      crash(error);
    }
  }
  log.info('Stopped');
  process.exit(0);
}

function abortOnSignals(log: Logger): AbortSignal {
  const shutdown = new AbortController();
  // Every request and every watch listens to it.
  setMaxListeners(0, shutdown.signal);
  const giveUp = (): never => {
    log.error('Stopped before the work in hand was finished');
    process.exit(1);
  };
  for (const name of ['SIGTERM', 'SIGINT'] as const) {
    process.on(name, () => {
      if (shutdown.signal.aborted) {
        giveUp();
      }
      log.info({ signal: name }, 'Shutting down');
      setTimeout(giveUp, SHUTDOWN_LIMIT_MS);
      shutdown.abort();
    });
  }
  return shutdown.signal;
}

function requestMetrics(registry: Registry): (record: RequestRecord) => void {
  const total = new Counter({
    name: 'eks_access_kubernetes_requests_total',
    help: 'Requests to Kubernetes API servers. Code 0 means that no answer came.',
    labelNames: ['method', 'code'],
    registers: [registry],
  });
  const duration = new Histogram({
    name: 'eks_access_kubernetes_request_duration_seconds',
    help: 'Time until the headers of the answer.',
    labelNames: ['method'],
    buckets: [0.005, 0.025, 0.1, 0.5, 2, 10],
    registers: [registry],
  });
  return ({ method, status, seconds }) => {
    total.inc({ method, code: status });
    duration.observe({ method }, seconds);
  };
}
