import * as dgram from 'node:dgram';
import { once } from 'node:events';

export const CLUSTER_DOMAIN = 'cluster.local';

const HEADER_BYTES = 12;
const TYPE_A = 1;
const AUTHORITATIVE_ANSWER = 0x8580;
const NO_SUCH_NAME = 3;
/** The name as a pointer to the question, type A, class IN, 1 s to live, 4 bytes of data. */
const ANSWER_PREFIX = [0xc0, HEADER_BYTES, 0, TYPE_A, 0, 1, 0, 0, 0, 1, 0, 4];

type Lookup = (namespace: string, service: string) => string[] | undefined;

/** Answers for `<service>.<namespace>.svc.cluster.local`. No other name exists, and nothing is forwarded. */
export async function serveDns(address: string, lookup: Lookup): Promise<dgram.Socket> {
  const socket = dgram.createSocket('udp4', (query, from) => {
    const reply = answer(query, lookup);
    if (reply) {
      socket.send(reply, from.port, from.address, () => undefined);
    }
  });
  await once(socket.bind(53, address), 'listening');
  return socket;
}

function answer(query: Buffer, lookup: Lookup): Buffer | undefined {
  const labels: string[] = [];
  let offset = HEADER_BYTES;
  while (offset < query.length && query[offset] !== 0) {
    labels.push(query.toString('latin1', offset + 1, offset + 1 + query[offset]).toLowerCase());
    offset += 1 + query[offset];
  }
  const questionEnd = offset + 5;
  if (questionEnd > query.length) {
    return undefined;
  }
  const [service, namespace, ...zone] = labels;
  const addresses = zone.join('.') === `svc.${CLUSTER_DOMAIN}` ? lookup(namespace, service) : undefined;
  const records = query.readUInt16BE(offset + 1) === TYPE_A ? addresses ?? [] : [];
  const header = Buffer.alloc(HEADER_BYTES);
  [query.readUInt16BE(0), AUTHORITATIVE_ANSWER + (addresses ? 0 : NO_SUCH_NAME), 1, records.length]
    .forEach((word, index) => header.writeUInt16BE(word, 2 * index));
  const answers = records.map((record) => Buffer.from([...ANSWER_PREFIX, ...record.split('.').map(Number)]));
  return Buffer.concat([header, query.subarray(HEADER_BYTES, questionEnd), ...answers]);
}
