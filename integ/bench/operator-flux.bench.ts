/** The operator against Flux's kustomize-controller, on the same Kustomize sources. */
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { parse } from 'yaml';
import { CONCURRENCY } from './operator/contest';
import { peakMiB, untilReady } from './operator/measure';
import { appObjects, inParallel } from './operator/workload';
import { compare, runBenchmark, say } from './report';
import { COMPONENT_API_VERSION, FLUX_GROUP } from '../../src/contract/component';
import { eventually } from '../bed/eventually';
import { BedProcess } from '../bed/processes';
import { tool } from '../bed/tools/installer';
import { KUSTOMIZATION_CRD } from '../bed/tools/installers/flux-peer';
import { writeFiles } from '../operator/charts';
import { Cluster } from '../operator/cluster';
import { serve } from '../operator/servers';

const SIZES = { full: { apps: 200, tenants: 20 }, small: { apps: 20, tenants: 4 } };

interface Side {
  readonly apiVersion: string;
  readonly kind: string;
  spec(name: string): object;
  start(cluster: Cluster, host: string): Promise<BedProcess>;
}

const OURS: Side = {
  apiVersion: COMPONENT_API_VERSION,
  kind: 'Component',
  spec: (name) => ({ sourceRef: { fluxGitRepository: { name } } }),
  async start(cluster, host) {
    const flags = ['--default-service-account=deployer', `--max-concurrent-reconciles=${CONCURRENCY}`, `--allow-flux-host=${host}`];
    return (await cluster.operator('confined', flags)).process;
  },
};

/** It does not wait for its objects to be ready, which is in its favour. */
const FLUX: Side = {
  apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
  kind: 'Kustomization',
  spec: (name) => ({ sourceRef: { kind: 'GitRepository', name }, interval: '10m', prune: true }),
  async start({ plane, admin }) {
    await admin.create(parse(fs.readFileSync(KUSTOMIZATION_CRD, 'utf8')));
    await eventually(() => admin.get(`/apis/${this.apiVersion}/kustomizations`));
    const flags = ['--default-service-account=deployer', `--concurrent=${CONCURRENCY}`, '--metrics-addr=127.0.0.1:0', '--health-addr=127.0.0.1:0'];
    const env = { KUBECONFIG: await plane.serviceAccountKubeconfig('operator', 'admin'), TMPDIR: plane.folder, AWS_EC2_METADATA_DISABLED: 'true' };
    const started = plane.run('flux', tool('kustomize-controller'), flags, env);
    await eventually(() => started.log().includes('Starting workers'), { signal: started.signal });
    return started;
  },
};

runBenchmark(SIZES, async ({ apps, tenants }, own) => {
  const archives = new Map<string, Buffer>();
  const server = await serve((request, response) => response.end(archives.get(request.url!)));
  own({ stop: server.close });

  /** Each side gets a new cluster. */
  const measure = async (side: Side): Promise<{ seconds: number; mib: number }> => {
    const cluster = own(await Cluster.start());
    await defineSources(cluster);
    const namespaces: string[] = [];
    while (namespaces.length < tenants) {
      namespaces.push(await cluster.tenant());
    }
    const metadataOf = (index: number): { namespace: string; name: string } => ({ namespace: namespaces[index % tenants], name: `app-${index}` });
    await inParallel(apps + tenants, CONCURRENCY, (index) => publish(cluster, metadataOf(index), server.host, archives));
    const { child } = await side.start(cluster, server.host);
    const { apiVersion, kind } = side;
    const install = (from: number, count: number): Promise<number> => untilReady(cluster, `/apis/${apiVersion}/${kind.toLowerCase()}s`, count, () =>
      inParallel(count, CONCURRENCY, (index) => {
        const metadata = metadataOf(from + index);
        return cluster.admin.create({ apiVersion, kind, metadata, spec: side.spec(metadata.name) });
      }));
    await install(0, tenants);
    const result = { seconds: await install(tenants, apps) / 1000, mib: peakMiB(child.pid!) };
    const services = await cluster.admin.list('/api/v1/services?labelSelector=app.kubernetes.io/name');
    if (services.length !== apps + tenants) {
      throw new Error(`The ${kind}s are ready, but have ${services.length} Services.`);
    }
    await cluster.stop();
    return result;
  };
  const [ours, flux] = [await measure(OURS), await measure(FLUX)];
  say(`${apps} Kustomize sources of 4 objects in ${tenants} tenants, ${CONCURRENCY} at a time, against kustomize-controller`);
  compare('from creation to Ready', 's', [ours.seconds, flux.seconds], 0.5);
  compare('peak resident memory', 'MiB', [ours.mib, flux.mib], 1);
});

/** source-controller does not run. Its kinds are stand-ins, and their status is written here. */
async function defineSources({ admin }: Cluster): Promise<void> {
  const plurals = { GitRepository: 'gitrepositories', OCIRepository: 'ocirepositories', Bucket: 'buckets', ExternalArtifact: 'externalartifacts' };
  const schema = { openAPIV3Schema: { 'type': 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  for (const [kind, plural] of Object.entries(plurals)) {
    const spec = { group: FLUX_GROUP, scope: 'Namespaced', names: { kind, plural }, versions: [{ name: 'v1', served: true, storage: true, schema }] };
    await admin.create({ apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', metadata: { name: `${plural}.${FLUX_GROUP}` }, spec });
    await eventually(() => admin.pathOf({ apiVersion: `${FLUX_GROUP}/v1`, kind, metadata: { name: 'any' } }));
  }
}

async function publish(cluster: Cluster, metadata: { namespace: string; name: string }, host: string, archives: Map<string, Buffer>): Promise<void> {
  const { namespace, name } = metadata;
  const files = Object.fromEntries(appObjects(namespace, name, name).map((object) => [`${object.kind}.yaml`, JSON.stringify(object, undefined, 2)]));
  const folder = writeFiles(cluster.plane.folder, { ...files, 'kustomization.yaml': JSON.stringify({ resources: Object.keys(files) }) });
  const archive = execFileSync('tar', ['-cz', '-C', folder, ...fs.readdirSync(folder)]);
  const route = `/gitrepository/${namespace}/${name}/latest.tar.gz`;
  archives.set(route, archive);
  const digest = `sha256:${createHash('sha256').update(archive).digest('hex')}`;
  const lastUpdateTime = '2026-01-01T00:00:00Z';
  const artifact = { url: `http://${host}${route}`, path: route, digest, revision: `main@${digest}`, lastUpdateTime };
  const status = { observedGeneration: 1, artifact, conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: lastUpdateTime }] };
  await cluster.admin.create({ apiVersion: `${FLUX_GROUP}/v1`, kind: 'GitRepository', metadata, spec: { interval: '1h' }, status });
}
