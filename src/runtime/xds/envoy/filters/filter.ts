/**
 * What an HTTP filter must say to be in the list.
 *
 * Every listener has every filter, most of them off, and a route table turns them on. So a guard and its route reach a proxy in one
 * resource, and a new policy closes no connection.
 */
import type { AnySchema } from '@bufbuild/protobuf/wkt';
import type { ProxyParameters } from '../../../../contract/proxy-parameters';
import { FilterConfigSchema } from '../../gen/envoy/config/route/v3/route_components_pb';
import type { Cors, Policy } from '../../model/types';
import { Init, pack } from '../values';

export type Packed = Init<typeof AnySchema>;

/** A filter's settings on a route replace those on its host. So a guard has one instance for each level, and both run. */
export type Level = 'listener' | 'rule';

/** A listener, or a rule. */
export interface Scope {
  readonly level: Level;
  readonly policies: readonly Policy[];
  readonly cors?: Cors;
  readonly forgeable?: readonly string[];
}

export interface HttpFilter {
  readonly name: string;
  /** In place of `define`: settings that follow from all of a Gateway's policies, and are sent as a resource of their own. */
  readonly shared?: { readonly typeName: string; define(scopes: readonly Scope[]): Packed };
  readonly alwaysOn?: boolean;
  /** It waits for the end of a request, which a WebSocket does not have. */
  readonly buffers?: boolean;
  /** Its settings in the listener. Undefined leaves it out. */
  define?(parameters: ProxyParameters): Packed | undefined;
  /** Its settings for a scope. Undefined leaves it off. */
  configure?(scope: Scope): Packed | undefined;
}

/** Turns a filter on, with the settings that it has. */
export const ON = pack(FilterConfigSchema, { config: {} });
export const OFF = pack(FilterConfigSchema, { disabled: true });
