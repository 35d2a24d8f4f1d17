/** The two variants of the protocol: how each states a subscription, and how each frames a response. */
import { encode, textField } from './protobuf';
import { XdsResource, ResourceType, TYPE_URLS, contentHash } from './resource';
import type { Catalog, Subscription, Update } from './subscription';
import { ClusterLoadAssignmentSchema } from '../gen/envoy/config/endpoint/v3/endpoint_pb';
import {
  DeltaDiscoveryRequest, DeltaDiscoveryResponseSchema, DiscoveryRequest, DiscoveryResponseSchema,
} from '../gen/envoy/service/discovery/v3/discovery_pb';

export type AnyRequest = DiscoveryRequest | DeltaDiscoveryRequest;

export interface Variant<Request extends AnyRequest> {
  readonly name: string;
  /** Whether a first request comes from a client that has been configured before. */
  resumes(request: Request): boolean;
  subscribe(subscription: Subscription, request: Request, stale: boolean): void;
  /** What to say for a difference. */
  contents(type: ResourceType, difference: Update, subscription: Subscription, catalog: Catalog): Update;
  frame(type: ResourceType, update: Update, nonce: string): Buffer;
}

/** A response of these types is complete in the state-of-the-world variant, and Envoy applies each resource of it on its own. */
export function isRootType(type: ResourceType): boolean {
  return type === 'cluster' || type === 'listener';
}

export const STATE_OF_THE_WORLD: Variant<DiscoveryRequest> = {
  name: 'sotw',
  resumes: (request) => request.versionInfo !== '',
  subscribe(subscription, request, stale) {
    // The client repeats its list when it answers the newer response.
    if (!stale) {
      subscription.replace(request.resourceNames);
    }
  },
  contents(type, { resources, removed }, subscription, catalog) {
    if (isRootType(type)) {
      return { resources: [...subscription.held.keys()].sort().flatMap((name) => catalog.get(name) ?? []), removed };
    }
    // This variant cannot say that endpoints do not exist, and a cluster would wait for them for ever.
    return { resources: type === 'endpoint' && removed.length > 0 ? [...resources, ...removed.map(noEndpoints)] : resources, removed: [] };
  },
  frame(type, { resources }, nonce) {
    const fields = DiscoveryResponseSchema.field;
    const version = resources.length === 1 ? resources[0].version : contentHash(resources.map((resource) => resource.version).sort().join());
    return Buffer.concat([
      textField(fields.versionInfo, version),
      ...resources.map((resource) => resource.stateOfTheWorldBytes),
      textField(fields.typeUrl, TYPE_URLS[type]),
      textField(fields.nonce, nonce),
    ]);
  },
};

export const DELTA: Variant<DeltaDiscoveryRequest> = {
  name: 'delta',
  resumes: (request) => Object.keys(request.initialResourceVersions).length > 0,
  subscribe: (subscription, request) =>
    subscription.amend(request.resourceNamesSubscribe, request.resourceNamesUnsubscribe, request.initialResourceVersions),
  contents: (_type, difference) => difference,
  frame(type, { resources, removed }, nonce) {
    const fields = DeltaDiscoveryResponseSchema.field;
    return Buffer.concat([
      ...resources.map((resource) => resource.deltaBytes),
      textField(fields.typeUrl, TYPE_URLS[type]),
      textField(fields.nonce, nonce),
      ...removed.map((name) => textField(fields.removedResources, name)),
    ]);
  },
};

function noEndpoints(clusterName: string): XdsResource {
  return new XdsResource('endpoint', clusterName, [encode(ClusterLoadAssignmentSchema, { clusterName })]);
}
