import { createHash } from 'node:crypto';
import { AnySchema } from '@bufbuild/protobuf/wkt';
import { field, fieldHeader, lengthOf } from './protobuf';
import { DeltaDiscoveryResponseSchema, ResourceSchema } from '../gen/envoy/service/discovery/v3/discovery_pb';
import type { ObjectVersion } from '../model/types';

export const TYPE_URLS = {
  cluster: 'type.googleapis.com/envoy.config.cluster.v3.Cluster',
  endpoint: 'type.googleapis.com/envoy.config.endpoint.v3.ClusterLoadAssignment',
  extension: 'type.googleapis.com/envoy.config.core.v3.TypedExtensionConfig',
  listener: 'type.googleapis.com/envoy.config.listener.v3.Listener',
  route: 'type.googleapis.com/envoy.config.route.v3.RouteConfiguration',
  secret: 'type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.Secret',
} as const;

export type ResourceType = keyof typeof TYPE_URLS;

/** Users' objects that went into a resource, and the means to find which of them a proxy dislikes. */
export interface Origin {
  subjects(): readonly ObjectVersion[];
  /** A resource of just these subjects, followed by a fault whose message holds `PROBE_MARK`. A proxy checks it and never uses it. */
  probe?(subjects: readonly ObjectVersion[]): XdsResource;
}

export const PROBE_MARK = 'xds-probe.invalid';

const VERSION_LENGTH = 20;

/** One resource, encoded once for every stream and both variants of the protocol. */
export class XdsResource {
  /** A hash of the content, so that replicas agree. */
  public readonly version: string;
  /** As an element of DeltaDiscoveryResponse.resources. */
  public readonly deltaBytes: Buffer;

  private readonly anyLength: number;
  private readonly length: number;

  /** `parts` are the encoded message, in any number of pieces. */
  constructor(type: ResourceType, public readonly name: string, parts: readonly Uint8Array[], public readonly origin?: Origin) {
    this.length = lengthOf(parts);
    const any = [field(AnySchema.field.typeUrl, [Buffer.from(TYPE_URLS[type])]), fieldHeader(AnySchema.field.value, this.length)];
    any.unshift(fieldHeader(ResourceSchema.field.resource, lengthOf(any) + this.length));
    this.anyLength = lengthOf(any) + this.length;
    this.deltaBytes = field(DeltaDiscoveryResponseSchema.field.resources, [
      field(ResourceSchema.field.name, [Buffer.from(name)]),
      field(ResourceSchema.field.version, [Buffer.alloc(VERSION_LENGTH)]),
      ...any,
      ...parts,
    ]);
    // Hashing the joined bytes is several times faster than hashing thousands of parts.
    this.version = contentHash(this.bytes);
    this.deltaBytes.write(this.version, this.deltaBytes.length - this.anyLength - VERSION_LENGTH, 'latin1');
  }

  /** The message itself. */
  public get bytes(): Buffer {
    return this.deltaBytes.subarray(this.deltaBytes.length - this.length);
  }

  /** As an element of DiscoveryResponse.resources, which has the same type and number as Resource.resource. */
  public get stateOfTheWorldBytes(): Buffer {
    return this.deltaBytes.subarray(this.deltaBytes.length - this.anyLength);
  }
}

export function contentHash(content: Uint8Array | string): string {
  return createHash('sha256').update(content).digest().toString('hex', 0, VERSION_LENGTH / 2);
}
