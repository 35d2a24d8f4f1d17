import * as http from 'node:http';
import * as https from 'node:https';
import * as net from 'node:net';
import { KubeObject } from '../kube-client';
import { pause } from './api';
import { ContainerProcess } from './container-process';

/** Until a probe first passes it runs this often, so that suites do not wait out its period. */
const EAGER_MS = 200;
/** A busy machine must not fail a healthy container. */
const LEAST_TIMEOUT_SECONDS = 10;

export interface Probed {
  readonly container: KubeObject;
  readonly address: string;
  readonly process: ContainerProcess;
}

export interface ProbeListener {
  started(): void;
  ready(isReady: boolean): void;
  /** The startup or the liveness probe has failed for good. */
  unhealthy(): void;
}

/** Runs a container's probes until its process ends. */
export async function runProbes(probed: Probed, listener: ProbeListener): Promise<void> {
  const { startupProbe, readinessProbe, livenessProbe } = probed.container;
  if (startupProbe && !await startsUp(probed, startupProbe)) {
    return listener.unhealthy();
  }
  listener.started();
  if (!readinessProbe) {
    listener.ready(true);
  }
  await Promise.all([
    readinessProbe && watchVerdict(probed, readinessProbe, false, listener.ready),
    livenessProbe && watchVerdict(probed, livenessProbe, true, (alive) => alive || listener.unhealthy()),
  ]);
}

/** Performs the action of a probe or a lifecycle hook, and says whether it succeeded in time. */
export async function perform({ container, address, process }: Probed, action: KubeObject, timeoutSeconds: number): Promise<boolean> {
  const portOf = ({ port }: KubeObject): number => container.ports?.find(({ name }: KubeObject) => name === port)?.containerPort ?? Number(port);
  const finished = new AbortController();
  const { signal } = finished;
  const attempt = async (): Promise<boolean> => {
    if (action.exec) {
      return (await process.exec(action.exec.command)).code === 0;
    }
    if (action.sleep) {
      return pause(action.sleep.seconds * 1000, signal).then(() => true);
    }
    return new Promise((resolve, reject) => {
      if (action.tcpSocket) {
        net.connect({ host: address, port: portOf(action.tcpSocket), signal }, () => resolve(true)).on('error', reject);
        return;
      }
      const { scheme, path, httpHeaders = [] } = action.httpGet;
      const headers = Object.fromEntries(httpHeaders.map(({ name, value }: KubeObject) => [name, value]));
      // Like kubelet, a probe does not check the certificate.
      const options = { host: address, port: portOf(action.httpGet), path, headers, agent: false, rejectUnauthorized: false, signal };
      (scheme === 'HTTPS' ? https : http).get(options, (response) => {
        response.on('error', reject).on('end', () => resolve(response.statusCode! < 400)).resume();
      }).on('error', reject);
    });
  };
  const giveUp = (): void => finished.abort();
  process.signal.addEventListener('abort', giveUp);
  const passed = !process.signal.aborted
    && await Promise.race([attempt().catch(() => false), pause(timeoutSeconds * 1000, signal).then(() => false)]);
  process.signal.removeEventListener('abort', giveUp);
  giveUp();
  return passed;
}

function probeOnce(probed: Probed, probe: KubeObject): Promise<boolean> {
  return perform(probed, probe, Math.max(probe.timeoutSeconds, LEAST_TIMEOUT_SECONDS));
}

async function startsUp(probed: Probed, probe: KubeObject): Promise<boolean> {
  const deadline = Date.now() + ((probe.initialDelaySeconds ?? 0) + probe.periodSeconds * probe.failureThreshold) * 1000;
  while (!probed.process.signal.aborted && Date.now() < deadline) {
    if (await probeOnce(probed, probe)) {
      return true;
    }
    await pause(EAGER_MS, probed.process.signal);
  }
  return false;
}

/** Calls `changed` whenever a run of results as long as the probe's threshold overturns the verdict. */
async function watchVerdict(probed: Probed, probe: KubeObject, initial: boolean, changed: (verdict: boolean) => void): Promise<void> {
  const { signal } = probed.process;
  let [verdict, eager, run] = [initial, !initial, 0];
  await pause(probed.process.startedAt.getTime() + (probe.initialDelaySeconds ?? 0) * 1000 - Date.now(), signal);
  while (!signal.aborted) {
    const passed = await probeOnce(probed, probe);
    run = passed === verdict ? 0 : run + 1;
    if (run >= (passed ? probe.successThreshold : probe.failureThreshold) && !signal.aborted) {
      [verdict, eager, run] = [passed, false, 0];
      changed(verdict);
    }
    await pause(eager ? EAGER_MS : probe.periodSeconds * 1000, signal);
  }
}
