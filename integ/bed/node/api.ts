import * as https from 'node:https';
import * as readline from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { ControlPlane } from '../control-plane';
import { KubeClient, KubeCredentials, KubeError, KubeObject } from '../kube-client';

const RETRY_MS = 300;

export interface WatchHandlers {
  changed(object: KubeObject): void;
  deleted(object: KubeObject): void;
}

/** The node's connection to the API server. It outlasts the server's restarts. */
export class NodeApi {
  public readonly client: KubeClient;
  private readonly credentials: KubeCredentials;

  public constructor(plane: ControlPlane, name: string) {
    const { cert, key } = plane.authority.client(name, 'system:masters');
    this.credentials = { ca: plane.ca, cert, key };
    this.client = new KubeClient(plane.server, this.credentials);
  }

  /** Repeats a write until the server takes it. Gives up quietly when its object has gone or been replaced, or when `signal` aborts. */
  public async insist(write: () => Promise<unknown>, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        await write();
        return;
      } catch (error) {
        if (error instanceof KubeError && ([404, 409].includes(error.status) || error.message.includes('metadata.uid'))) {
          return;
        }
        if (error instanceof KubeError && [400, 422].includes(error.status)) {
          throw error;
        }
        await pause(RETRY_MS, signal);
      }
    }
  }

  /** Resolves once the first list has been delivered, and goes on until `signal` aborts. */
  public follow(path: string, query: Record<string, string>, handlers: WatchHandlers, signal: AbortSignal): Promise<void> {
    const known = new Map<string, KubeObject>();
    const deliver = (type: string, object: KubeObject): void => {
      if (type === 'DELETED') {
        known.delete(object.metadata.uid);
        handlers.deleted(object);
      } else if (known.get(object.metadata.uid)?.metadata.resourceVersion !== object.metadata.resourceVersion) {
        known.set(object.metadata.uid, object);
        handlers.changed(object);
      }
    };
    const loop = async (listed: () => void): Promise<void> => {
      while (!signal.aborted) {
        const list = await this.client.get(`${path}?${new URLSearchParams(query)}`).catch(() => undefined);
        if (list && !signal.aborted) {
          const live = new Set(list.items.map((item: KubeObject) => item.metadata.uid));
          [...known.values()].filter((object) => !live.has(object.metadata.uid)).forEach((object) => deliver('DELETED', object));
          list.items.forEach((item: KubeObject) => deliver('ADDED', item));
          listed();
          const watch = new URLSearchParams({ ...query, watch: 'true', resourceVersion: list.metadata.resourceVersion });
          await this.stream(`${path}?${watch}`, deliver, signal);
        }
        await pause(RETRY_MS, signal);
      }
      listed();
    };
    return new Promise((resolve) => void loop(resolve));
  }

  /** Resolves when the watch ends, for whatever reason. */
  private stream(path: string, deliver: (type: string, object: KubeObject) => void, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const request = https.get(this.client.server + path, { ...this.credentials, agent: false, signal }, (response) => {
        readline.createInterface({ input: response }).on('error', () => request.destroy()).on('line', (line) => {
          const event = parseEvent(line);
          if (event && ['ADDED', 'MODIFIED', 'DELETED'].includes(event.type) && !signal.aborted) {
            deliver(event.type, event.object);
          } else {
            request.destroy();
          }
        });
      });
      request.on('error', () => resolve()).on('close', resolve);
    });
  }
}

/** Waits, but no longer than until `signal` aborts. */
export function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  return sleep(milliseconds, undefined, { signal }).catch(() => undefined);
}

export function keyOf({ metadata }: KubeObject): string {
  return `${metadata.namespace}/${metadata.name}`;
}

export function podPath({ metadata }: KubeObject): string {
  return `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
}

/** A server that is killed may leave half a line. */
function parseEvent(line: string): { type: string; object: KubeObject } | undefined {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}
