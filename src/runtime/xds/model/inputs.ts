import { isDeepStrictEqual } from 'node:util';
import { Multimap } from './multimap';
import type { Lookup, ObjectVersion } from './types';
import { EndpointSlice, Namespace, SERVICE_NAME_LABEL, Secret, Service } from '../api/core';
import type { BackendTlsPolicy, Gateway, GatewayClass, ReferenceGrant } from '../api/gateway';
import type { Route } from '../api/route';

export type Input = GatewayClass | Gateway | Route | ReferenceGrant | BackendTlsPolicy | Service | EndpointSlice | Secret | Namespace;

/** A route or Secret that a Gateway's proxy refused. It stays out of that Gateway's configuration until its version changes. */
export interface Rejection extends ObjectVersion {
  readonly gatewayUid: string;
  readonly message: string;
}

/** `Kind/namespace/name`, or `Kind/name` for an object of the cluster. */
export function inputKey({ kind, metadata: { namespace, name } }: Input): string {
  return namespace ? `${kind}/${namespace}/${name}` : `${kind}/${name}`;
}

export function rejectionId(gatewayUid: string, { key, version }: ObjectVersion): string {
  return `${gatewayUid} ${key} ${version}`;
}

/** The watched objects, and who read which, so that a change leads straight to the Gateways and routes that it concerns. */
export class Inputs implements Lookup {
  private readonly objects = new Map<string, Input>();
  /** Grants and policies by namespace, and EndpointSlices by Service. */
  private readonly groups = new Multimap<string, Input>();
  private readonly readers = new Multimap<string, string>();
  private readonly reads = new Map<string, string[]>();
  private rejections = new Map<string, Rejection>();
  private reading?: Set<string>;

  /** `onChange` hears the key of whatever changed in a way that can matter to translation. */
  constructor(private readonly onChange: (key: string) => void) {}

  public put(object: Input): void {
    this.replace(inputKey(object), object);
  }

  public remove(object: Input): void {
    this.replace(inputKey(object), undefined);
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

  public backendTlsPolicies(namespace: string): Iterable<BackendTlsPolicy> {
    return this.readGroup(`All/BackendTLSPolicy/${namespace}`);
  }

  /** A change to them is announced as `Slices/` and the Service's key. */
  public slices(serviceKey: string): EndpointSlice[] {
    return [...this.groups.get(`Slices/${serviceKey}`)] as EndpointSlice[];
  }

  public rejection(gatewayUid: string, subject: ObjectVersion): string | undefined {
    return this.rejections.size > 0 ? this.rejections.get(rejectionId(gatewayUid, subject))?.message : undefined;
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
    const [oldGroup, newGroup] = [old && groupOf(old), object && groupOf(object)];
    if (oldGroup) {
      this.groups.delete(oldGroup, old!);
      this.onChange(oldGroup);
    }
    if (newGroup) {
      this.groups.add(newGroup, object!);
      this.onChange(newGroup);
    }
    if (!old || !object || !isDeepStrictEqual(substanceOf(old), substanceOf(object))) {
      this.onChange(key);
    }
  }
}

function groupOf({ kind, metadata: { namespace, labels } }: Input): string | undefined {
  if (kind === 'EndpointSlice') {
    return `Slices/Service/${namespace}/${labels?.[SERVICE_NAME_LABEL]}`;
  }
  return kind === 'ReferenceGrant' || kind === 'BackendTLSPolicy' ? `All/${kind}/${namespace}` : undefined;
}

/** The part of an object that translation reads. Above all, a status write must cause no work. */
function substanceOf(object: Input): unknown {
  const { uid, generation, resourceVersion, labels } = object.metadata;
  switch (object.kind) {
    case 'Service': return [object.spec.type, object.spec.ports];
    case 'Namespace': return labels;
    case 'Secret': return [uid, resourceVersion];
    default: return [uid, generation];
  }
}
