import { isDeepStrictEqual } from 'node:util';
import { Multimap } from './multimap';
import { keyOf } from './references';
import type { KeySet, KeySource, Lookup, ObjectVersion } from './types';
import { GATEWAY_GROUP } from '../../../contract/gateway-api';
import { ConfigMap, EndpointSlice, Namespace, SERVICE_NAME_LABEL, Secret, Service } from '../api/core';
import type { Gateway, GatewayClass, ListenerSet, ReferenceGrant } from '../api/gateway';
import type { BackendTlsPolicy, TrafficPolicy } from '../api/policy';
import type { Route } from '../api/route';

export type Input =
  | GatewayClass | Gateway | ListenerSet | Route | ReferenceGrant | BackendTlsPolicy | TrafficPolicy
  | Service | EndpointSlice | Secret | ConfigMap | Namespace;

/** A route, Secret or policy that a Gateway's proxy refused. It stays out of that Gateway's configuration until its version changes. */
export interface Rejection extends ObjectVersion {
  readonly gatewayUid: string;
  readonly message: string;
}

/** The key of the Gateway that a ListenerSet names. */
export function parentOf({ metadata, spec }: ListenerSet): string | undefined {
  const { group = GATEWAY_GROUP, kind = 'Gateway', namespace = metadata.namespace, name } = spec.parentRef;
  return group === GATEWAY_GROUP && kind === 'Gateway' ? `Gateway/${namespace}/${name}` : undefined;
}

/** The keys of the objects that a policy names. */
export function targetsOf({ metadata, spec }: BackendTlsPolicy | TrafficPolicy): string[] {
  return (spec.targetRefs ?? []).map(({ kind, name }) => `${kind}/${metadata.namespace}/${name}`);
}

export function rejectionId(gatewayUid: string, { key, version }: ObjectVersion): string {
  return `${gatewayUid} ${key} ${version}`;
}

/** The watched objects, and who read which, so that a change leads straight to the Gateways and routes that it concerns. */
export class Inputs implements Lookup {
  private readonly objects = new Map<string, Input>();
  /** Grants by namespace, and EndpointSlices, ListenerSets and policies by what they belong to. */
  private readonly groups = new Multimap<string, Input>();
  private readonly readers = new Multimap<string, string>();
  private readonly reads = new Map<string, string[]>();
  private readonly keySets = new Map<string, { readonly source: KeySource; fetched?: KeySet }>();
  private rejections = new Map<string, Rejection>();
  private reading?: Set<string>;

  /** `onChange` hears the key of whatever changed in a way that can matter to translation. */
  constructor(private readonly onChange: (key: string) => void) {}

  public put(object: Input): void {
    this.replace(keyOf(object), object);
  }

  public remove(object: Input): void {
    this.replace(keyOf(object), undefined);
  }

  public setRejections(rejections: readonly Rejection[]): void {
    const before = this.rejections;
    this.rejections = new Map(rejections.map((rejection) => [rejectionId(rejection.gatewayUid, rejection), rejection]));
    for (const [id, { key }] of [...before, ...this.rejections]) {
      if (before.get(id)?.message !== this.rejections.get(id)?.message) {
        this.onChange(key);
      }
    }
  }

  /** Runs `evaluate`, and remembers what it read in place of what `reader` read before. */
  public track(reader: string, evaluate: () => void): void {
    const keys = this.reading = new Set();
    try {
      evaluate();
    } finally {
      this.reading = undefined;
      this.reads.get(reader)?.forEach((key) => this.readers.delete(key, reader));
      keys.forEach((key) => this.readers.add(key, reader));
      keys.size > 0 ? this.reads.set(reader, [...keys]) : this.reads.delete(reader);
    }
  }

  /** Counts as a read of something that is derived from the objects. */
  public depend(key: string): void {
    this.reading?.add(key);
  }

  public readersOf(key: string): ReadonlySet<string> {
    return this.readers.get(key);
  }

  /** Does not count as a read. */
  public peek<T extends Input>(key: string): T | undefined {
    return this.objects.get(key) as T | undefined;
  }

  public keys(): Iterable<string> {
    return this.objects.keys();
  }

  public gatewayClass(name: string): GatewayClass | undefined {
    return this.read(`GatewayClass/${name}`);
  }

  public service(namespace: string, name: string): Service | undefined {
    return this.read(`Service/${namespace}/${name}`);
  }

  public secret(namespace: string, name: string): Secret | undefined {
    return this.read(`Secret/${namespace}/${name}`);
  }

  public namespaceLabels(namespace: string): Record<string, string> | undefined {
    const object = this.read<Namespace>(`Namespace/${namespace}`);
    return object && (object.metadata.labels ?? {});
  }

  public grants(namespace: string): Iterable<ReferenceGrant> {
    return this.readGroup(`All/ReferenceGrant/${namespace}`);
  }

  public configMap(namespace: string, name: string): ConfigMap | undefined {
    return this.read(`ConfigMap/${namespace}/${name}`);
  }

  public listenerSet(key: string): ListenerSet | undefined {
    return this.read(key);
  }

  public listenerSets(gatewayKey: string): Iterable<ListenerSet> {
    return this.readGroup(`On/ListenerSet/${gatewayKey}`);
  }

  public backendTlsPolicies(serviceKey: string): Iterable<BackendTlsPolicy> {
    return this.readGroup(`On/BackendTLSPolicy/${serviceKey}`);
  }

  public trafficPolicies(targetKey: string): Iterable<TrafficPolicy> {
    return this.readGroup(`On/TrafficPolicy/${targetKey}`);
  }

  public trafficPolicy(key: string): TrafficPolicy | undefined {
    return this.read(key);
  }

  /** The keys of the policies that something read when it was last evaluated. */
  public policiesReadBy(reader: string): string[] {
    return (this.reads.get(reader) ?? []).flatMap((key) => {
      if (key.startsWith('On/') && !key.startsWith('On/ListenerSet/')) {
        return Array.from(this.groups.get(key), keyOf);
      }
      return key.startsWith('TrafficPolicy/') ? [key] : [];
    });
  }

  public keySet(source: KeySource): KeySet | undefined {
    const key = `KeySet/${source.url ?? ''} ${source.authorities ?? ''}`;
    this.depend(key);
    if (!this.keySets.has(key)) {
      this.keySets.set(key, { source });
    }
    return this.keySets.get(key)!.fetched;
  }

  /** The key sets that something reads, by their key. The others are forgotten. */
  public wantedKeySets(): Map<string, KeySource> {
    for (const key of this.keySets.keys()) {
      if (this.readersOf(key).size === 0) {
        this.keySets.delete(key);
      }
    }
    return new Map(Array.from(this.keySets, ([key, { source }]) => [key, source]));
  }

  public setKeySet(key: string, fetched: KeySet): void {
    const entry = this.keySets.get(key);
    if (entry && !isDeepStrictEqual(entry.fetched, fetched)) {
      entry.fetched = fetched;
      this.onChange(key);
    }
  }

  /** A change to them is announced as `Slices/` and the Service's key. */
  public slices(serviceKey: string): EndpointSlice[] {
    return [...this.groups.get(`Slices/${serviceKey}`)] as EndpointSlice[];
  }

  public rejection(gatewayUid: string, subject: ObjectVersion): string | undefined {
    return this.rejections.size > 0 ? this.rejections.get(rejectionId(gatewayUid, subject))?.message : undefined;
  }

  public policyRejection({ key, version }: ObjectVersion): string | undefined {
    this.depend(key);
    return [...this.rejections.values()].find((rejection) => rejection.key === key && rejection.version === version)?.message;
  }

  private read<T extends Input>(key: string): T | undefined {
    this.depend(key);
    return this.peek(key);
  }

  private readGroup<T extends Input>(key: string): ReadonlySet<T> {
    this.depend(key);
    return this.groups.get(key) as ReadonlySet<T>;
  }

  private replace(key: string, object: Input | undefined): void {
    const old = this.objects.get(key);
    object ? this.objects.set(key, object) : this.objects.delete(key);
    const [oldGroups, newGroups] = [old ? groupsOf(old) : [], object ? groupsOf(object) : []];
    oldGroups.forEach((group) => this.groups.delete(group, old!));
    newGroups.forEach((group) => this.groups.add(group, object!));
    if (!old || !object || !isDeepStrictEqual(substanceOf(old), substanceOf(object))) {
      [...oldGroups, ...newGroups, key].forEach((each) => this.onChange(each));
    }
  }
}

function groupsOf(object: Input): string[] {
  const { namespace, labels } = object.metadata;
  switch (object.kind) {
    case 'EndpointSlice': return [`Slices/Service/${namespace}/${labels?.[SERVICE_NAME_LABEL]}`];
    case 'ReferenceGrant': return [`All/ReferenceGrant/${namespace}`];
    case 'ListenerSet': return [`On/ListenerSet/${parentOf(object)}`];
    case 'BackendTLSPolicy':
    case 'TrafficPolicy': return targetsOf(object).map((target) => `On/${object.kind}/${target}`);
    default: return [];
  }
}

/** The part of an object that translation reads. Above all, a status write must cause no work. */
function substanceOf(object: Input): unknown {
  const { uid, generation, resourceVersion, labels } = object.metadata;
  switch (object.kind) {
    case 'Service': return [object.spec.type, object.spec.ports];
    case 'Namespace': return labels;
    case 'ConfigMap': return [labels, object.data];
    case 'EndpointSlice':
    case 'Secret': return [uid, resourceVersion];
    default: return [uid, generation];
  }
}
