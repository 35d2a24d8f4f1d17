import type { Inputs } from './model/inputs';
import { readKeySet } from './model/jwt';
import type { KeySet, KeySource } from './model/types';
import { MAX_KEY_SET_BYTES } from '../../contract/traffic-policy';
import { readAtMost, send } from '../http';
import { KubeClient, WorkQueue } from '../kube';
import type { Logger } from '../program';

const FETCH_TIMEOUT_MS = 5000;
/** An issuer publishes a new key well before it signs with it. */
const REFRESH_MS = 300_000;
/** How long the last keys stay in use while their server cannot be reached. */
const MAX_AGE_MS = 1_800_000;

export interface KeySetsOptions {
  readonly client: KubeClient;
  readonly inputs: Inputs;
  readonly log: Logger;
  /** Hears that `inputs` have new keys. */
  readonly onChange: () => void;
}

/** Fetches the keys that TrafficPolicies name. Proxies get them with their configuration, and so need no way out of the cluster. */
export class KeySets {
  private readonly queue: WorkQueue;
  private readonly fetchedAt = new Map<string, number>();
  private wanted = new Map<string, KeySource>();

  constructor(private readonly options: KeySetsOptions) {
    this.queue = new WorkQueue({
      concurrency: 16,
      baseDelayMs: 500,
      maxDelayMs: 30_000,
      reconcile: async (key, signal) => this.wanted.has(key) ? this.refresh(key, signal).then(() => ({ requeueAfterMs: REFRESH_MS })) : undefined,
      onError: (key, error) => options.log.warn({ url: this.wanted.get(key)?.url, reason: error.message }, 'Could not fetch a key set'),
    });
  }

  /** Call after each translation. */
  public follow(): void {
    const before = this.wanted;
    this.wanted = this.options.inputs.wantedKeySets();
    [...this.wanted.keys()].filter((key) => !before.has(key)).forEach((key) => this.queue.add(key));
    for (const key of [...before.keys()].filter((each) => !this.wanted.has(each))) {
      this.queue.forget(key);
      this.fetchedAt.delete(key);
    }
  }

  /** Tries each once, so that a replica that has just started does not close routes whose keys it merely lacks yet. */
  public async prime(signal: AbortSignal): Promise<void> {
    await Promise.allSettled([...this.wanted.keys()].map((key) => this.refresh(key, signal)));
  }

  public run(signal: AbortSignal): Promise<void> {
    return this.queue.run(signal);
  }

  private async refresh(key: string, signal: AbortSignal): Promise<void> {
    const { inputs, onChange } = this.options;
    try {
      inputs.setKeySet(key, await this.fetch(this.wanted.get(key)!, AbortSignal.any([signal, AbortSignal.timeout(FETCH_TIMEOUT_MS)])));
      this.fetchedAt.set(key, performance.now());
    } catch (error) {
      if (performance.now() - (this.fetchedAt.get(key) ?? -Infinity) > MAX_AGE_MS) {
        inputs.setKeySet(key, { error: (error as Error).message });
      }
      throw error;
    } finally {
      onChange();
    }
  }

  private async fetch({ url, authorities }: KeySource, signal: AbortSignal): Promise<KeySet> {
    if (url === undefined) {
      // Discovery answers 406 to a client that accepts JSON alone.
      const get = (path: string): Promise<any> => this.options.client.request({ method: 'GET', path, accept: '*/*', signal });
      const [keys, { issuer }] = await Promise.all([get('/openid/v1/jwks'), get('/.well-known/openid-configuration')]);
      return { keys: readKeySet(JSON.stringify(keys)), issuer };
    }
    const response = await send(new URL(url), { ca: authorities, signal });
    if (response.statusCode !== 200) {
      response.destroy();
      throw new Error(`the server answered ${response.statusCode}`);
    }
    const body = await readAtMost(response, MAX_KEY_SET_BYTES);
    if (!body) {
      throw new Error(`the key set is larger than ${MAX_KEY_SET_BYTES} bytes`);
    }
    return { keys: readKeySet(body.toString()) };
  }
}
