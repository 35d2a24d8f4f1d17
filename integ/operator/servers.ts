import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import { AddressInfo } from 'node:net';
import { ControlPlane } from '../bed/control-plane';

export interface LocalServer {
  /** `127.0.0.1:PORT` */
  readonly host: string;
  close(): void;
}

export async function listen(server: http.Server): Promise<LocalServer> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { host: `127.0.0.1:${(server.address() as AddressInfo).port}`, close: () => server.close().closeAllConnections() };
}

export function serve(listener: http.RequestListener): Promise<LocalServer> {
  return listen(http.createServer(listener));
}

export interface ProxyHooks {
  /** May change the request's headers. If it returns false, the request is dropped. */
  before?(request: http.IncomingMessage): boolean;
  /** If it returns false, the API server has acted and its answer is dropped. */
  after?(request: http.IncomingMessage): boolean;
}

/** Stands in front of a control plane, with a certificate from the same authority. */
export function proxyTo(plane: ControlPlane, { before, after }: ProxyHooks): Promise<LocalServer> {
  const { cert, key } = plane.authority.server('proxy', ['127.0.0.1']);
  const agent = new https.Agent({ keepAlive: true, ca: plane.ca });
  return listen(https.createServer({ cert, key }, (request, response) => {
    if (before?.(request) === false) {
      response.destroy();
      return;
    }
    const upstream = https.request(plane.server + request.url, { method: request.method, headers: request.headers, agent }, (answer) => {
      if (after?.(request) === false) {
        response.destroy();
        return;
      }
      response.writeHead(answer.statusCode!, answer.headers).flushHeaders();
      answer.on('error', () => response.destroy()).pipe(response);
    });
    upstream.on('error', () => response.destroy());
    response.on('close', () => response.writableFinished || upstream.destroy());
    request.pipe(upstream);
  }).on('close', () => agent.destroy()));
}
