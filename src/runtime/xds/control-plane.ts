import * as os from 'node:os';
import { aborted } from 'node:util';
import { Gauge } from 'prom-client';
import { ADS_DEFINITION, AdsService } from './ads/service';
import { Gate } from './auth/gate';
import { OwnerChain } from './auth/owner-chain';
import type { TokenVerifier } from './auth/token';
import { API_TIMEOUT_MS, createVerifier } from './auth/verifiers';
import { CertificateAuthority } from './certificates/authority';
import { type CaState, trustedRoots } from './certificates/ca-state';
import { fleetOf } from './certificates/fleet';
import { type TrustReport, TrustObserver, awaited } from './certificates/trust';
import { GatewayController } from './controller';
import type { XdsEndpoint } from './deployer/bootstrap';
import { ProxyDeployer } from './deployer/deployer';
import { type XdsOptions, isWildcard } from './options';
import { ProxyObjects } from './proxy-objects';
import { Acceptor } from './server/acceptor';
import { XdsServer } from './server/xds-server';
import { CONTROL_PLANE_NAME, XDS_PORT } from '../../contract/gateway';
import { LeadershipLostError, runAsLeader, sleep } from '../kube';
import type { Program } from '../program';

const TRUST_TOPIC = 'trust';

/** The parts that every replica has. */
interface Replica {
  readonly program: Program;
  readonly namespace: string;
  readonly controller: GatewayController;
  readonly objects: ProxyObjects;
  /** Undefined without TLS. */
  readonly authority?: CertificateAuthority;
}

/** Runs one replica until the program's signal aborts. */
export async function runControlPlane(program: Program, options: XdsOptions, ownToken?: string): Promise<void> {
  const { client, log, registry, signal } = program;
  const namespace = options.namespace ?? program.namespace;
  const serverName = `${CONTROL_PLANE_NAME}.${namespace}.svc`;
  const xds = { ...advertised(options, program.inCluster, serverName), serverName: options.tls ? serverName : undefined };
  const budget = { route: options.maxRouteBytes, namespace: options.maxNamespaceBytes };
  const controller = new GatewayController({ client, namespace, replicaId: program.identity, ipv6: options.ipv6, budget, log, registry });
  const objects = new ProxyObjects(client, log);
  const rootLifetimeMs = options.rootLifetime * 86_400_000;
  const authority = options.tls
    ? new CertificateAuthority({ client, namespace, serverName, suppliedSecret: options.caSecret, rootLifetimeMs, log, registry })
    : undefined;
  const replica: Replica = { program, namespace, controller, objects, authority };
  const deployer = new ProxyDeployer({
    client,
    controller,
    objects,
    settings: { image: options.proxyImage, audience: options.audience, tokenLifetimeSeconds: options.tokenLifetime, xds },
    roots: () => authority ? authority.state && trustedRoots(authority.state) : [],
    log,
  });
  authority?.onChange(() => deployer.redeployAll());

  const verifying = createVerifier({ client, audience: options.audience, tokenReview: options.tokenReview ?? false, ownToken, log, signal });
  const started = Promise.all([verifying, controller.start(signal), objects.start(signal), authority?.start(signal)]);
  await Promise.race([started, aborted(signal, program)]);
  signal.throwIfAborted();
  await Promise.all([serve(replica, await verifying, options), lead(replica, deployer), controller.stopped]);
}

function advertised({ advertise, listen }: XdsOptions, inCluster: boolean, serverName: string): XdsEndpoint {
  if (advertise || inCluster) {
    // The last dot spares the cluster's DNS a query for each search domain.
    return advertise ?? { host: `${serverName}.cluster.local.`, port: XDS_PORT };
  }
  if (isWildcard(listen.host) || listen.port === 0) {
    throw new Error('Proxies cannot dial the --listen address. Give one that they can reach with --advertise HOST:PORT.');
  }
  return { host: listen.host, port: listen.port };
}

/** Opens the port only now, with the caches full and a certificate in hand, so that no proxy can get half a configuration. */
async function serve(replica: Replica, verifier: TokenVerifier, options: XdsOptions): Promise<void> {
  const { program: { log, registry, signal, readyWhen }, controller, authority } = replica;
  if (authority && !authority.serving) {
    await Promise.race([new Promise<void>((resolve) => authority.onChange(resolve)), aborted(signal, replica)]);
  }
  if (signal.aborted) {
    return;
  }
  const acceptor = new Acceptor({ certificate: authority?.serving, log, registry });
  const gate = createGate(replica, verifier, acceptor);
  const ads = new AdsService({ configs: controller.configs, log, registry });
  const server = new XdsServer({
    gate,
    acceptor,
    service: ADS_DEFINITION,
    handlers: { StreamAggregatedResources: ads.stateOfTheWorld, DeltaAggregatedResources: ads.delta },
    maxRequestBytes: options.maxRequestBytes,
    log,
  });
  authority?.onChange(() => acceptor.use(authority.serving!));
  const port = await server.listen(options.listen.host, options.listen.port);
  readyWhen(() => true);
  log.info({ port, tls: options.tls }, 'Serving xDS');
  await (authority ? reportTrust(replica, authority, gate, port) : aborted(signal, replica));
  await server.close();
}

function ownerChain({ program: { client }, controller, objects }: Replica): OwnerChain {
  return new OwnerChain({
    cached: (kind, namespace, name) => objects.get(kind, namespace, name),
    gatewayUid: (namespace, name) => controller.gateway(namespace, name)?.uid,
    read: (ref) => client.get(ref, { timeoutMs: API_TIMEOUT_MS }),
  });
}

function createGate(replica: Replica, verifier: TokenVerifier, acceptor: Acceptor): Gate {
  const { program: { log, registry }, controller, objects } = replica;
  const chain = ownerChain(replica);
  const gate = new Gate({
    verifier,
    identify: (token) => chain.identify(token),
    connectionOf: (call) => acceptor.connectionFrom(call.getConnectionInfo()),
    log,
    registry,
  });
  const changed = (uid: string): void => {
    chain.forget(uid);
    gate.recheck(uid);
  };
  objects.onChange(({ object }) => changed(object.metadata.uid!));
  const uids = new Map(controller.gateways().map(({ namespace, name, uid }) => [`${namespace}/${name}`, uid]));
  controller.onGateway((namespace, name) => {
    const key = `${namespace}/${name}`;
    const [before, now] = [uids.get(key), controller.gateway(namespace, name)?.uid];
    if (now) {
      uids.set(key, now);
    } else {
      uids.delete(key);
    }
    if (before && before !== now) {
      changed(before);
    }
  });
  return gate;
}

async function reportTrust({ program: { signal }, controller }: Replica, authority: CertificateAuthority, gate: Gate, port: number): Promise<void> {
  const observer = new TrustObserver(`${os.hostname()}:${port}`);
  gate.onAdmitted((stream) => observer.admitted(stream));
  while (!signal.aborted) {
    controller.reports.publish(TRUST_TOPIC, observer.observe(authority.state!, authority.serving!.root, gate.streams()));
    await sleep(1000, signal);
  }
}

/** A replica that loses the lease goes on serving, and stands again. */
async function lead(replica: Replica, deployer: ProxyDeployer): Promise<void> {
  const { program: { client, log, registry, signal, identity }, namespace, controller, objects, authority } = replica;
  const leader = new Gauge({ name: 'xds_leader', help: 'Whether this replica leads', registers: [registry] });
  const onError = (error: Error): void => log.warn({ error: error.message }, 'Cannot read or write the lease');
  const chain = ownerChain(replica);
  const stragglers = async (state: CaState): Promise<string[]> =>
    awaited(state, controller.reports.read<TrustReport>(TRUST_TOPIC), await fleetOf(objects, controller, chain));
  while (!signal.aborted) {
    try {
      await runAsLeader(client, { namespace, name: CONTROL_PLANE_NAME, identity, signal, onError }, async (term) => {
        log.info('Leading');
        leader.set(1);
        await authority?.caughtUp(term);
        await Promise.all([
          controller.lead(term),
          deployer.lead(term),
          authority?.lead(stragglers, term),
        ]);
      });
    } catch (error) {
      if (!(error instanceof LeadershipLostError)) {
        throw error;
      }
      log.warn('Lost the lease');
    } finally {
      leader.set(0);
    }
  }
}
