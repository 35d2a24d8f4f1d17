import { Culprit, blame, summary } from './blame';
import type { XdsResource, ResourceType } from './resource';
import { Catalog, Subscription, Update } from './subscription';
import { AnyRequest, Variant, isRootType } from './variants';

/** The stream, as its channels see it. */
export interface Link<Request extends AnyRequest> {
  readonly variant: Variant<Request>;
  write(type: ResourceType, response: Buffer): void;
  /** Hears of each NACK, apart from those of probes. */
  rejected(type: ResourceType, message: string): void;
  /** Hears the end of the search that follows a NACK. */
  blamed(culprits: readonly Culprit[]): void;
}

/** Undefined is an ACK. */
type Answer = string | undefined;

/** The exchange of one type of resource on one stream: nonces, ACKs and NACKs. */
export class Channel<Request extends AnyRequest> {
  public readonly subscription = new Subscription();

  private nonce = 0;
  private nackedNonce?: string;
  private owesFirstResponse = true;
  private onAnswer?: (answer: Answer) => void;
  private overdue = false;
  private searching = false;
  /** For route tables and secrets: the last version that the client ACKed, and its complaint about a later one. */
  private readonly accepted = new Map<string, XdsResource>();
  private readonly complaints = new Map<string, string>();
  /** For listeners and clusters: the last response, if it was rejected. */
  private failed?: { readonly names: readonly string[]; readonly message: string };

  constructor(public readonly type: ResourceType, private readonly link: Link<Request>) {}

  public get active(): boolean {
    return this.subscription.active;
  }

  public get answered(): boolean {
    return !this.onAnswer && !this.searching;
  }

  /** Whether the last response has been answered, or waited for long enough. */
  public get idle(): boolean {
    return this.answered || this.overdue;
  }

  /** Whether there is nothing to wait for and nothing to send. */
  public get settled(): boolean {
    return this.idle && !this.subscription.hasWork;
  }

  /** Why the client refused the last listeners or clusters. */
  public get failure(): string | undefined {
    return this.failed?.message;
  }

  /** Why the client refused this route table or secret, if no one subject was to blame. */
  public complaintAbout(resource: XdsResource): string | undefined {
    return this.subscription.hasRefused(resource) ? this.complaints.get(resource.name) : undefined;
  }

  /** Whether the client has taken some version of this route table or secret, and has not refused this one. */
  public hasTaken(resource: XdsResource): boolean {
    return this.subscription.held.has(resource.name) && !this.subscription.hasRefused(resource);
  }

  public receive(request: Request): void {
    const current = request.responseNonce === String(this.nonce);
    this.link.variant.subscribe(this.subscription, request, this.nonce > 0 && request.responseNonce !== '' && !current);
    const complaint = request.errorDetail?.message;
    if (complaint !== undefined && !this.searching && request.responseNonce !== this.nackedNonce) {
      this.nackedNonce = request.responseNonce;
      this.link.rejected(this.type, summary(complaint));
    }
    if (current) {
      this.answer(complaint);
    }
  }

  /** Stops waiting. A late answer still counts, until the next response. */
  public giveUp(): void {
    if (this.searching) {
      this.answer(undefined);
    } else {
      this.overdue = this.onAnswer !== undefined;
    }
  }

  /** Sends what the client lacks, unless the last response is still unanswered. Returns the difference. */
  public send(catalog: Catalog): Update | undefined {
    const { type, subscription } = this;
    if (!this.idle || !(subscription.hasWork || (this.active && this.owesFirstResponse))) {
      return undefined;
    }
    // Envoy drops a whole response of these types for one fault, so each resource travels alone.
    const alone = type === 'route' || type === 'secret' || type === 'extension';
    let difference = subscription.take(catalog, alone ? 1 : Infinity);
    if (alone) {
      this.forgetUnheld();
    }
    if (isEmpty(difference) && !this.owesFirstResponse) {
      return undefined;
    }
    if (this.failed) {
      // Which of them the client took is unknown, so they go again, now that there is something new to say.
      this.failed.names.filter((name) => subscription.held.has(name) && !difference.resources.some((sent) => sent.name === name))
        .forEach((name) => subscription.force(name));
      difference = { ...difference, resources: [...difference.resources, ...subscription.take(catalog, Infinity).resources] };
    }
    const update = this.link.variant.contents(type, difference, subscription, catalog);
    if (isEmpty(update) && !this.owesFirstResponse) {
      return undefined;
    }
    this.owesFirstResponse = this.overdue = false;
    this.onAnswer = undefined;
    if (isRootType(type)) {
      const names = difference.resources.map(({ name }) => name);
      this.onAnswer = (answer) => this.failed = answer === undefined ? undefined : { names, message: summary(answer) };
    } else if (alone && update.resources.length > 0) {
      this.onAnswer = (answer) => this.judge(update.resources[0], answer);
    }
    this.write(update);
    return difference;
  }

  private write(update: Update): void {
    this.link.write(this.type, this.link.variant.frame(this.type, update, String(++this.nonce)));
  }

  private answer(answer: Answer): void {
    const onAnswer = this.onAnswer;
    this.onAnswer = undefined;
    this.overdue = false;
    onAnswer?.(answer);
  }

  private forgetUnheld(): void {
    for (const name of this.accepted.keys()) {
      if (!this.subscription.held.has(name)) {
        this.accepted.delete(name);
        this.complaints.delete(name);
      }
    }
  }

  private judge(resource: XdsResource, answer: Answer): void {
    const { name } = resource;
    this.complaints.delete(name);
    if (answer === undefined) {
      this.accepted.set(name, resource);
      return;
    }
    const accepted = this.accepted.get(name);
    this.subscription.refuse(resource, accepted?.version);
    this.searching = true;
    void blame(resource, accepted, answer, (probe) => this.probe(probe)).then((culprits) => {
      this.searching = false;
      if (culprits.length === 0) {
        this.complaints.set(name, summary(answer));
      }
      this.link.blamed(culprits);
    });
  }

  private probe(resource: XdsResource): Promise<Answer> {
    return new Promise((resolve) => {
      this.onAnswer = (answer) => {
        if (answer === undefined) {
          // No Envoy takes a probe. Whatever this client is, it must not be left with one.
          this.subscription.force(resource.name);
        }
        resolve(answer);
      };
      this.write({ resources: [resource], removed: [] });
    });
  }
}

function isEmpty({ resources, removed }: Update): boolean {
  return resources.length === 0 && removed.length === 0;
}
