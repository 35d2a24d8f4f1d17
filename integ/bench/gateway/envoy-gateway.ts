/** The real Envoy Gateway, in a pod, with its Kubernetes provider. */
import * as fs from 'node:fs';
import * as path from 'node:path';
import { parse } from 'yaml';
import { ControlPlane } from '../../bed/control-plane';
import { eventually } from '../../bed/eventually';
import { KubeObject } from '../../bed/kube-client';
import { BedNode } from '../../bed/node';
import { tool } from '../../bed/tools/installer';
import { ENVOY_GATEWAY_CRDS } from '../../bed/tools/installers/envoy-gateway';

export const ENVOY_GATEWAY_NAMESPACE = 'envoy-gateway-system';

const NAME = 'envoy-gateway';
const API = 'gateway.envoyproxy.io/v1alpha1';
const CONTROLLER_NAME = 'gateway.envoyproxy.io/gatewayclass-controller';
const metadata = { namespace: ENVOY_GATEWAY_NAMESPACE, name: NAME };

/** Its client may make as many calls as ours, and it logs as little. The injector would need its webhook. */
const CONFIG = {
  apiVersion: API,
  kind: 'EnvoyGateway',
  gateway: { controllerName: CONTROLLER_NAME },
  logging: { level: { default: 'warn' } },
  provider: { type: 'Kubernetes', kubernetes: { client: { rateLimit: { qps: 1000, burst: 2000 } }, proxyTopologyInjector: { disabled: true } } },
};

/** With `mergeBackends`, routes share a cluster for each Service, as ours do. */
const PROXY = { concurrency: 1, mergeBackends: {}, provider: { type: 'Kubernetes', kubernetes: { envoyService: { type: 'ClusterIP' } } } };

/** Installs it with a GatewayClass, and returns the id of its process. */
export async function startEnvoyGateway(plane: ControlPlane, node: BedNode, className: string): Promise<number> {
  const { admin } = plane;
  for (const file of fs.readdirSync(ENVOY_GATEWAY_CRDS)) {
    await admin.create(parse(fs.readFileSync(path.join(ENVOY_GATEWAY_CRDS, file), 'utf8')));
  }
  await admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: ENVOY_GATEWAY_NAMESPACE } });
  const certgen = plane.run('certgen', tool(NAME), ['certgen', '--disable-topology-injector'], { KUBECONFIG: plane.kubeconfig });
  if (await certgen.exited !== 0) {
    throw new Error(`Envoy Gateway could not make its certificates:\n${certgen.log()}`);
  }
  // The second is what a build without a version calls the image of its proxies' shutdown manager.
  for (const repository of ['envoyproxy/gateway', 'envoyproxy/gateway-dev']) {
    node.addImage(repository, { entrypoint: [NAME], files: { [`/usr/local/bin/${NAME}`]: tool(NAME) } });
  }
  for (const object of objects(className)) {
    await eventually(() => admin.apply(object));
  }
  return eventually(() => node.pod(ENVOY_GATEWAY_NAMESPACE, NAME).pid());
}

function objects(className: string): KubeObject[] {
  const labels = { 'control-plane': NAME };
  const rbac = 'rbac.authorization.k8s.io';
  const container = {
    name: NAME,
    image: 'envoyproxy/gateway:v1.9.1',
    args: ['server', '--config-path=/config/config.yaml'],
    env: [{ name: 'ENVOY_GATEWAY_NAMESPACE', value: ENVOY_GATEWAY_NAMESPACE }],
    volumeMounts: [{ name: 'config', mountPath: '/config' }, { name: 'certs', mountPath: '/certs' }, { name: 'wasm', mountPath: '/var/lib/eg/wasm' }],
  };
  const volumes = [{ name: 'config', configMap: { name: NAME } }, { name: 'certs', secret: { secretName: NAME } }, { name: 'wasm', emptyDir: {} }];
  return [
    { apiVersion: API, kind: 'EnvoyProxy', metadata, spec: PROXY },
    {
      apiVersion: 'gateway.networking.k8s.io/v1',
      kind: 'GatewayClass',
      metadata: { name: className },
      spec: { controllerName: CONTROLLER_NAME, parametersRef: { group: API.split('/')[0], kind: 'EnvoyProxy', ...metadata } },
    },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    {
      apiVersion: `${rbac}/v1`,
      kind: 'ClusterRoleBinding',
      metadata: { name: NAME },
      roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [{ kind: 'ServiceAccount', ...metadata }],
    },
    { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { 'config.yaml': JSON.stringify(CONFIG) } },
    { apiVersion: 'v1', kind: 'Service', metadata, spec: { selector: labels, ports: [{ name: 'grpc', port: 18000 }] } },
    { apiVersion: 'v1', kind: 'Pod', metadata: { ...metadata, labels }, spec: { serviceAccountName: NAME, containers: [container], volumes } },
  ];
}
