/** The schema has the types alone. A wrong value is stored, so that it closes its routes, where a refused policy would leave them open. */
import { GATEWAY_GROUP } from './gateway-api';
import { POLICY_GROUP, POLICY_TARGET_KINDS, TRAFFIC_POLICY } from './traffic-policy';

type Schema = Record<string, unknown>;

const typed = (type: string) => (description?: string): Schema => ({ type, description });
const [text, integer, flag] = ['string', 'integer', 'boolean'].map(typed);
const list = (items: Schema, description?: string): Schema => ({ type: 'array', items, description });
const object = (properties: Record<string, Schema>, description?: string): Schema => ({ type: 'object', properties, description });

const target = {
  ...object({
    group: { ...text(), enum: [GATEWAY_GROUP], default: GATEWAY_GROUP },
    kind: { ...text(), enum: POLICY_TARGET_KINDS },
    name: text(),
    sectionName: text('A listener, or a named rule.'),
  }),
  required: ['kind', 'name'],
};

const SPEC = object({
  targetRefs: { ...list(target, 'Objects of this namespace. A rule may name the policy in an ExtensionRef filter instead.'), maxItems: 16 },
  jwt: object({
    issuer: text(),
    audiences: list(text(), 'A token must have one of them.'),
    keys: object({
      url: text('An https URL of a JSON Web Key Set.'),
      caConfigMap: text("A ConfigMap whose ca.crt verifies the URL's server."),
      inline: text('A JSON Web Key Set.'),
      configMap: text('A ConfigMap with the key jwks.json.'),
      cluster: flag("The keys of this cluster's service-account tokens."),
    }),
    cookie: text('A cookie that may hold the token, besides the Authorization header.'),
    requiredClaims: list(object({ name: text(), values: list(text(), 'The claim must be, or hold, one of them.') })),
    claimHeaders: list(object({ claim: text(), header: text() })),
  }, 'Requires a JSON Web Token.'),
  addresses: object({ allow: list(text()), deny: list(text()) }, "CIDR ranges for the client's address. Deny wins."),
  rateLimit: object({ requests: integer(), per: text('A duration, such as 1m.'), byClientAddress: flag() }, 'Counted by each proxy for itself.'),
  authorizer: object({
    protocol: text('HTTP or GRPC.'),
    backendRef: object({ name: text(), namespace: text(), port: integer() }),
    pathPrefix: text("Put before the request's path."),
    timeout: text(),
    headersToBackend: list(text(), "The headers of its answer that go to the backend. A client's own are removed."),
  }, 'A Service that is asked about each request.'),
  sessionAffinity: object({ cookie: text(), ttl: text() }, 'Keeps a client with one pod.'),
  compression: object({ algorithms: list(text('Gzip or Brotli.')) }),
  maxRequestBodyBytes: integer(),
});

const conditions = list(object({
  type: text(), status: text(), reason: text(), message: text(), observedGeneration: integer(), lastTransitionTime: text(),
}));

const STATUS = object({
  conditions,
  ancestors: list(object({
    ancestorRef: object({ group: text(), kind: text(), namespace: text(), name: text() }),
    controllerName: text(),
    conditions,
  })),
});

const accepted = (field: string): string => `.status.conditions[?(@.type=="Accepted")].${field}`;

export const TRAFFIC_POLICY_CRD = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `trafficpolicies.${POLICY_GROUP}`, labels: { [`${GATEWAY_GROUP}/policy`]: 'Inherited' } },
  spec: {
    group: POLICY_GROUP,
    scope: 'Namespaced',
    names: { kind: TRAFFIC_POLICY.kind, plural: 'trafficpolicies', singular: 'trafficpolicy', categories: ['gateway-api'] },
    versions: [{
      name: 'v1alpha1',
      served: true,
      storage: true,
      subresources: { status: {} },
      additionalPrinterColumns: [
        { name: 'Accepted', type: 'string', jsonPath: accepted('status') },
        { name: 'Reason', type: 'string', jsonPath: accepted('reason') },
      ],
      schema: { openAPIV3Schema: { ...object({ spec: SPEC, status: STATUS }), required: ['spec'] } },
    }],
  },
};
