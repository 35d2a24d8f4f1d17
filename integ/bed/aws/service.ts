export const ACCOUNT = '111122223333';
export const REGION = 'us-east-1';

export interface Environment {
  readonly account: string;
  readonly region: string;
}

/** Where a test works unless it names another environment. */
export const HOME: Environment = { account: ACCOUNT, region: REGION };

export function arnIn({ account, region }: Environment, service: string, resource: string): string {
  return `arn:aws:${service}:${region}:${account}:${resource}`;
}

/** What AWS itself would answer. In a deployment it fails the resource. */
export class AwsError extends Error {
  public constructor(public readonly code: string, message: string, public readonly status: number = 400) {
    super(message);
  }
}

/** The bed does not know what AWS would do here. It fails the test, and is never mistaken for an answer. */
export class NotModelled extends Error {
  public constructor(what: string) {
    super(`The test bed does not model ${what}.`);
  }
}

export interface HttpRequest {
  readonly method: string;
  readonly url: URL;
  readonly headers: Record<string, string | string[] | undefined>;
  readonly body: Buffer;
}

export interface HttpResponse {
  readonly status?: number;
  readonly headers?: Record<string, string>;
  readonly body: string | Buffer;
}

/** A request that a model has understood, and will run if the caller may. */
export interface Operation {
  /** As in a policy: `eks:DescribeCluster`. */
  readonly action: string;
  /** What the caller's policies must allow the action on. Absent: `run` decides who may. */
  readonly resource?: string;
  readonly conditionKeys?: Record<string, string | undefined>;
  run(): HttpResponse | Promise<HttpResponse>;
}

/** Refuses fields that a model would otherwise ignore in silence. */
export function onlyKnown(what: string, fields: object, known: string[]): void {
  const unknown = Object.keys(fields).filter((key) => !known.includes(key));
  if (unknown.length > 0) {
    throw new NotModelled(`${unknown.join(', ')} in ${what}`);
  }
}

/** The parameters of a request in the query protocol of IAM, STS and Auto Scaling. */
export function queryParameters(request: HttpRequest): { action: string; input: Record<string, string> } {
  const { Action, Version, ...input } = Object.fromEntries(new URLSearchParams(request.body.toString()));
  return { action: Action, input };
}

/** The same, in the JSON protocol of CloudWatch Logs, SSM, ECR and Cloud Control. */
export function jsonParameters(request: HttpRequest): { action: string; input: Record<string, any> } {
  return { action: String(request.headers['x-amz-target']).split('.').at(-1)!, input: JSON.parse(request.body.toString()) };
}

export function jsonResult(result: object): HttpResponse {
  return { headers: { 'content-type': 'application/x-amz-json-1.1' }, body: JSON.stringify(result) };
}

export function queryResult(action: string, result: object): HttpResponse {
  return { body: xml({ [`${action}Response`]: { [`${action}Result`]: result } }) };
}

/** `item` is the element around each item of a list. */
export function xml(value: unknown, item: string = 'member'): string {
  if (Array.isArray(value)) {
    return value.map((each) => xml({ [item]: each }, item)).join('');
  }
  if (value instanceof Date) {
    return value.toISOString();
  }
  if (typeof value === 'object' && value !== null) {
    const present = Object.entries(value).filter(([, inner]) => inner !== undefined);
    return present.map(([name, inner]) => `<${name}>${xml(inner, item)}</${name}>`).join('');
  }
  return String(value).replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
}
