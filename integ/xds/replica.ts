import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import pino from 'pino';
import { Registry } from 'prom-client';
import { KubeClient } from '../../src/runtime/kube';
import { AdsService } from '../../src/runtime/xds/ads/service';
import { GatewayController } from '../../src/runtime/xds/controller';
import { serveAds } from '../../test/runtime/xds/ads/server';
import { ControlPlane } from '../bed/control-plane';

/** A controller and its ADS service in this process, without the gate and the deployer. */
export class Replica {
  public readonly client: KubeClient;
  public readonly controller: GatewayController;
  public port = 0;

  private readonly registry = new Registry();
  private readonly ads: AdsService;
  private readonly running = new AbortController();
  private leading?: Promise<void>;

  public constructor(plane: ControlPlane, namespace: string, ipv6: boolean = false) {
    setMaxListeners(0, this.running.signal);
    const { cert, key } = plane.adminKeyPair;
    const shared = { log: pino({ level: 'silent' }), registry: this.registry };
    this.client = new KubeClient({ server: plane.server, ca: plane.ca, cert, key });
    this.controller = new GatewayController({ client: this.client, namespace, replicaId: randomUUID(), ipv6, ...shared });
    this.ads = new AdsService({ configs: this.controller.configs, ...shared });
  }

  /** Opens the port before the caches are full, which the program itself does not. */
  public async start(port?: number): Promise<this> {
    await this.listen(port);
    await this.controller.start(this.running.signal);
    return this;
  }

  public async listen(port?: number): Promise<void> {
    this.port = await serveAds(this.ads, this.running.signal, port);
  }

  public lead(): this {
    this.leading = this.controller.lead(this.running.signal);
    return this;
  }

  public async metric(name: string, type?: string): Promise<number> {
    const { values } = await this.registry.getSingleMetric(name)!.get();
    return values.filter(({ labels }) => !type || labels.type === type).reduce((sum, { value }) => sum + value, 0);
  }

  public async stop(): Promise<void> {
    this.running.abort();
    await Promise.all([this.leading, this.controller.stopped]);
    this.client.close();
  }
}
