import type { Acknowledgement } from './ads/config';
import type { Configs } from './envoy/configs';
import { Rejection, rejectionId } from './model/inputs';
import { versionOf } from './model/references';
import type { Translator } from './model/translator';
import type { ReplicaReports } from './replica-reports';

/** A Lease's annotations hold 256 KiB. Past this, a replica still leaves out all that its own proxies reject. */
const MAX_SHARED_REJECTIONS = 200;

/** What proxies have said about their configuration, pooled over all replicas. */
export class ProxyFeedback {
  private readonly rejections = new Map<string, Rejection>();

  constructor(private readonly reports: ReplicaReports, private readonly translator: Translator) {}

  public get rejectionCount(): number {
    return this.rejections.size;
  }

  /** On any replica. */
  public get hasRejections(): boolean {
    return this.reports.read<Rejection[] | null>('rejections').some((rejections) => rejections?.length);
  }

  public acknowledgementsOf(gatewayUid: string): Acknowledgement[] {
    return this.reports.read<Record<string, Acknowledgement> | null>('verdicts').flatMap((acknowledgements) => {
      const acknowledgement = acknowledgements?.[gatewayUid];
      return Array.isArray(acknowledgement?.served) ? [acknowledgement] : [];
    });
  }

  public publishAcknowledgements(configs: Configs): void {
    this.reports.publish('verdicts', Object.fromEntries(Array.from(configs.entries(), ([uid, config]) => [uid, config.acknowledgement])));
  }

  public reject(rejection: Rejection): void {
    this.rejections.set(rejectionId(rejection.gatewayUid, rejection), rejection);
    this.reconcile();
  }

  /**
   * Takes over the other replicas' rejections, so that all serve the same and the knowledge outlives its finder, and drops those whose
   * subject has changed since. Call it only with full caches.
   */
  public reconcile(): void {
    for (const rejection of this.reports.read<Rejection[]>('rejections').flat()) {
      if (typeof rejection?.message === 'string' && !this.rejections.has(rejectionId(rejection.gatewayUid, rejection))) {
        this.rejections.set(rejectionId(rejection.gatewayUid, rejection), rejection);
      }
    }
    for (const [id, rejection] of this.rejections) {
      if (!this.isCurrent(rejection)) {
        this.rejections.delete(id);
      }
    }
    const rejections = [...this.rejections.values()];
    this.translator.inputs.setRejections(rejections);
    this.reports.publish('rejections', rejections.slice(0, MAX_SHARED_REJECTIONS));
  }

  private isCurrent({ key, version }: Rejection): boolean {
    const object = this.translator.inputs.peek(key);
    return object !== undefined && versionOf(object) === version;
  }
}
