/** An API server with two replicas of the controller, for a test file. Importing it adds the hooks that start and stop them. */
import { Backend, Backends } from './backends';
import { ApiType, Envoy, send } from './envoy';
import { Replica } from './replica';
import { gateway, gatewayClass, parameters, service, slice, withParameters } from '../../test/runtime/xds/translation/objects';
import { ControlPlane } from '../bed/control-plane';
import { eventually } from '../bed/eventually';
import { GATEWAY_API, installGatewayApi, installPolicyCrd } from '../bed/gateway-api';
import { KubeObject } from '../bed/kube-client';
import { freePort } from '../bed/processes';

export let plane: ControlPlane;
export let system: string;
export let backends: Backends;
/** Proxies connect to the follower, so every status has to cross between replicas. */
export let leader: Replica;
export let follower: Replica;
export const cleanups: (() => unknown)[] = [];

beforeAll(async () => {
  backends = new Backends();
  plane = await ControlPlane.start();
  await Promise.all([installGatewayApi(plane), installPolicyCrd(plane)]);
  system = await plane.namespace('system');
  await eventually(() => plane.admin.apply(gatewayClass()));
  [leader, follower] = await Promise.all([new Replica(plane, system).start(), new Replica(plane, system).start()]);
  leader.lead();
});

export async function cleanUp() {
  await Promise.all(cleanups.splice(0).map((cleanup) => cleanup()));
}

afterAll(async () => {
  await Promise.all([leader?.stop(), follower?.stop()]);
  backends?.stop();
  await plane?.stop();
});

/** A namespace with the Gateway `edge`, and the Services `a` and `b`. */
export async function site(listeners?: (port: number) => object[], settings: object = {}) {
  const [namespace, port] = [await plane.namespace(), await freePort()];
  const apply = (object: KubeObject) => plane.admin.apply({ ...object, metadata: { ...object.metadata, namespace } });
  await apply(parameters('settings', settings));
  const edge = gateway('edge', listeners?.(port) ?? [{ name: 'http', port, protocol: 'HTTP' }]);
  const { metadata: { uid } } = await apply(withParameters(edge, 'settings'));
  const pods: Record<string, Backend> = {};
  for (const name of ['a', 'b']) {
    pods[name] = await backends.start(name);
    await Promise.all([apply(service(name)), apply(slice(name, [pods[name].address], pods[name].port))]);
  }
  await eventually(() => [leader, follower].every(({ controller }) => controller.gateway(namespace, 'edge')));
  leader.controller.reportDeployment(uid, { addresses: [{ type: 'IPAddress', value: '192.0.2.254' }] });
  const status = async (plural: string, name: string) => (await plane.admin.get(`${GATEWAY_API}/namespaces/${namespace}/${plural}/${name}`)).status;
  return {
    namespace,
    port,
    uid,
    pods,
    apply,
    status,
    gatewayConditions: async () => conditions(await status('gateways', 'edge')),
    listenerConditions: async (name: string) =>
      conditions((await status('gateways', 'edge')).listeners.find((each: KubeObject) => each.name === name)),
    routeConditions: async (name: string) => conditions((await status('httproutes', name)).parents[0]),
    policyConditions: async (name: string) =>
      conditions((await plane.admin.get(`/apis/gateway.eks-access.dev/v1alpha1/namespaces/${namespace}/trafficpolicies/${name}`)).status),
    answers: (path: string, code: number, options = {}) => eventually(async () => expect((await send(port, path, options)).status).toBe(code)),
    reaches: (path: string, backend: string, options = {}) => eventually(async () => {
      expect((await send(port, path, options)).headers['x-backend']).toBe(backend);
    }),
    async proxy(apiType?: ApiType, xdsPort = follower.port) {
      const envoy = await Envoy.start(plane, uid, xdsPort, apiType);
      cleanups.push(() => envoy.process.stop());
      return envoy;
    },
  };
}

export function conditions(holder: KubeObject): Record<string, string> {
  return Object.fromEntries(holder.conditions.map(({ type, status, reason, message }: KubeObject) => [type, `${status} ${reason}: ${message}`]));
}

export function anotherReplica(ipv6?: boolean): Replica {
  const replica = new Replica(plane, system, ipv6);
  cleanups.push(() => replica.stop());
  return replica;
}

export type Site = Awaited<ReturnType<typeof site>>;
