import * as fs from 'node:fs';
import * as path from 'node:path';
import { parseAllDocuments } from 'yaml';
import { ControlPlane } from './control-plane';
import { eventually } from './eventually';
import { KubeObject } from './kube-client';
import { nodeFlagsOf } from './node/dockerfile';
import { BedProcess, freePort } from './processes';
import { REPOSITORY } from './tools/installer';
import { gatewayApiCrds } from './tools/installers/gateway-api-crds';
import { TRAFFIC_POLICY_CRD } from '../../src/contract/traffic-policy-crd';

export const GATEWAY_API = '/apis/gateway.networking.k8s.io/v1';

const XDS_BUNDLE = path.join(REPOSITORY, 'assets', 'xds', 'index.js');

export interface XdsProcessOptions {
  /** An address that its clients can reach. */
  readonly host: string;
  /** The GatewayClass to create for it. */
  readonly className: string;
  /** The class's settings for proxies. */
  readonly parameters: object;
  /** @default - the admin's */
  readonly kubeconfig?: string;
  /** Flags for Node.js itself. */
  readonly nodeFlags?: string[];
}

export interface XdsProcess {
  readonly process: BedProcess;
  readonly namespace: string;
  /** `host:port`. */
  readonly address: string;
}

/** Installs the Gateway API's CRDs, and waits until they are served and discovery lists them. */
export async function installGatewayApi(plane: ControlPlane, channel?: 'experimental'): Promise<void> {
  const folder = gatewayApiCrds(channel);
  const crds: KubeObject[] = fs.readdirSync(folder)
    .flatMap((file) => parseAllDocuments(fs.readFileSync(path.join(folder, file), 'utf8')).map((document) => document.toJS()))
    .filter((object) => object?.kind === 'CustomResourceDefinition' && GATEWAY_API.includes(object.spec.group));
  // One at a time: the API server compiles a CRD's rules within the request, which has a deadline.
  for (const crd of crds) {
    await plane.admin.create(crd);
  }
  await Promise.all(crds.map(async (crd) => {
    const { plural } = crd.spec.names;
    await eventually(() => plane.admin.get(`${GATEWAY_API}/${plural}`));
    await eventually(async () => (await plane.admin.get(GATEWAY_API)).resources.some(({ name }: KubeObject) => name === plural));
  }));
}

/** Installs the CRD of TrafficPolicy, and waits until discovery lists it. */
export async function installPolicyCrd(plane: ControlPlane): Promise<void> {
  await plane.admin.create(TRAFFIC_POLICY_CRD);
  await eventually(() => plane.admin.get('/apis/gateway.eks-access.dev/v1alpha1'));
}

/** Runs one more replica of a control plane, as the admin. Proxies are still told to dial the first. */
export async function runXdsReplica(plane: ControlPlane, { namespace, address: advertised }: XdsProcess): Promise<XdsProcess> {
  const address = `127.0.0.1:${await freePort()}`;
  const args = [...nodeFlagsOf('xds'), XDS_BUNDLE, '--namespace', namespace, '--listen', address, '--advertise', advertised];
  return { process: plane.run('xds-replica', process.execPath, args, { KUBECONFIG: plane.kubeconfig }), namespace, address };
}

/** Runs the bundled xDS control plane outside the cluster, and waits until it has accepted a GatewayClass. */
export async function runXds(plane: ControlPlane, options: XdsProcessOptions): Promise<XdsProcess> {
  const namespace = await plane.namespace('xds');
  const address = `${options.host}:${await freePort()}`;
  const args = [...nodeFlagsOf('xds'), ...options.nodeFlags ?? [], XDS_BUNDLE, '--namespace', namespace, '--listen', address];
  const started = plane.run('xds', process.execPath, args, { KUBECONFIG: options.kubeconfig ?? plane.kubeconfig });
  await plane.admin.post(`/api/v1/namespaces/${namespace}/configmaps`, {
    metadata: { name: 'proxies', labels: { 'eks-access.dev/proxy-parameters': '1' } },
    data: { parameters: JSON.stringify(options.parameters) },
  });
  await plane.admin.create({
    apiVersion: 'gateway.networking.k8s.io/v1',
    kind: 'GatewayClass',
    metadata: { name: options.className },
    spec: { controllerName: 'eks-access.dev/xds-gateway', parametersRef: { group: '', kind: 'ConfigMap', namespace, name: 'proxies' } },
  });
  await eventually(async () => {
    const { status } = await plane.admin.get(`${GATEWAY_API}/gatewayclasses/${options.className}`);
    return status.conditions.some((condition: KubeObject) => condition.type === 'Accepted' && condition.status === 'True');
  }, { signal: started.signal });
  return { process: started, namespace, address };
}
