import { GatewayConfig } from './gateway-config';
import type { ConfigSource } from '../ads/config';
import type { Rejection } from '../model/inputs';
import type { Changes, Translator } from '../model/translator';

export interface ConfigEvents {
  acknowledgementChanged(): void;
  rejected(rejection: Rejection): void;
}

/** The Envoy configuration of every Gateway, kept in step with the model. */
export class Configs implements ConfigSource {
  public readonly ready: Promise<void>;

  private readonly byUid = new Map<string, GatewayConfig>();
  private announceReady!: () => void;

  constructor(private readonly translator: Translator, private readonly events: ConfigEvents) {
    this.ready = new Promise((resolve) => this.announceReady = resolve);
  }

  public get(gatewayUid: string): GatewayConfig | undefined {
    return this.byUid.get(gatewayUid);
  }

  public entries(): Iterable<[string, GatewayConfig]> {
    return this.byUid;
  }

  /** The first call must come from full caches: it lets the streams begin. */
  public apply({ defined, removed, routed, backends }: Changes): void {
    removed.forEach(({ model }) => this.byUid.delete(model.uid));
    for (const state of new Set([...defined, ...routed, ...backends.keys()])) {
      if (removed.has(state)) {
        continue;
      }
      const gatewayUid = state.model.uid;
      const config = this.byUid.get(gatewayUid) ?? new GatewayConfig(state, {
        acknowledgementChanged: () => this.events.acknowledgementChanged(),
        reject: ({ key, version }, message) => this.events.rejected({ gatewayUid, key, version, message }),
      });
      this.byUid.set(gatewayUid, config);
      config.update(defined.has(state) || routed.has(state), backends.get(state) ?? [], (name) => this.translator.backend(state, name));
    }
    this.announceReady();
  }
}
