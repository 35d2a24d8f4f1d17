import { Child } from './child';
import { mask } from './mask';
import { Call, decodeOutput, encodeAnswer, encodeRequest, encodeSource, encodeTask, FAILED_ANSWER } from './protocol';
import { Capabilities, RenderError, RenderFailure, RenderOutput, RenderRequest, TaskRequest } from './types';

const encodedCapabilities = new WeakMap<Capabilities, string>();

/** One job on one process: it sends the request, and answers calls until the outcome arrives. */
export interface Conversation<T = unknown> {
  /** True while the process waits for the cluster. */
  readonly waiting?: boolean;
  run(): Promise<T>;
}

export async function runTask<T>(child: Child, request: TaskRequest): Promise<T> {
  child.send(encodeTask(request));
  child.send(request.data ?? '');
  for (;;) {
    const message = await child.receive();
    if (message.type === 'done') {
      return message.value as T;
    }
    if (message.type === 'failed') {
      throw new RenderError(message.reason, message.message);
    }
    child.send(message.type === 'kms' && request.kms ? encodeAnswer(await child.whileAlive(request.kms(message.value))) : FAILED_ANSWER);
  }
}

export class RenderConversation implements Conversation<RenderOutput> {
  public waiting = false;

  private readonly secrets: unknown[];
  private failure?: { readonly call: Call; readonly cause: unknown };

  constructor(private readonly child: Child, private readonly request: RenderRequest) {
    this.secrets = [...request.secrets ?? []];
  }

  public async run(): Promise<RenderOutput> {
    this.child.send(encodeRequest(this.request));
    for (;;) {
      const message = await this.child.receive();
      if (message.type === 'done' || message.type === 'failed') {
        if (this.failure) {
          throw this.callError(this.failure.call, this.failure.cause);
        }
        if (message.type === 'done') {
          return decodeOutput(message);
        }
        this.secrets.push(message.secrets);
        throw this.error(message.reason, message.message);
      }
      const call = message as Call;
      this.waiting = true;
      this.child.send(await this.child.whileAlive(this.answer(call).catch((cause: unknown) => {
        this.failure ??= { call, cause };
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
