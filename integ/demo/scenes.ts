/** What the demo shows. Each scene prints what really happened, and throws if the examples promise otherwise. */
import { status as GrpcStatus } from '@grpc/grpc-js';
import { ADDON } from './addon';
import { bearerToken } from '../bed/aws/bearer-token';
import { Bed } from '../bed/bed';
import { ControlPlane } from '../bed/control-plane';
import { eventually } from '../bed/eventually';
import { GATEWAY_API } from '../bed/gateway-api';
import { KubeClient, KubeObject } from '../bed/kube-client';
import { AdsStream } from '../gateway/ads-client';
import { get } from '../gateway/traffic';

const COMPONENTS = 'components.eks-access.dev/v1alpha1';
const XDS = 'eks-access-xds';
const EDGE = 'eks-access-gateway';

/** The roles that the examples grant access to. */
export const PEOPLE = { developer: { name: 'dev' }, onCall: { name: 'on-call', path: '/teams/' } };

type Verdict = 'allowed' | 'refused';

function heading(text: string): void {
  process.stdout.write(`\n${text}\n`);
}

function show(attempt: string, expected: Verdict, succeeded: boolean, detail: string): void {
  const verdict: Verdict = succeeded ? 'allowed' : 'refused';
  process.stdout.write(`  ${verdict}  ${attempt}\n           ${detail}\n`);
  if (verdict !== expected) {
    throw new Error(`This should have been ${expected}: ${attempt}.`);
  }
}

export async function showPeople({ iam, plane }: Bed): Promise<void> {
  const write = async (role: string, cluster: string, namespace: string, expected: Verdict): Promise<void> => {
    const client = plane.admin.withToken(bearerToken(iam.signIn(iam.named('role', role)!.arn, 'laptop'), cluster));
    const { status, body } = await client.request('POST', `/api/v1/namespaces/${namespace}/configmaps`, { metadata: { generateName: 'notes-' } });
    show(`the role ${role} creates a ConfigMap in ${namespace}`, expected, status < 300, `${status} ${body.message ?? body.metadata.name}`);
  };
  heading("People, by access entries on the cluster 'example'");
  await write(PEOPLE.developer.name, 'example', 'dev-web', 'allowed');
  await write(PEOPLE.developer.name, 'example', 'shop', 'refused');
  heading("People, by aws-auth on the cluster 'legacy'");
  await write(PEOPLE.onCall.name, 'legacy', 'kube-system', 'allowed');
}

export async function showTenant(plane: ControlPlane): Promise<void> {
  heading('A tenant, whose Components the operator applies as shop/deployer');
  const tenant = plane.admin.withToken(await plane.serviceAccountToken('shop', 'deployer'));
  const outcome = async (name: string, attempt: string, expected: Verdict): Promise<void> => {
    const { state, conditions } = await eventually(async (): Promise<KubeObject> => {
      const { status } = await tenant.get(`/apis/${COMPONENTS}/namespaces/shop/components/${name}`);
      return ['Ready', 'Error'].includes(status?.state) && status;
    });
    show(`the Component ${name} ${attempt}`, expected, state === 'Ready', `${state}: ${conditions[0].message}`);
  };
  await outcome('web', 'applies a Deployment and a Service in shop', 'allowed');

  const metadata = { namespace: 'shop', name: 'overreach' };
  const manifest = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'kube-system', name: 'from-shop' } };
  await tenant.create({ apiVersion: COMPONENTS, kind: 'Blueprint', metadata, spec: { files: { 'map.yaml': JSON.stringify(manifest) } } });
  await tenant.create({ apiVersion: COMPONENTS, kind: 'Component', metadata, spec: { sourceRef: { blueprint: { name: metadata.name } } } });
  await outcome(metadata.name, 'applies a ConfigMap in kube-system', 'refused');
}

export async function showAddon(admin: KubeClient): Promise<void> {
  heading('A cluster add-on, from a Helm repository, with no kubectl layer and no Flux');
  const { status } = await admin.get(`/apis/${COMPONENTS}/namespaces/eks-access-platform/components/kube-system-${ADDON}`);
  const created = await admin.find('/apis/scheduling.k8s.io/v1/priorityclasses/urgent');
  const detail = `${status.state}: version ${status.lastAppliedRevision}, as ${status.identity}`;
  show(`the chart ${ADDON} 1.x applies a PriorityClass`, 'allowed', created?.value === 1000, detail);
}

export async function gatewayAddress(admin: KubeClient): Promise<string> {
  return (await admin.get(`${GATEWAY_API}/namespaces/${EDGE}/gateways/default`)).status.addresses[0].value;
}

export async function showGateway(admin: KubeClient): Promise<void> {
  heading('Traffic, through an Envoy that has proved who it is');
  const url = `http://${await gatewayAddress(admin)}/`;
  await eventually(async () => (await get(url)).status === 200);
  const { status, body } = await get(url);
  show(`GET ${url}`, 'allowed', status === 200, `${status} ${body}`);

  const service = await admin.get(`/api/v1/namespaces/${XDS}/services/${XDS}`);
  const { data } = await admin.get(`/api/v1/namespaces/${EDGE}/configmaps/xds-proxy-default`);
  const stream = new AdsStream({ address: `${service.spec.clusterIP}:18000`, ca: data['ca.crt'], serverName: `${XDS}.${XDS}.svc` }, {});
  stream.served.then(stream.close, () => {});
  const { code, details } = await stream.ended;
  show("a client with no token asks for Envoy's configuration", 'refused', code !== GrpcStatus.UNAUTHENTICATED, `${GrpcStatus[code]}: ${details}`);
}
