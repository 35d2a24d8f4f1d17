import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import * as https from 'node:https';
import * as path from 'node:path';
import { promisify } from 'node:util';
import { GIVE_UP_MS, untilReady } from './measure';
import { CHART, appObjects, inParallel } from './workload';
import { COMPONENT_API_VERSION, COMPONENT_GROUP } from '../../../src/contract/component';
import { componentCrds } from '../../../src/contract/component-crds';
import { eventually } from '../../bed/eventually';
import { KubeClient } from '../../bed/kube-client';
import { tool } from '../../bed/tools/installer';
import { Cluster } from '../../operator/cluster';

export const CONCURRENCY = 16;
/** A copy of the Component CRD that the operator does not see. */
const BARE_GROUP = 'bare.example.com';
const BARE_API_VERSION = COMPONENT_API_VERSION.replace(COMPONENT_GROUP, BARE_GROUP);
/** About the size of the app's kept render. */
const RENDER = randomBytes(600).toString('base64');

type Install = (tenant: Tenant, name: string) => Promise<unknown>;

interface Tenant {
  readonly namespace: string;
  readonly client: KubeClient;
  readonly kubeconfig: string;
}

/** Three ways to install the same apps in the same tenants' namespaces, each with the tenant's rights. */
export class Contest {
  public static async prepare(cluster: Cluster, tenantCount: number): Promise<Contest> {
    const { plane } = cluster;
    await cluster.admin.create(JSON.parse(JSON.stringify(componentCrds()[0]).replaceAll(COMPONENT_GROUP, BARE_GROUP)));
    await eventually(() => cluster.admin.pathOf({ apiVersion: BARE_API_VERSION, kind: 'Component', metadata: { name: 'any' } }));
    const chart = path.join(plane.folder, 'chart');
    fs.mkdirSync(path.join(chart, 'templates'), { recursive: true });
    Object.entries(CHART).forEach(([file, text]) => fs.writeFileSync(path.join(chart, file), text));

    const token = await plane.serviceAccountToken('operator', 'admin');
    const client = new KubeClient(plane.server, { ca: plane.ca, token }, new https.Agent({ keepAlive: true }));
    const tenants: Tenant[] = [];
    for (let index = 0; index < tenantCount; index++) {
      const namespace = await cluster.tenant();
      await cluster.blueprint(namespace, 'app', CHART);
      const own = await plane.serviceAccountToken(namespace, 'deployer');
      tenants.push({ namespace, client: client.withToken(own), kubeconfig: plane.writeKubeconfig({ token: own }, namespace) });
    }
    return new Contest(cluster, tenants, chart, client);
  }

  /** Every Component that the operator has been given. */
  public readonly components: { namespace: string; name: string }[] = [];
  private rounds = 0;

  private constructor(
    private readonly cluster: Cluster,
    private readonly tenants: Tenant[],
    private readonly chart: string,
    private readonly client: KubeClient,
  ) {}

  /** From the first Component's creation until a watch has seen the last one ready. */
  public operator(count: number): Promise<number> {
    return this.untilReady(COMPONENT_API_VERSION, count, async ({ namespace }, name) => {
      await this.client.create(component(COMPONENT_API_VERSION, namespace, name));
      this.components.push({ namespace, name });
    });
  }

  /** The floor: nothing is rendered, read or watched. An app is its Component, a render's Secret, four applies and two status writes. */
  public bare(count: number): Promise<number> {
    return this.untilReady(BARE_API_VERSION, count, async ({ namespace, client }, name) => {
      const created = await this.client.create(component(BARE_API_VERSION, namespace, name));
      const statusPath = `${await this.client.pathOf(created)}/status`;
      const objects = appObjects(namespace, name, name);
      const inventory = objects.map(({ apiVersion, kind }) => ({ apiVersion, kind, namespace, name }));
      await this.client.post('/api/v1/namespaces/operator/secrets', { metadata: { name }, data: { render: RENDER } });
      const saved = await this.client.put(statusPath, { ...created, status: { state: 'Processing', inventory } });
      await Promise.all(objects.map((object) => client.apply(object)));
      await this.client.put(statusPath, { ...saved, status: { state: 'Ready', inventory } });
    });
  }

  /** Helm neither waits for readiness nor fetches the OpenAPI schema here, both of which are in its favour. */
  public helm(count: number): Promise<number> {
    return this.timed(count, ({ namespace, kubeconfig }, name) => promisify(execFile)(
      tool('helm'),
      ['install', name, this.chart, '--namespace', namespace, '--set', `greeting=${name}`, '--disable-openapi-validation'],
      { env: { KUBECONFIG: kubeconfig, HOME: this.cluster.plane.folder }, timeout: GIVE_UP_MS },
    ));
  }

  public stop(): void {
    this.client.close();
  }

  private async timed(count: number, install: Install): Promise<number> {
    const round = this.rounds++;
    const started = performance.now();
    await inParallel(count, CONCURRENCY, (index) => install(this.tenants[index % this.tenants.length], `app-${round}-${index}`));
    return performance.now() - started;
  }

  private untilReady(apiVersion: string, count: number, install: Install): Promise<number> {
    return untilReady(this.cluster, `/apis/${apiVersion}/components`, count, () => this.timed(count, install));
  }
}

function component(apiVersion: string, namespace: string, name: string): object {
  const spec = { sourceRef: { blueprint: { name: 'app' } }, values: { greeting: name } };
  return { apiVersion, kind: 'Component', metadata: { namespace, name }, spec };
}
