import { setTimeout as sleep } from 'node:timers/promises';
import { KubeClient, KubeObject } from '../bed/kube-client';

const POLL_MS = 150;

/**
 * Does the part of the job controller and the kubelet: every Job and every bare Pod ends at once. One whose image has the tag `fail` or
 * `typo` fails, and one with `wait` is left running.
 */
export class JobFinisher {
  private readonly stopped = new AbortController();
  private readonly running: Promise<void>;

  public constructor(private readonly admin: KubeClient) {
    this.running = this.run();
  }

  public async stop(): Promise<void> {
    this.stopped.abort();
    await this.running;
  }

  private async run(): Promise<void> {
    while (!this.stopped.signal.aborted) {
      // An object may go between the list and the patch.
      await this.finishAll().catch(() => undefined);
      await sleep(POLL_MS);
    }
  }

  private async finishAll(): Promise<void> {
    for (const each of await this.admin.list('/apis/batch/v1/jobs?fieldSelector=status.successful=0')) {
      if (!each.status.conditions) {
        await this.finish(`/apis/batch/v1/namespaces/${each.metadata.namespace}/jobs`, each, each.spec.template.spec, jobStatus);
      }
    }
    for (const pod of await this.admin.list('/api/v1/pods?fieldSelector=status.phase=Pending')) {
      await this.finish(`/api/v1/namespaces/${pod.metadata.namespace}/pods`, pod, pod.spec, (fails) => ({ phase: fails ? 'Failed' : 'Succeeded' }));
    }
  }

  private async finish(collection: string, { metadata }: KubeObject, pod: any, status: (fails: boolean) => object): Promise<void> {
    const tag = pod.containers[0].image.split(':').pop();
    if (tag !== 'wait') {
      const patch = { metadata: { resourceVersion: metadata.resourceVersion }, status: status(tag === 'fail' || tag === 'typo') };
      await this.admin.patch(`${collection}/${metadata.name}/status`, patch);
    }
  }
}

function jobStatus(fails: boolean): object {
  const now = new Date().toISOString();
  const conditions = (fails ? ['FailureTarget', 'Failed'] : ['SuccessCriteriaMet', 'Complete']).map((type) => ({ type, status: 'True' }));
  return { conditions, startTime: now, ...!fails && { completionTime: now, succeeded: 1 } };
}

export function job(name: string, image: string, annotations: object = {}, more: object = {}): KubeObject {
  const spec = { ...more, template: { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image }] } } };
  return { apiVersion: 'batch/v1', kind: 'Job', metadata: { name, annotations }, spec };
}
