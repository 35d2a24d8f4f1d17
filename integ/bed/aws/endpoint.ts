import * as http from 'node:http';
import { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { Iam, Session } from './iam';
import { AwsError, Environment, HttpRequest, HttpResponse, NotModelled, Operation, REGION, xml } from './service';

export interface Service {
  route(request: HttpRequest, caller: Session): Operation;
}

export interface Call {
  readonly action: string;
  readonly resource?: string;
  /** The ARN of the role or user. */
  readonly caller: string;
  /** The error's code, if it was refused. */
  error?: string;
}

/** One loopback address for every modelled service. It checks each request's signature and the caller's policies. */
export class Endpoint {
  /** The services that are the same in every environment, by the name in a signature's scope. */
  public readonly services = new Map<string, Service>();
  /** Finds the others. */
  public regional?: (environment: Environment, name: string) => Service | undefined;
  /** Gives a second opinion on whether a call was rightly allowed or refused, and throws if it was not. */
  public review?: (caller: Session, operation: Operation, allowed: boolean) => Promise<void>;
  /** What needs no signature, by path: the token webhook and custom resources' response URLs. */
  public readonly unsigned = new Map<string, (request: HttpRequest) => HttpResponse | Promise<HttpResponse>>();
  public readonly calls: Call[] = [];
  /** Runs before each authorized call. Throw an `AwsError` from it to throttle or fail the call. */
  public beforeCall?: (call: Call) => void | Promise<void>;

  /** Takes each fault at once, so that `throwFaults()` has none. */
  public onFault?: (fault: unknown) => void;

  private readonly faults: unknown[] = [];
  private readonly server = http.createServer({ keepAliveTimeout: 0 }, (incoming, outgoing) => void this.serve(incoming, outgoing));

  public constructor(private readonly iam: Iam) {}

  public get url(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  public start(port: number = 0): Promise<void> {
    return new Promise((resolve) => this.server.listen({ host: '127.0.0.1', port, backlog: 2048 }, resolve));
  }

  public stop(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  /** Throws what a model could not answer, since a caller may have swallowed the 501. */
  public throwFaults(): void {
    if (this.faults.length > 0) {
      throw this.faults.splice(0)[0];
    }
  }

  public addFault(fault: unknown): void {
    if (this.onFault) {
      this.onFault(fault);
    } else {
      this.faults.push(fault);
    }
  }

  /** The variables that make an SDK or a CLI call the models with these credentials, and nothing else. */
  public environment(session: Session, region: string = REGION): Record<string, string> {
    return {
      AWS_ENDPOINT_URL: this.url,
      AWS_REGION: region,
      AWS_DEFAULT_REGION: region,
      AWS_ACCESS_KEY_ID: session.accessKeyId,
      AWS_SECRET_ACCESS_KEY: session.secretAccessKey,
      ...session.sessionToken ? { AWS_SESSION_TOKEN: session.sessionToken } : {},
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_CONFIG_FILE: '/dev/null',
      AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
    };
  }

  private async serve(incoming: http.IncomingMessage, outgoing: http.ServerResponse): Promise<void> {
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) {
      return;
    }
    const request = { method: incoming.method!, url: new URL(incoming.url!, 'http://127.0.0.1'), headers: incoming.headers, body };
    let response: HttpResponse;
    try {
      response = await (this.unsigned.get(request.url.pathname)?.(request) ?? this.call(request));
    } catch (error) {
      if (!(error instanceof AwsError)) {
        this.addFault(error);
      }
      response = errorResponse(request, error instanceof AwsError ? error : new AwsError('NotModelled', (error as Error).message, 501));
    }
    outgoing.writeHead(response.status ?? 200, response.headers).end(response.body);
  }

  private async call(request: HttpRequest): Promise<HttpResponse> {
    const { headers } = request;
    const parts = /^AWS4-HMAC-SHA256 Credential=(\S+), ?SignedHeaders=(\S+), ?Signature=(\S+)$/.exec(String(headers.authorization));
    if (!parts) {
      throw new AwsError('MissingAuthenticationToken', 'Missing Authentication Token', 403);
    }
    const [, credential, signedHeaders, signature] = parts;
    const sessionToken = headers['x-amz-security-token'] as string | undefined;
    const session = this.iam.verify(request, { credential, signedHeaders, signature, date: String(headers['x-amz-date']), sessionToken });
    const [, , region, name] = credential.split('/');
    const service = this.services.get(name) ?? this.regional?.({ account: session.principal.account, region }, name);
    if (!service) {
      throw new NotModelled(`the service ${name}`);
    }
    const operation = service.route(request, session);
    const { action, resource, conditionKeys, run } = operation;
    const call: Call = { action, resource, caller: session.principal.arn };
    this.calls.push(call);
    try {
      if (resource !== undefined) {
        await this.review?.(session, operation, this.iam.permits(session, action, resource, conditionKeys));
        this.iam.authorize(session, action, resource, conditionKeys);
      }
      await this.beforeCall?.(call);
      return await run();
    } catch (error) {
      call.error = (error as AwsError).code;
      throw error;
    }
  }
}

function errorResponse(request: HttpRequest, { code, message, status }: AwsError): HttpResponse {
  const scope = String(request.headers.authorization);
  if (scope.includes('/eks/') || request.headers['x-amz-target'] || request.headers.accept === 'application/json') {
    return { status, headers: { 'x-amzn-errortype': code }, body: JSON.stringify({ __type: code, message }) };
  }
  const error = { Error: { Type: 'Sender', Code: code, Message: message } };
  if (scope.includes('/ec2/')) {
    return { status, body: xml({ Response: { Errors: error } }) };
  }
  return { status, body: xml(scope.includes('/s3/') ? error : { ErrorResponse: error }) };
}
