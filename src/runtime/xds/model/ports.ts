import type { GatewayPort } from '../managed-gateway';

const FIRST_UNPRIVILEGED_PORT = 1024;
const SHIFT = 10_000;
/** For the proxy's admin, readiness and metrics listeners. */
const RESERVED = { from: 19_000, to: 19_009 };

/** Chooses where a proxy without privileges listens for each port. Low ports choose first, so that 80 and 443 never move. */
export function mapPorts(sockets: readonly { port: number; protocol: string }[]): GatewayPort[] {
  const taken = new Set<number>();
  const numbers = [...new Set(sockets.map(({ port }) => port))].sort((a, b) => a - b);
  return numbers.flatMap((port) => {
    let containerPort = port < FIRST_UNPRIVILEGED_PORT ? port + SHIFT : port;
    while (taken.has(containerPort) || (containerPort >= RESERVED.from && containerPort <= RESERVED.to)) {
      containerPort++;
    }
    taken.add(containerPort);
    return sockets.filter((socket) => socket.port === port)
      .map(({ protocol }): GatewayPort => ({ port, containerPort, protocol: protocol === 'UDP' ? 'UDP' : 'TCP' }));
  });
}
