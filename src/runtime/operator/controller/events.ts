import { randomBytes } from 'node:crypto';
import { timestamp } from './status';
import { OPERATOR_NAME } from '../../../contract/operator';
import { KubeClient, KubeObject, ObjectHeader, refOf, sleep } from '../../kube';
import { Logger } from '../../program';

const MAX_BACKLOG = 2000;
const MAX_MESSAGE_LENGTH = 1024;
const FLUSH_MS = 2000;
const MAX_DELAY_MS = 10_000;
const RECHECK_MS = 100;

/** Records Events one at a time, and lets a backlog of real work go first for a while. One that cannot be written is dropped. */
export class Events {
  private readonly backlog: KubeObject[] = [];
  private sending?: Promise<void>;

  public constructor(private readonly client: KubeClient, private readonly log: Logger, private readonly isBusy: () => boolean) {}

  public record(subject: ObjectHeader, type: 'Normal' | 'Warning', reason: string, message: string): void {
    if (this.backlog.length >= MAX_BACKLOG) {
      return;
    }
    const { name, namespace = 'default', uid } = subject.metadata;
    const now = timestamp();
    this.backlog.push({
      apiVersion: 'v1',
      kind: 'Event',
      metadata: { namespace, name: `${name.slice(0, 200).replace(/[.-]+$/, '')}.${randomBytes(8).toString('hex')}` },
      involvedObject: { ...refOf(subject), uid },
      type,
      reason,
      message: message.slice(0, MAX_MESSAGE_LENGTH),
      source: { component: OPERATOR_NAME },
      reportingComponent: OPERATOR_NAME,
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    });
    this.sending ??= this.send();
  }

  /** Waits briefly for the backlog. */
  public async flush(): Promise<void> {
    await Promise.race([this.sending, sleep(FLUSH_MS)]);
  }

  private async send(): Promise<void> {
    for (let event = this.backlog.shift(); event; event = this.backlog.shift()) {
      while (this.isBusy() && Date.now() - Date.parse(event.firstTimestamp) < MAX_DELAY_MS) {
        await sleep(RECHECK_MS);
      }
      await this.client.create(event).catch((error: Error) => this.log.debug({ error: error.message }, 'Dropped an event'));
    }
    this.sending = undefined;
  }
}
