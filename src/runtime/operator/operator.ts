import { setMaxListeners } from 'node:events';
import { Controller } from './controller/controller';
import { Renderer } from './generate';
import { Connections } from './identity/connections';
import { Settings } from './settings';
import { OPERATOR_NAME, divideMemory } from '../../contract/operator';
import { backoffDelay, runAsLeader, sleep } from '../kube';
import { Program } from '../program';

/** How long the passes in hand may go on after SIGTERM. */
const GRACE_MS = 10_000;
/** More than the namespaces' shares come to, so that a request within its share never waits for a socket. */
const MAX_SOCKETS = 2048;

/** Runs the operator until the program's signal aborts. */
export async function runOperator(program: Program, settings: Settings, searchPath: string | undefined): Promise<void> {
  const { client, log, signal } = program;
  if (!settings.identities.defaultServiceAccount) {
    log.warn("There is no --default-service-account, so whoever may create a Component has the operator's own rights");
  }
  const clusterId = await findClusterId(program);
  let controller: Controller | undefined;
  // A standby is ready too, or a rolling update could never replace the leader.
  program.readyWhen(() => controller?.hasSynced ?? settings.leaderElect);

  const work = async (term: AbortSignal, beforeWrite?: () => void): Promise<void> => {
    const abandon = new AbortController();
    setMaxListeners(0, abandon.signal);
    // Once the lease is lost, another process may be at work already.
    term.addEventListener('abort', () => setTimeout(() => abandon.abort(term.reason), signal.aborted ? GRACE_MS : 0));
    const { renderers: processes, rendererMiB: memoryMiB } = divideMemory(settings.memoryMiB);
    const renderer = new Renderer({ searchPath, timeoutMs: settings.renderTimeoutMs, processes, memoryMiB });
    const fenced = client.separate({ maxSockets: MAX_SOCKETS, beforeWrite });
    const connections = new Connections(fenced, { onRequest: program.onRequest, beforeWrite });
    try {
      controller = new Controller({ program, connections, settings, renderer, clusterId, abandon: abandon.signal });
      await controller.run(term);
    } finally {
      await renderer.close();
      fenced.close();
    }
  };
  if (!settings.leaderElect) {
    return work(signal);
  }
  const lease = { namespace: settings.leaderElectionNamespace ?? program.namespace, name: OPERATOR_NAME, identity: program.identity };
  log.info({ lease }, 'Waiting for the lease');
  return runAsLeader(client, { ...lease, signal, onError: (error) => log.warn({ error: error.message }, 'Cannot read or renew the lease') }, work);
}

async function findClusterId({ client, log, signal }: Program): Promise<string> {
  for (let attempt = 0; ; attempt++) {
    signal.throwIfAborted();
    try {
      const namespace = await client.request({ method: 'GET', path: '/api/v1/namespaces/kube-system', signal });
      return namespace.metadata.uid;
    } catch (error) {
      log.warn({ error: (error as Error).message }, 'Cannot read the namespace kube-system, whose uid identifies the cluster');
      await sleep(backoffDelay(attempt, 250, 10_000), signal);
    }
  }
}
