import { STATUS_PORT, startupFiles, trustFiles } from './bootstrap';
import { type Deployable, header, selectorLabels } from './metadata';
import { type ProxySettings, podTemplate } from './pod';
import { metricsReaders, proxyName } from '../../../contract/gateway';
import { type LoadBalancer, PROXY_HEALTH_PORT, readinessGateLabel, serviceAnnotations } from '../../../contract/load-balancer';
import { DEFAULT_MIN_REPLICAS } from '../../../contract/proxy-parameters';
import type { KubeObject } from '../../kube';
import { LAST_PARAMETERS_KEY } from '../api/core';
import { typeOf } from '../proxy-objects';

const DEFAULT_CPU_PERCENT = 70;

/**
 * How long a load balancer may go on sending to a proxy that is leaving, and take to begin with a new one, in seconds. It needs minutes
 * for a pod. For a node with a proxy it needs up to three health checks, 10 s apart. Between other nodes, kube-proxy decides at once.
 */
const LAG: Record<NonNullable<LoadBalancer['targets']>, { leaving: number; joining: number }> = {
  Pods: { leaving: 180, joining: 180 },
  LocalNodes: { leaving: 45, joining: 45 },
  Nodes: { leaving: 15, joining: 0 },
};

/** What running proxies need to stay connected. */
export function accessObjects(gateway: Deployable, settings: ProxySettings, roots: readonly string[]): KubeObject[] {
  const { loadBalancer } = gateway;
  const data = { ...startupFiles(settings.xds, loadBalancer), ...trustFiles(roots), [LAST_PARAMETERS_KEY]: JSON.stringify(loadBalancer.parameters) };
  return [{ ...header('ServiceAccount', gateway), automountServiceAccountToken: false }, { ...header('ConfigMap', gateway), data }];
}

export function workloadObjects(gateway: Deployable, settings: ProxySettings): KubeObject[] {
  const { parameters } = gateway.loadBalancer;
  const selector = { matchLabels: selectorLabels(gateway) };
  return [
    deployment(gateway, settings),
    { ...header('PodDisruptionBudget', gateway), spec: { selector, maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' } },
    ...parameters.autoscaling ? [autoscaler(gateway)] : [],
    ...parameters.networkPolicy === false ? [] : [networkPolicy(gateway)],
    // A Service needs a port. One that exists already is left alone, so that it keeps its load balancer.
    ...gateway.ports.length > 0 ? [service(gateway)] : [],
  ];
}

function deployment(gateway: Deployable, settings: ProxySettings): KubeObject {
  const { loadBalancer } = gateway;
  const lag = LAG[loadBalancer.targets ?? 'Nodes'];
  const { replicas, drainSeconds = lag.leaving, minReadySeconds = readinessGateLabel(loadBalancer) ? 0 : lag.joining } = loadBalancer.parameters;
  return {
    ...header('Deployment', gateway),
    spec: {
      ...replicas !== undefined && { replicas },
      ...minReadySeconds > 0 && { minReadySeconds, progressDeadlineSeconds: minReadySeconds + 600 },
      selector: { matchLabels: selectorLabels(gateway) },
      strategy: { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: 0, maxSurge: '25%' } },
      template: podTemplate(gateway, settings, drainSeconds),
    },
  };
}

function autoscaler(gateway: Deployable): KubeObject {
  const { minReplicas = DEFAULT_MIN_REPLICAS, maxReplicas, cpuPercent = DEFAULT_CPU_PERCENT } = gateway.loadBalancer.parameters.autoscaling!;
  return {
    ...header('HorizontalPodAutoscaler', gateway),
    spec: {
      scaleTargetRef: { ...typeOf('Deployment'), name: proxyName(gateway.name) },
      minReplicas,
      maxReplicas,
      metrics: [{ type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: cpuPercent } } }],
    },
  };
}

/** Anyone may reach the listeners and the health check. The statistics name every host and backend, so they stay in the cluster. */
function networkPolicy(gateway: Deployable): KubeObject {
  const open = [...gateway.ports, { containerPort: PROXY_HEALTH_PORT, protocol: 'TCP' }];
  return {
    ...header('NetworkPolicy', gateway),
    spec: {
      podSelector: { matchLabels: selectorLabels(gateway) },
      policyTypes: ['Ingress'],
      ingress: [
        { ports: open.map(({ containerPort, protocol }) => ({ port: containerPort, protocol })) },
        { from: metricsReaders(gateway.loadBalancer.parameters.metrics?.readerNamespaces), ports: [{ port: STATUS_PORT, protocol: 'TCP' }] },
      ],
    },
  };
}

function service(gateway: Deployable): KubeObject {
  const { loadBalancer, ports, addresses } = gateway;
  const { type = 'LoadBalancer', loadBalancerClass, loadBalancerSourceRanges, externalTrafficPolicy } = loadBalancer.parameters.service ?? {};
  return {
    ...header('Service', gateway, serviceAnnotations(loadBalancer, ports, addresses)),
    spec: {
      type,
      selector: selectorLabels(gateway),
      ports: ports.map(({ port, containerPort, protocol }) => ({ name: `${protocol.toLowerCase()}-${port}`, protocol, port, targetPort: containerPort })),
      // A class's settings for load balancers must not spoil a Gateway that has none.
      ...type === 'LoadBalancer' && loadBalancerClass && { loadBalancerClass },
      ...type === 'LoadBalancer' && loadBalancerSourceRanges?.length && { loadBalancerSourceRanges },
      ...type !== 'ClusterIP' && externalTrafficPolicy && { externalTrafficPolicy },
      ...!loadBalancer.provider && addresses.length > 0 && { loadBalancerIP: addresses[0].value },
    },
  };
}
