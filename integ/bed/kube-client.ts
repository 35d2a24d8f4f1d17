import * as https from 'node:https';

/** Any Kubernetes object, as raw JSON. */
export type KubeObject = any;

export interface KubeResponse {
  readonly status: number;
  /** Parsed if it is JSON. */
  readonly body: any;
}

export interface KubeCredentials {
  readonly ca: string;
  readonly cert?: string;
  readonly key?: string;
  readonly token?: string | (() => string);
}

export class KubeError extends Error {
  public constructor(request: string, public readonly status: number, public readonly body: any) {
    super(`${request}: ${status} ${body?.message ?? body}`);
  }
}

/** The bed's own client, so that what the product did is never checked with the product's. */
export class KubeClient {
  private readonly resources = new Map<string, { name: string; namespaced: boolean }>();

  public constructor(
    public readonly server: string,
    private readonly credentials: KubeCredentials,
    private readonly agent: https.Agent = new https.Agent({ keepAlive: true, maxSockets: 32 }),
  ) {}

  /** A client that has this bearer token and no other credential. */
  public withToken(token: string | (() => string)): KubeClient {
    return new KubeClient(this.server, { ca: this.credentials.ca, token }, this.agent);
  }

  /** Resolves with any status. The other methods throw a `KubeError` unless it is 2xx. */
  public request(method: string, path: string, body?: unknown, headers: Record<string, string | string[]> = {}): Promise<KubeResponse> {
    const { token, ...tls } = this.credentials;
    const payload = body === undefined ? '' : JSON.stringify(body);
    const all = {
      'content-type': 'application/json',
      'content-length': Buffer.byteLength(payload),
      ...(token ? { authorization: `Bearer ${typeof token === 'string' ? token : token()}` } : {}),
      ...headers,
    };
    return new Promise((resolve, reject) => {
      const request = https.request(this.server + path, { method, headers: all, agent: this.agent, timeout: 60_000, ...tls }, (response) => {
        const chunks: Buffer[] = [];
        response.on('data', (chunk: Buffer) => chunks.push(chunk)).on('error', reject).on('end', () => {
          const text = Buffer.concat(chunks).toString();
          resolve({ status: response.statusCode!, body: text && /json/.test(response.headers['content-type'] ?? '') ? JSON.parse(text) : text });
        });
      });
      request.on('timeout', () => request.destroy(new Error(`${method} ${path}: no answer`))).on('error', reject).end(payload);
    });
  }

  public get(path: string): Promise<KubeObject> {
    return this.expect('GET', path);
  }

  /** Like `get`, but `undefined` if there is no such object. */
  public find(path: string): Promise<KubeObject | undefined> {
    return this.get(path).catch(ignoreNotFound);
  }

  public async list(path: string): Promise<KubeObject[]> {
    return (await this.get(path)).items;
  }

  public post(path: string, body: unknown): Promise<KubeObject> {
    return this.expect('POST', path, body);
  }

  public put(path: string, body: unknown): Promise<KubeObject> {
    return this.expect('PUT', path, body);
  }

  /** A JSON merge patch. */
  public patch(path: string, patch: unknown): Promise<KubeObject> {
    return this.expect('PATCH', path, patch, { 'content-type': 'application/merge-patch+json' });
  }

  /** Succeeds if the object has gone already. Does not wait for finalizers. */
  public async delete(path: string): Promise<void> {
    await this.expect('DELETE', path).catch(ignoreNotFound);
  }

  public async create(object: KubeObject): Promise<KubeObject> {
    return this.post(await this.collectionOf(object), object);
  }

  /** Server-side apply, with force. */
  public async apply(object: KubeObject, fieldManager: string = 'test-bed'): Promise<KubeObject> {
    const path = `${await this.pathOf(object)}?force=true&fieldManager=${encodeURIComponent(fieldManager)}`;
    return this.expect('PATCH', path, object, { 'content-type': 'application/apply-patch+yaml' });
  }

  /** An object's URL path, from its apiVersion, kind, namespace and name. */
  public async pathOf(object: KubeObject): Promise<string> {
    return `${await this.collectionOf(object)}/${encodeURIComponent(object.metadata.name)}`;
  }

  public close(): void {
    this.agent.destroy();
  }

  private async collectionOf({ apiVersion, kind, metadata }: KubeObject): Promise<string> {
    const base = `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`;
    if (!this.resources.has(`${base} ${kind}`)) {
      const { resources } = await this.get(base);
      resources.filter((each: any) => !each.name.includes('/')).forEach((each: any) => this.resources.set(`${base} ${each.kind}`, each));
    }
    const resource = this.resources.get(`${base} ${kind}`);
    if (!resource) {
      throw new Error(`The API server has no kind ${kind} in ${apiVersion}.`);
    }
    return `${base}${resource.namespaced ? `/namespaces/${metadata.namespace ?? 'default'}` : ''}/${resource.name}`;
  }

  private async expect(method: string, path: string, body?: unknown, headers?: Record<string, string>): Promise<KubeObject> {
    const response = await this.request(method, path, body, headers);
    if (response.status >= 300) {
      throw new KubeError(`${method} ${path}`, response.status, response.body);
    }
    return response.body;
  }
}

function ignoreNotFound(error: unknown): undefined {
  if (error instanceof KubeError && error.status === 404) {
    return undefined;
  }
  throw error;
}
