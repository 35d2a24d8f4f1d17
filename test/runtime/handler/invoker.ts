import { randomUUID } from 'node:crypto';
import { Endpoint } from '../../../integ/bed/aws/endpoint';

export const CLUSTER = 'prod';

export interface Answer {
  readonly Status: string;
  readonly PhysicalResourceId: string;
  readonly Reason?: string;
  readonly Data?: Record<string, string>;
}

export interface Placement {
  readonly stack?: string;
  readonly logicalId?: string;
  /** The time that Lambda gives. A refusal is retried for a tenth of it. */
  readonly remainingMs?: number;
}

/** Sends events to the Lambda as CloudFormation would, and checks the form of its answers. */
export class Invoker {
  public constructor(private readonly endpoint: Endpoint, private readonly run: (event: object, deadline: number) => Promise<void>) {}

  public invoke(event: object, remainingMs = 120_000): Promise<void> {
    return this.run(event, Date.now() + remainingMs);
  }

  public async send(event: object, { stack = 'app', logicalId = 'Resource', remainingMs }: Placement = {}): Promise<Answer> {
    const ids = { StackId: `arn:aws:cloudformation:us-east-1:111122223333:stack/${stack}/1a2b`, RequestId: randomUUID(), LogicalResourceId: logicalId };
    const puts: { method: string; type: unknown; body: Buffer }[] = [];
    this.endpoint.unsigned.set(`/${ids.RequestId}`, ({ method, headers, body }) => {
      puts.push({ method, type: headers['content-type'], body });
      return { body: '' };
    });
    await this.invoke({ ...ids, ResponseURL: `${this.endpoint.url}/${ids.RequestId}?X-Amz-Signature=presigned`, ...event }, remainingMs);
    expect([puts[0]?.method, puts[0]?.type]).toEqual(['PUT', undefined]);
    expect(new Set(puts.map(({ body }) => body.toString())).size).toBe(1);
    expect(puts[0].body.length).toBeLessThanOrEqual(4096);
    const answer = JSON.parse(puts[0].body.toString());
    expect(answer).toMatchObject(ids);
    return answer;
  }

  public resource(type: string, placement: Placement = {}): CustomResource {
    return new CustomResource((event) => this.send({ ResourceType: type, ...event }, placement));
  }
}

/** Remembers a resource's id and properties between requests. */
export class CustomResource {
  private id?: string;
  private properties?: object;

  public constructor(private readonly send: (event: object) => Promise<Answer>) {}

  /** Creates or updates. After an update that replaced the resource, `cleanUp` deletes the old one. */
  public async put(properties: object): Promise<Answer & { cleanUp(): Promise<Answer> }> {
    const old = { PhysicalResourceId: this.id, ResourceProperties: this.properties };
    this.properties = { FormatVersion: '1', ClusterName: CLUSTER, ...properties };
    const answer = await this.send({
      RequestType: this.id ? 'Update' : 'Create', ...old, ResourceProperties: this.properties, OldResourceProperties: old.ResourceProperties,
    });
    this.id = answer.PhysicalResourceId;
    return { ...answer, cleanUp: () => this.send({ RequestType: 'Delete', ...old }) };
  }

  public delete(id = this.id): Promise<Answer> {
    return this.send({ RequestType: 'Delete', PhysicalResourceId: id, ResourceProperties: this.properties });
  }
}

export const succeeded = (reason?: RegExp) => ({ Status: 'SUCCESS', ...(reason && { Reason: expect.stringMatching(reason) }) });
export const failed = (reason: RegExp) => ({ Status: 'FAILED', Reason: expect.stringMatching(reason) });
