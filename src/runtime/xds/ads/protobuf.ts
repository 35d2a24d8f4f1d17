/** Protobuf messages that are written one after another parse as one, with their lists joined. So a part is encoded once and reused. */
import { DescField, DescMessage, MessageInitShape, create, toBinary } from '@bufbuild/protobuf';

const LENGTH_DELIMITED = 2;

export function encode<Desc extends DescMessage>(schema: Desc, init: MessageInitShape<Desc>): Uint8Array {
  return toBinary(schema, create(schema, init));
}

/** What goes before `length` bytes to make them the value of a string or message field. */
export function fieldHeader(field: DescField, length: number): Uint8Array {
  const bytes: number[] = [];
  for (let value of [(field.number << 3) | LENGTH_DELIMITED, length]) {
    for (; value > 0x7f; value >>>= 7) {
      bytes.push((value & 0x7f) | 0x80);
    }
    bytes.push(value);
  }
  return Uint8Array.from(bytes);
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
