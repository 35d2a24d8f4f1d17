/** The parts of Envoy's RBAC filter, which judges paths, addresses and claims. */
import type { Packed } from './filter';
import { PrincipalSchema, RBACSchema as RulesSchema, RBAC_Action } from '../../gen/envoy/config/rbac/v3/rbac_pb';
import { RBACPerRouteSchema, RBACSchema } from '../../gen/envoy/extensions/filters/http/rbac/v3/rbac_pb';
import { Init, pack } from '../values';

export type Principal = Init<typeof PrincipalSchema>;

export const allOf = (ids: Principal[]): Principal => ({ identifier: { case: 'andIds', value: { ids } } });
export const anyOf = (ids: Principal[]): Principal => ({ identifier: { case: 'orIds', value: { ids } } });
export const not = (value: Principal): Principal => ({ identifier: { case: 'notId', value } });

/** Admits what fits the principal, and refuses the rest. */
export function admitting(principal: Principal): Init<typeof RulesSchema> {
  return { action: RBAC_Action.ALLOW, policies: { guard: { permissions: [{ rule: { case: 'any', value: true } }], principals: [principal] } } };
}

/** A filter whose rules come from the routes. */
export const NO_RULES = pack(RBACSchema, {});

/** Undefined if there are no conditions. */
export function requiring(conditions: Principal[]): Packed | undefined {
  return conditions.length > 0 ? pack(RBACPerRouteSchema, { rbac: { rules: admitting(allOf(conditions)) } }) : undefined;
}
