/** Protobuf messages that are written one after another parse as one, with their lists joined. So a part is encoded once and reused. */
import { DescField, DescMessage, MessageInitShape, create, toBinary } from '@bufbuild/protobuf';

const LENGTH_DELIMITED = 2;
const VARINT_BASE = 128;

export function encode<Desc extends DescMessage>(schema: Desc, init: MessageInitShape<Desc>): Uint8Array {
  return toBinary(schema, create(schema, init));
}

/** What goes before `length` bytes to make them the value of a string or message field. */
export function fieldHeader(descriptor: DescField, length: number): Uint8Array {
  return Uint8Array.from([...varint(tagOf(descriptor)), ...varint(length)]);
}

/** A string field, for a message that is sent and forgotten. Every response has a few, so short ones skip the general path. */
export function textField(descriptor: DescField, value: string): Buffer {
  const [tag, length] = [tagOf(descriptor), Buffer.byteLength(value)];
  if (tag >= VARINT_BASE || length >= VARINT_BASE) {
    return field(descriptor, [Buffer.from(value)]);
  }
  const bytes = Buffer.allocUnsafe(2 + length);
  bytes[0] = tag;
  bytes[1] = length;
  bytes.write(value, 2);
  return bytes;
}

export function lengthOf(parts: readonly Uint8Array[]): number {
  return parts.reduce((sum, part) => sum + part.length, 0);
}

/** The parts as one field, in memory of its own: a slice of Node's shared pool would keep the whole slab alive. */
export function field(descriptor: DescField, parts: readonly Uint8Array[]): Buffer {
  const length = lengthOf(parts);
  const header = fieldHeader(descriptor, length);
  const bytes = Buffer.allocUnsafeSlow(header.length + length);
  bytes.set(header);
  let offset = header.length;
  for (const part of parts) {
    bytes.set(part, offset);
    offset += part.length;
  }
  return bytes;
}

function tagOf({ number }: DescField): number {
  return number * 8 + LENGTH_DELIMITED;
}

function varint(value: number): number[] {
  return value < VARINT_BASE ? [value] : [VARINT_BASE + value % VARINT_BASE, ...varint(Math.floor(value / VARINT_BASE))];
}
