/** The small messages that Envoy's resources are made of. */
import type { DescMessage, MessageInitShape } from '@bufbuild/protobuf';
import type { AnySchema, DurationSchema } from '@bufbuild/protobuf/wkt';
import { encode } from '../ads/protobuf';
import type { AddressSchema } from '../gen/envoy/config/core/v3/address_pb';
import { ApiVersion, ConfigSourceSchema } from '../gen/envoy/config/core/v3/config_source_pb';

/** A plain object from which a message is made. */
export type Init<Desc extends DescMessage> = Exclude<MessageInitShape<Desc>, { $typeName: string }>;

/** No cluster has this name, so Envoy itself refuses what is sent there. */
export const INVALID_BACKEND = 'invalid-backend';

/** What Envoy holds for one connection before it stops reading from the other side. Its default is 1 MiB. */
export const BUFFER_BYTES = 32 * 1024;

/** With no time limit, since Envoy would go on without the resource and report itself ready. */
export const FROM_ADS: Init<typeof ConfigSourceSchema> = {
  configSourceSpecifier: { case: 'ads', value: {} },
  resourceApiVersion: ApiVersion.V3,
  initialFetchTimeout: {},
};

export function pack<Desc extends DescMessage>(schema: Desc, init: MessageInitShape<Desc>): Init<typeof AnySchema> {
  return { typeUrl: `type.googleapis.com/${schema.typeName}`, value: encode(schema, init) };
}

export function extension<Desc extends DescMessage>(
  name: string, schema: Desc, init: MessageInitShape<Desc>,
): { name: string; configType: { case: 'typedConfig'; value: Init<typeof AnySchema> } } {
  return { name, configType: { case: 'typedConfig', value: pack(schema, init) } };
}

export function duration(millis: number): Init<typeof DurationSchema> {
  return { seconds: BigInt(Math.floor(millis / 1000)), nanos: Math.round((millis % 1000) * 1e6) };
}

export function socketAddress(address: string, port: number): Init<typeof AddressSchema> {
  return { address: { case: 'socketAddress', value: { address, portSpecifier: { case: 'portValue', value: port } } } };
}
