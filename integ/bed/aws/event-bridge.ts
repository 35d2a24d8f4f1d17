import { randomUUID } from 'node:crypto';
import type { Aws } from '.';
import { AwsError, Environment, NotModelled, onlyKnown } from './service';

export interface Rule {
  readonly arn: string;
  readonly pattern: object;
  readonly targets: Record<string, any>[];
}

export type BusEvent = { detail: Record<string, string | undefined> } & Record<string, unknown>;

export function busEvent({ account, region }: Environment, source: string, type: string, resources: string[], detail: BusEvent['detail']): BusEvent {
  return { 'version': '0', 'id': randomUUID(), 'detail-type': type, source, account, 'time': new Date().toISOString(), region, resources, detail };
}

/** The default bus. It delivers to Lambda functions. */
export class EventBridge {
  public readonly rules = new Map<string, Rule>();

  public constructor(private readonly aws: Aws) {}

  /** Resolves when each target has finished. As on AWS, a target that is not permitted, or that fails, is passed over in silence. */
  public async publish(event: BusEvent): Promise<void> {
    const { lambda } = this.aws;
    const deliveries = [...this.rules.values()].filter(({ pattern }) => matches(pattern, event)).flatMap(({ arn, targets }) => targets
      .filter(({ Arn }) => lambda.permits(Arn, 'events.amazonaws.com', arn))
      .map((target) => lambda.invoke(target.Arn, inputOf(target, event))));
    for (const outcome of await Promise.allSettled(deliveries)) {
      if (outcome.status === 'rejected' && !(outcome.reason instanceof AwsError)) {
        throw outcome.reason;
      }
    }
  }
}

function matches(pattern: object, event: any): boolean {
  return Object.entries(pattern).every(([key, wanted]) => {
    if (!Array.isArray(wanted)) {
      return matches(wanted, event?.[key]);
    }
    return wanted.some((each) => [event?.[key]].flat().some((value) => matchesValue(each, value)));
  });
}

function matchesValue(wanted: any, value: unknown): boolean {
  if (typeof wanted !== 'object') {
    return wanted === value;
  }
  if (typeof wanted.prefix !== 'string') {
    throw new NotModelled(`the event pattern ${JSON.stringify(wanted)}`);
  }
  return typeof value === 'string' && value.startsWith(wanted.prefix);
}

function inputOf(target: Record<string, any>, event: BusEvent): unknown {
  onlyKnown("a rule's target", target, ['Id', 'Arn', 'InputTransformer', 'RetryPolicy']);
  if (!target.InputTransformer) {
    return event;
  }
  const { InputPathsMap, InputTemplate } = target.InputTransformer;
  const valueAt = (path: string): unknown => path.split('.').slice(1).reduce((value: any, key) => value?.[key], event);
  return JSON.parse(InputTemplate.replace(/<(\w+)>/g, (_: string, name: string) => JSON.stringify(valueAt(InputPathsMap[name]))));
}
