import type { Logger } from 'pino';
import { Gauge, type Registry } from 'prom-client';
import { type CaState, decodeState, encodeState, phaseOf } from './ca-state';
import { fingerprint, suppliedCredential } from './credential';
import { createRoot } from './issuer';
import { type Wish, adopt, advance, isOverdue, needsNewRoot } from './rotation';
import { type ServingCertificate, expiresAtMs, servingCertificate } from './serving-certificate';
import { CA_SECRET_NAME } from '../../../contract/gateway';
import { Informer, type KubeClient, type KubeObject, WorkQueue, isConflict, sleep } from '../../kube';

/** A new value of this annotation on the CA Secret starts a rotation. */
const ROTATE_ANNOTATION = 'eks-access.dev/rotate';
const SECRET_TYPE = { apiVersion: 'v1', kind: 'Secret' } as const;
const STABLE_CHECK_MS = 10_000;
const ROTATING_CHECK_MS = 1_000;
const CATCH_UP_CHECK_MS = 250;
const WAITING_LOG_MS = 60_000;

export interface AuthorityOptions {
  readonly client: KubeClient;
  readonly namespace: string;
  readonly serverName: string;
  /** The name of the user's Secret. Without one, the leader makes the roots. */
  readonly suppliedSecret?: string;
  readonly rootLifetimeMs: number;
  readonly log: Logger;
  readonly registry: Registry;
}

/** Every replica follows the CA Secret and keeps a serving certificate from it. The leader also writes it. */
export class CertificateAuthority {
  private readonly stored: Informer;
  private readonly supplied?: Informer;
  private readonly follower = new WorkQueue({
    concurrency: 1,
    reconcile: () => this.follow(),
    onError: (_, err) => this.options.log.error({ err }, "Cannot issue the server's certificate"),
    maxDelayMs: STABLE_CHECK_MS,
  });
  private leader?: WorkQueue;
  /** The last good state, and the certificate that was made from it. */
  private good?: { readonly state: CaState; readonly serving: ServingCertificate };
  private readonly listeners: (() => void)[] = [];
  /** What is wrong with each Secret, by name. */
  private readonly problems = new Map<string, string>();
  private readonly gauges: Record<'problem' | 'phase' | 'awaited' | 'expiry', Gauge>;
  private loggedWaitingAtMs = 0;

  public constructor(private readonly options: AuthorityOptions) {
    const { client, namespace, suppliedSecret, log } = options;
    const watch = (name: string): Informer => new Informer(client, {
      ...SECRET_TYPE,
      namespace,
      fieldSelector: `metadata.name=${name}`,
      onChange: () => [this.follower, this.leader].forEach((queue) => queue?.add('')),
      onError: (error) => log.warn({ secret: name, error: error.message }, 'A watch failed'),
    });
    this.stored = watch(CA_SECRET_NAME);
    this.supplied = suppliedSecret ? watch(suppliedSecret) : undefined;
    const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
      new Gauge({ name, help, labelNames, registers: [options.registry] });
    this.gauges = {
      problem: gauge('xds_ca_secret_invalid', 'Whether the Secret cannot be used', 'secret'),
      phase: gauge('xds_root_rotation_phase', '0: stable, 1: publishing, 2: switching'),
      awaited: gauge('xds_root_rotation_awaited', 'How many proxies, ConfigMaps and replicas the rotation waits for (leader only)'),
      expiry: gauge('xds_ca_expiry_timestamp_seconds', 'When the CA, or the supplied certificate, expires'),
    };
  }

  /** Undefined until the leader has written the Secret. */
  public get state(): CaState | undefined {
    return this.good?.state;
  }

  public get serving(): ServingCertificate | undefined {
    return this.good?.serving;
  }

  /** Hears of each new state and each new serving certificate. */
  public onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** Resolves once the Secrets have been read, whether or not they exist. */
  public async start(signal: AbortSignal): Promise<void> {
    for (const informer of [this.stored, this.supplied]) {
      void informer?.run(signal);
    }
    await Promise.all([this.stored.synced, this.supplied?.synced]);
    this.follower.add('');
    void this.follower.run(signal);
  }

  /** Waits until `state` is what the API server holds. A new leader whose watch lags would otherwise hand out an old set of roots. */
  public async caughtUp(signal: AbortSignal): Promise<void> {
    const { client, namespace } = this.options;
    while (!signal.aborted) {
      const live = await client.get({ ...SECRET_TYPE, namespace, name: CA_SECRET_NAME }, { signal }).catch(() => null);
      const stored = this.storedState();
      const isCached = live !== null && live?.metadata.resourceVersion === this.secret()?.metadata.resourceVersion;
      if (isCached && (!stored || (this.good && isSame(stored, this.good.state)))) {
        return;
      }
      await sleep(CATCH_UP_CHECK_MS, signal);
    }
  }

  /** `awaited` names whatever keeps a rotation in its present phase. */
  public async lead(awaited: (state: CaState) => Promise<string[]>, signal: AbortSignal): Promise<void> {
    this.leader = new WorkQueue({
      concurrency: 1,
      reconcile: async () => ({ requeueAfterMs: await this.step(awaited, signal) }),
      // A conflict means that the cache is a moment behind our own write.
      onError: (_, error) => isConflict(error) || this.options.log.error({ error: error.message }, 'Cannot write the CA Secret'),
      maxDelayMs: STABLE_CHECK_MS,
    });
    this.leader.add('');
    await this.leader.run(signal);
    this.leader = undefined;
    this.gauges.awaited.set(0);
  }

  private async follow(): Promise<{ requeueAfterMs: number }> {
    this.suppliedWish();
    const state = this.storedState() ?? this.good?.state;
    const before = this.good;
    if (state) {
      const reusable = before?.state.current.certificate === state.current.certificate
        && before.state.current.root === state.current.root
        && Date.now() < before.serving.renewAtMs;
      const serving = reusable ? before.serving : await servingCertificate(state.current, this.options.serverName, Date.now());
      if (!reusable || !isSame(before.state, state)) {
        this.good = { state, serving };
        this.gauges.phase.set(['Stable', 'Publishing', 'Switching'].indexOf(phaseOf(state)));
        this.gauges.expiry.set(expiresAtMs(state.current) / 1000);
        this.options.log.info({ phase: phaseOf(state), root: serving.root, renewed: !reusable }, 'Following the CA Secret');
        this.listeners.forEach((listener) => listener());
      }
    }
    return { requeueAfterMs: STABLE_CHECK_MS };
  }

  /** Makes at most one write, and resolves to the time until the next look. */
  private async step(awaited: (state: CaState) => Promise<string[]>, signal: AbortSignal): Promise<number> {
    const secret = this.secret();
    // A Secret that was deleted comes back from memory, since a new root would shut every proxy out for a while.
    const state = secret ? this.storedState() : this.good?.state;
    if (secret && !state) {
      return STABLE_CHECK_MS;
    }
    const wish = this.supplied ? this.suppliedWish() : await this.generatedWish(state, secret?.metadata.annotations?.[ROTATE_ANNOTATION] ?? '');
    let next = wish ? adopt(state, wish, Date.now()) : state;
    const waiting = state && next === state && phaseOf(state) !== 'Stable' ? await awaited(state) : undefined;
    this.gauges.awaited.set(waiting?.length ?? 0);
    if (state && waiting) {
      if (waiting.length === 0 || isOverdue(state, Date.now())) {
        next = advance(state, Date.now());
      } else if (Date.now() - this.loggedWaitingAtMs > WAITING_LOG_MS) {
        this.loggedWaitingAtMs = Date.now();
        this.options.log.info({ phase: phaseOf(state), count: waiting.length, awaited: waiting.slice(0, 20) }, 'The root rotation is waiting');
      }
    }
    if (next && (next !== state || !secret)) {
      await this.write(next, secret, signal);
    }
    return waiting ? ROTATING_CHECK_MS : STABLE_CHECK_MS;
  }

  private async write(state: CaState, secret: KubeObject | undefined, signal: AbortSignal): Promise<void> {
    const { client, namespace, log } = this.options;
    const data = Object.fromEntries(Object.entries(encodeState(state)).map(([key, value]) => [key, Buffer.from(value).toString('base64')]));
    // Either write fails if another has been made since the state was read.
    await (secret
      ? client.replace({ ...secret, data }, { signal })
      : client.create({ ...SECRET_TYPE, metadata: { namespace, name: CA_SECRET_NAME }, data }, { signal }));
    log.info({ phase: phaseOf(state), root: fingerprint((state.next ?? state.current).root) }, 'Wrote the CA Secret');
  }

  private async generatedWish(state: CaState | undefined, request: string): Promise<Wish | undefined> {
    if (!needsNewRoot(state, request, Date.now())) {
      return undefined;
    }
    const root = await createRoot(Date.now(), this.options.rootLifetimeMs);
    return { credential: { ...root, root: root.certificate }, source: 'generated', request };
  }

  private suppliedWish(): Wish | undefined {
    const { suppliedSecret, namespace, serverName } = this.options;
    return suppliedSecret === undefined ? undefined : this.reporting(suppliedSecret, (): Wish => {
      const secret = this.supplied!.get(namespace, suppliedSecret);
      if (!secret) {
        throw new Error('it does not exist. Create it with tls.crt and tls.key');
      }
      return { credential: suppliedCredential(decoded(secret), serverName, Date.now()), source: 'supplied', request: '' };
    });
  }

  private secret(): KubeObject | undefined {
    return this.stored.get(this.options.namespace, CA_SECRET_NAME);
  }

  private storedState(): CaState | undefined {
    const secret = this.secret();
    return this.reporting(CA_SECRET_NAME, () => secret && decodeState(decoded(secret)));
  }

  /** A bad Secret changes nothing: it is logged once, and shown in a metric for as long as it stays bad. */
  private reporting<T>(name: string, read: () => T): T | undefined {
    try {
      const value = read();
      this.problems.delete(name);
      this.gauges.problem.set({ secret: name }, 0);
      return value;
    } catch (error) {
      const problem = (error as Error).message;
      if (this.problems.get(name) !== problem) {
        this.options.log.error({ secret: `${this.options.namespace}/${name}`, problem }, 'Cannot use a Secret');
      }
      this.problems.set(name, problem);
      this.gauges.problem.set({ secret: name }, 1);
      return undefined;
    }
  }
}

function decoded(secret: KubeObject): Record<string, string> {
  return Object.fromEntries(Object.entries<string>(secret.data ?? {}).map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]));
}

function isSame(a: CaState, b: CaState): boolean {
  return JSON.stringify(encodeState(a)) === JSON.stringify(encodeState(b));
}
