import { Child } from './child';
import { mask } from './mask';
import { Call, decodeObjects, encodeAnswer, encodeRequest, encodeSource, FAILED_ANSWER } from './protocol';
import { Capabilities, RenderedObject, RenderError, RenderFailure, RenderRequest } from './types';

const encodedCapabilities = new WeakMap<Capabilities, string>();

/** One render on one process: sends the request, and answers calls until the outcome arrives. */
export class Conversation {
  /** True while the process waits for the cluster. */
  public waiting = false;

  private readonly secrets: unknown[];
  private failure?: { readonly call: Call; readonly cause: unknown };

  constructor(private readonly child: Child, private readonly request: RenderRequest) {
    this.secrets = [...request.secrets ?? []];
  }

  public async run(): Promise<RenderedObject[]> {
    this.child.send(encodeRequest(this.request));
    for (;;) {
      const message = await this.child.receive();
      if (message.type === 'done' || message.type === 'failed') {
        if (this.failure) {
          throw this.callError(this.failure.call, this.failure.cause);
        }
        if (message.type === 'done') {
          return decodeObjects(message);
        }
        this.secrets.push(message.secrets);
        throw this.error(message.reason, message.message);
      }
      this.waiting = true;
      this.child.send(await this.child.whileAlive(this.answer(message).catch((cause: unknown) => {
        this.failure ??= { call: message, cause };
        return FAILED_ANSWER;
      })));
      this.waiting = false;
    }
  }

  private async answer(call: Call): Promise<string | Buffer> {
    switch (call.type) {
      case 'source':
        return encodeSource(this.request.source);
      case 'component':
        return encodeAnswer(this.request.release.component ?? {});
      case 'capabilities':
        return this.answerCapabilities(await this.request.capabilities());
      case 'get': {
        const found = await this.request[call.client].get(call.query);
        this.noteSecrets(call.query.kind, found ? [found] : []);
        return encodeAnswer(found);
      }
      case 'list': {
        const items = await this.request[call.client].list(call.query);
        this.noteSecrets(call.query.kind, items);
        return encodeAnswer(items);
      }
    }
  }

  private answerCapabilities(capabilities: Capabilities): string {
    const encoded = encodedCapabilities.get(capabilities) ?? encodeAnswer(capabilities);
    encodedCapabilities.set(capabilities, encoded);
    const unchanged = this.child.capabilities === encoded;
    this.child.capabilities = encoded;
    return unchanged ? encodeAnswer(undefined) : encoded;
  }

  private noteSecrets(kind: string, objects: readonly { data?: unknown }[]): void {
    if (kind.toLowerCase() === 'secret') {
      this.secrets.push(objects.map((secret) => secret.data));
    }
  }

  private callError(call: Call, cause: unknown): RenderError {
    if (call.type === 'source' && cause instanceof RenderError) {
      return cause;
    }
    const problem = (cause as Error | undefined)?.message ?? String(cause);
    if (call.type !== 'get' && call.type !== 'list') {
      return this.error('LookupFailed', `Discovery of the target cluster failed: ${problem}`, cause);
    }
    const where = [call.query.namespace, call.type === 'get' ? call.query.name : '*'].filter((part) => part !== '').join('/');
    return this.error('LookupFailed', `The lookup of ${call.query.kind} ${where} with the ${call.client} client failed: ${problem}`, cause);
  }

  private error(reason: RenderFailure, message: string, cause?: unknown): RenderError {
    return new RenderError(reason, mask(message.slice(0, 4096), this.secrets).replace(/\s+/g, ' ').trim(), { cause });
  }
}
