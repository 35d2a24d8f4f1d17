/** A rule names a requirement, and the keys are sent once. Envoy refuses a request whose requirement it lacks. */
import type { HttpFilter, Level, Packed, Scope } from './filter';
import { NO_RULES, Principal, anyOf, requiring } from './rbac';
import { RESERVED_HEADER_PREFIX } from '../../../../contract/traffic-policy';
import {
  JwtAuthenticationSchema, JwtProviderSchema, JwtRequirementSchema, PerRouteConfigSchema,
} from '../../gen/envoy/extensions/filters/http/jwt_authn/v3/config_pb';
import type { ValueMatcherSchema } from '../../gen/envoy/type/matcher/v3/value_pb';
import type { Jwt, Policy } from '../../model/types';
import { Init, pack } from '../values';

const METADATA_NAMESPACE = 'envoy.filters.http.jwt_authn';
/** OAuth writes these as one string, with spaces between the values. */
const SPACED_CLAIMS = ['scope', 'scp'];

type Value = Init<typeof ValueMatcherSchema>;

export function jwtFilters(level: Level): HttpFilter[] {
  const checking = (scope: Scope): Policy[] => scope.level === level ? scope.policies.filter(({ jwt }) => jwt) : [];
  return [
    {
      name: `jwt.${level}`,
      shared: { typeName: JwtAuthenticationSchema.typeName, define: (scopes) => authentication(scopes.map(checking)) },
      configure: (scope) => {
        const name = requirementName(checking(scope));
        return name ? pack(PerRouteConfigSchema, { requirementSpecifier: { case: 'requirementName', value: name } }) : undefined;
      },
    },
    { name: `claims.${level}`, define: () => NO_RULES, configure: (scope) => requiring(checking(scope).flatMap(claimConditions)) },
  ];
}

/** Envoy may clear a provider's headers on every route of the filter, so it writes a claim under a name that nobody else uses. */
export function carrierOf(header: string): string {
  return RESERVED_HEADER_PREFIX + header;
}

function requirementName(policies: readonly Policy[]): string {
  return policies.map(({ key }) => key).join(' ');
}

/** Of two versions of one policy, the later counts. */
function authentication(groups: readonly Policy[][]): Packed {
  const providers = new Map(groups.flat().map(({ key, jwt }) => [key, jwt!]));
  const requirements = new Map(groups.filter((group) => group.length > 0).map((group) => [requirementName(group), group]));
  return pack(JwtAuthenticationSchema, {
    providers: Object.fromEntries([...providers.keys()].sort().map((key) => [key, provider(key, providers.get(key)!)])),
    requirementMap: Object.fromEntries([...requirements.keys()].sort().map((name) => [name, requirement(requirements.get(name)!)])),
  });
}

function requirement(policies: readonly Policy[]): Init<typeof JwtRequirementSchema> {
  const requirements = policies.map(({ key }) => ({ requiresType: { case: 'providerName', value: key } as const }));
  return requirements.length === 1 ? requirements[0] : { requiresType: { case: 'requiresAll', value: { requirements } } };
}

function provider(key: string, { issuer, audiences, keys, cookie, claimHeaders }: Jwt): Init<typeof JwtProviderSchema> {
  return {
    issuer,
    audiences,
    jwksSourceSpecifier: { case: 'localJwks', value: { specifier: { case: 'inlineString', value: keys } } },
    // Naming the header turns off Envoy's reading of tokens from the query, where they end up in logs.
    fromHeaders: ['Bearer ', 'bearer '].map((valuePrefix) => ({ name: 'authorization', valuePrefix })),
    fromCookies: cookie ? [cookie] : [],
    forward: true,
    requireExpiration: true,
    payloadInMetadata: key,
    claimToHeaders: claimHeaders.map(({ claim, header }) => ({ claimName: claim, headerName: carrierOf(header) })),
  };
}

/** A name with dots is a claim of that name, as a URL is, or else a path into nested claims. */
function claimConditions({ key, jwt }: Policy): Principal[] {
  return jwt!.requiredClaims.map(({ name, values }) => {
    const paths = name.includes('.') && !name.split('.').includes('') ? [[name], name.split('.')] : [[name]];
    const accepted: Value[] = values?.flatMap((value) => holding(name, value)) ?? PRESENT;
    return anyOf(paths.flatMap((path) => accepted.map((value): Principal => ({
      identifier: {
        case: 'metadata',
        value: { filter: METADATA_NAMESPACE, path: [key, ...path].map((each) => ({ segment: { case: 'key', value: each } })), value },
      },
    }))));
  });
}

const inList = (value: Value): Value => ({ matchPattern: { case: 'listMatch', value: { matchPattern: { case: 'oneOf', value } } } });
const ANY_SCALAR: Value = { matchPattern: { case: 'presentMatch', value: true } };
const PRESENT = [ANY_SCALAR, inList(ANY_SCALAR)];

function holding(claim: string, value: string): Value[] {
  const text = (how: 'exact' | 'prefix' | 'suffix' | 'contains', wanted: string): Value =>
    ({ matchPattern: { case: 'stringMatch', value: { matchPattern: { case: how, value: wanted } } } });
  const result = [text('exact', value), inList(text('exact', value))];
  if (value === 'true' || value === 'false') {
    result.push({ matchPattern: { case: 'boolMatch', value: value === 'true' } });
  }
  if (SPACED_CLAIMS.includes(claim)) {
    result.push(text('prefix', `${value} `), text('suffix', ` ${value}`), text('contains', ` ${value} `));
  }
  return result;
}
