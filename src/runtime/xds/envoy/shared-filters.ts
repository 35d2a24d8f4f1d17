import { HTTP_FILTERS } from './filters';
import type { Scope } from './filters/filter';
import { encode } from '../ads/protobuf';
import { XdsResource } from '../ads/resource';
import { TypedExtensionConfigSchema } from '../gen/envoy/config/core/v3/extension_pb';
import type { GatewayState } from '../model/translator';
import type { ObjectVersion, Policy } from '../model/types';

type Policies = readonly Policy[];

/** The settings of the filters that hold keys and rate limits for all of a Gateway's routes. */
export class SharedFilters {
  private scopes: Scope[] = [];
  private subjects = new Map<string, ObjectVersion>();
  private built?: XdsResource[];

  /** They keep what the last version had too: they arrive before the routes, which go on naming that until they are replaced. */
  public resources(state: GatewayState): XdsResource[] {
    const scopes = scopesOf(state);
    if (this.built && scopes.length === this.scopes.length && scopes.every(({ policies }, index) => policies === this.scopes[index].policies)) {
      return this.built;
    }
    const all = [...this.scopes, ...scopes];
    const subjects = new Map(scopes.flatMap(({ policies }) => policies).map(({ key, version }) =>
      [`${key} ${version}`, this.subjects.get(`${key} ${version}`) ?? { key, version }]));
    [this.scopes, this.subjects] = [scopes, subjects];
    this.built = HTTP_FILTERS.flatMap(({ name, shared }) => {
      const bytes = shared && encode(TypedExtensionConfigSchema, { name, typedConfig: shared.define(all) });
      return bytes ? [new XdsResource('extension', name, [bytes], { subjects: () => [...subjects.values()] })] : [];
    });
    return this.built;
  }

  /** Call when a proxy has rejected something, so that it is not carried over. */
  public forget(): void {
    this.scopes = [];
    this.built = undefined;
  }
}

function scopesOf({ model, routes }: GatewayState): Scope[] {
  const shares = (policies: Policies = []): boolean => policies.some(({ jwt, rateLimit }) => jwt ?? rateLimit);
  const rules = [...routes.values()].flatMap(({ withPolicies }) => [...withPolicies].flatMap((route) => route.rules));
  return [
    ...model.listeners.filter(({ policies }) => shares(policies)).map(({ policies }): Scope => ({ level: 'listener', policies })),
    ...rules.filter(({ policies }) => shares(policies)).map(({ policies }): Scope => ({ level: 'rule', policies: policies! })),
  ];
}
