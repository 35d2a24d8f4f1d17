/**
 * What a Gateway's parameters ask of AWS's three makers of network load balancers, and what each cannot do. The annotations are those
 * of cloud-provider-aws, of the AWS Load Balancer Controller, and of EKS's guide for Auto Mode.
 */
import { isIPv4 } from 'node:net';
import { UNKNOWN } from './arn';
import type { ProxyParameters } from './proxy-parameters';

export const LOAD_BALANCER_ANNOTATION = 'service.beta.kubernetes.io/aws-load-balancer';
export const AUTO_MODE_CLASS = 'eks.amazonaws.com/nlb';

/** Answers a load balancer's health checks where the traffic port cannot, as with UDP. */
export const PROXY_HEALTH_PORT = 19002;
const KUBE_PROXY_HEALTH_PORT = 10256;

/** The label with which a namespace asks for readiness gates on its pods. */
const READINESS_GATE_LABELS = {
  Controller: 'elbv2.k8s.aws/pod-readiness-gate-inject',
  AutoMode: 'eks.amazonaws.com/pod-readiness-gate-inject',
} as const;

type Annotations = Record<string, string>;

export interface LoadBalancer {
  /** Undefined: some other kind of load balancer, or none. */
  readonly provider?: 'BuiltIn' | 'Controller' | 'AutoMode';
  /** `LocalNodes` are the nodes that run a proxy. Undefined: there is no load balancer. */
  readonly targets?: 'Pods' | 'LocalNodes' | 'Nodes';
  readonly parameters: ProxyParameters;
  /** The user's own, the Gateway's included. */
  readonly annotations: Annotations;
  readonly ipv6: boolean;
}

export interface RequestedAddress {
  readonly type?: string;
  readonly value?: string;
}

export interface ExposedPort {
  readonly port: number;
  readonly protocol: string;
}

/** The provider follows from what the Service says, as it does for the providers themselves. */
export function loadBalancerOf(parameters: ProxyParameters, gatewayAnnotations: Annotations, ipv6: boolean): LoadBalancer {
  const { type = 'LoadBalancer', loadBalancerClass, externalTrafficPolicy } = parameters.service ?? {};
  const annotations = { ...parameters.service?.annotations, ...gatewayAnnotations };
  if (type !== 'LoadBalancer') {
    return { parameters, annotations, ipv6 };
  }
  const kind = annotations[key('type')];
  const provider = providerOf(loadBalancerClass, kind);
  const targetType = annotations[key('nlb-target-type')] ?? (provider === 'AutoMode' || kind === 'nlb-ip' ? 'ip' : 'instance');
  if (targetType === 'ip' && (provider === 'Controller' || provider === 'AutoMode')) {
    return { provider, targets: 'Pods', parameters, annotations, ipv6 };
  }
  return { provider, targets: externalTrafficPolicy === 'Local' ? 'LocalNodes' : 'Nodes', parameters, annotations, ipv6 };
}

function providerOf(loadBalancerClass: string | undefined, kind: string | undefined): LoadBalancer['provider'] {
  if (loadBalancerClass === AUTO_MODE_CLASS) {
    return 'AutoMode';
  }
  if (loadBalancerClass === 'service.k8s.aws/nlb' || kind === 'external' || kind === 'nlb-ip') {
    return 'Controller';
  }
  return kind === 'nlb' && !loadBalancerClass ? 'BuiltIn' : undefined;
}

/** Whether clients speak TLS to this port, and the load balancer hands the proxies plain text. */
export function endsTls(balancer: LoadBalancer, port: number): boolean {
  const annotations = { ...certificateAnnotations(balancer), ...balancer.annotations };
  if (!balancer.targets || !annotations[key('ssl-cert')] || annotations[key('backend-protocol')] === 'ssl') {
    return false;
  }
  const ports = listIn(annotations[key('ssl-ports')] ?? '*');
  return ['*', String(port), `tcp-${port}`].some((name) => ports.includes(name));
}

/** Whether proxies see a node's or the load balancer's address in place of the client's. */
export function hidesClientAddress({ provider, targets, parameters: { service, clientAddress }, annotations }: LoadBalancer, http: boolean): boolean {
  if (!provider || clientAddress?.proxyProtocol || (http && clientAddress?.trustedHops)) {
    return false;
  }
  const attribute = /preserve_client_ip\.enabled=(\w+)/.exec(annotations[key('target-group-attributes')] ?? '')?.[1];
  const preserved = attribute ? attribute === 'true' : service?.externalTrafficPolicy === 'Local';
  return targets === 'Nodes' || !preserved;
}

/** The label that has the provider hold a new pod back until the load balancer uses it, if that is wanted. */
export function readinessGateLabel({ provider, targets, parameters }: LoadBalancer): string | undefined {
  const wanted = targets === 'Pods' && parameters.service?.readinessGates !== false;
  return wanted ? READINESS_GATE_LABELS[provider as keyof typeof READINESS_GATE_LABELS] : undefined;
}

/** Why no load balancer can be made with these settings. */
export function loadBalancerProblems(balancer: LoadBalancer): string[] {
  const { provider, targets, parameters: { service = {}, clientAddress = {} }, annotations, ipv6 } = balancer;
  if (!targets) {
    return [];
  }
  const attributes = listIn(annotations[key('target-group-attributes')] ?? '');
  const annotatedProxyProtocol = attributes.includes('proxy_protocol_v2.enabled=true')
    || (provider === 'Controller' && annotations[key('proxy-protocol')] === '*');
  const rules: [unknown, string][] = [
    [!provider && (service.certificateArns?.length || service.subnets || service.dualStack),
      'certificates, subnets and dualStack need a network load balancer of AWS. Set the annotation or the class of one of its providers'],
    [service.tlsPorts && !service.certificateArns,
      'tlsPorts has no use without certificates. Give some'],
    [provider === 'BuiltIn' && (service.certificateArns?.length ?? 0) > 1,
      'the built-in provider takes one certificate. Give one that has every name, or use another provider'],
    [provider === 'BuiltIn' && (ipv6 || service.dualStack),
      'the built-in provider makes IPv4 load balancers alone. Use the AWS Load Balancer Controller or Auto Mode'],
    [provider && provider !== 'BuiltIn' && ipv6 && (targets !== 'Pods' || service.dualStack === false),
      'an IPv6 cluster needs a dual-stack load balancer whose targets are pods. Leave out dualStack and the target type'],
    [annotatedProxyProtocol && !clientAddress.proxyProtocol,
      'an annotation turns the PROXY protocol on, but the proxies would not expect it. Set proxyProtocol, which sets both sides'],
    [clientAddress.proxyProtocol && attributes.includes('proxy_protocol_v2.enabled=false'),
      'proxyProtocol is set, but an annotation turns the PROXY protocol off. Remove one of them'],
    [provider && clientAddress.proxyProtocol && targets === 'LocalNodes',
      "the PROXY protocol would break kube-proxy's health check, on which the client address's preservation depends. Choose one of the two"],
  ];
  return rules.filter(([broken]) => broken).map(([, problem]) => problem);
}

/** Why the load balancer cannot carry one of a Gateway's listeners. */
export function listenerProblem(balancer: LoadBalancer, { port, protocol }: ExposedPort, hasTcp: boolean): string | undefined {
  if (protocol === 'UDP' && balancer.parameters.clientAddress?.proxyProtocol) {
    return 'UDP cannot be served with the PROXY protocol. Give it a Gateway of its own';
  }
  if (protocol === 'UDP' && hasTcp && balancer.provider === 'BuiltIn') {
    return 'the built-in provider cannot mix UDP and TCP on one load balancer. Give UDP a Gateway of its own';
  }
  const needsTls = protocol === 'HTTPS' || protocol === 'TLS';
  if (needsTls && balancer.parameters.service?.certificateArns?.length && endsTls(balancer, port)) {
    return `the load balancer ends TLS on port ${port}, so the listener gets plain text. Make it HTTP or TCP, or change tlsPorts`;
  }
  return undefined;
}

/** Why the load balancer cannot have these fixed addresses. Each is an `IPAddress`, or a `NamedAddress` for an Elastic IP. */
export function addressProblem(balancer: LoadBalancer, addresses: readonly RequestedAddress[]): string | undefined {
  const { provider, targets } = balancer;
  if (addresses.length === 0) {
    return undefined;
  }
  const are = (type: string, holds: (value: string) => boolean): boolean =>
    addresses.every((each) => (each.type ?? 'IPAddress') === type && (each.value!.includes(UNKNOWN) || holds(each.value!)));
  if (!targets) {
    return 'fixed addresses need a load balancer';
  }
  const known = addresses.map(({ value }) => value!).filter((value) => !value.includes(UNKNOWN));
  if (new Set(known).size < known.length) {
    return 'an address is given twice. Give each subnet its own';
  }
  if (!provider) {
    return addresses.length === 1 && are('IPAddress', () => true) ? undefined : 'this kind of load balancer takes one IP address';
  }
  const subnets = listIn({ ...subnetAnnotations(balancer), ...balancer.annotations }[key('subnets')] ?? '');
  if (subnets.length > 0 && subnets.length !== addresses.length) {
    return `there are ${addresses.length} fixed addresses for ${subnets.length} subnets. Give one for each`;
  }
  if (!isInternal(balancer)) {
    const elastic = are('NamedAddress', (value) => /^eipalloc-[0-9a-f]+$/.test(value));
    return elastic ? undefined : 'an internet-facing load balancer takes Elastic IPs. Give their allocation ids, of the type NamedAddress';
  }
  if (provider === 'BuiltIn') {
    return 'the built-in provider cannot fix the addresses of an internal load balancer. Use another provider';
  }
  return are('IPAddress', isIPv4) ? undefined : 'an internal load balancer takes private IPv4 addresses, one in each of its subnets';
}

/** All the annotations of the Service. The user's own win, but target group attributes are joined. */
export function serviceAnnotations(balancer: LoadBalancer, ports: readonly ExposedPort[], addresses: readonly RequestedAddress[]): Annotations {
  const { provider, targets, parameters: { service, clientAddress }, annotations } = balancer;
  if (!provider) {
    return annotations;
  }
  const dualStack = service?.dualStack ?? balancer.ipv6;
  const attributes = [
    ...targets === 'Pods' && service?.externalTrafficPolicy === 'Local' ? ['preserve_client_ip.enabled=true'] : [],
    ...clientAddress?.proxyProtocol ? ['proxy_protocol_v2.enabled=true'] : [],
  ];
  const own = annotations[key('target-group-attributes')];
  const added = attributes.filter((attribute) => !own?.includes(attribute.split('=')[0]));
  const addressKey = key(isInternal(balancer) ? 'private-ipv4-addresses' : 'eip-allocations');
  return {
    ...certificateAnnotations(balancer),
    ...subnetAnnotations(balancer),
    ...dualStack && { [key('ip-address-type')]: 'dualstack' },
    ...addresses.length > 0 && { [addressKey]: addresses.map(({ value }) => value).join(',') },
    ...udpAnnotations(balancer, ports, dualStack),
    ...annotations,
    ...added.length > 0 && { [key('target-group-attributes')]: [...listIn(own ?? ''), ...added].join(',') },
  };
}

function certificateAnnotations({ parameters: { service } }: LoadBalancer): Annotations {
  if (!service?.certificateArns?.length) {
    return {};
  }
  return {
    [key('ssl-cert')]: service.certificateArns.join(','),
    [key('ssl-ports')]: (service.tlsPorts ?? [443]).join(','),
    // The providers' default policy still allows TLS 1.0.
    [key('ssl-negotiation-policy')]: 'ELBSecurityPolicy-TLS13-1-2-2021-06',
  };
}

function subnetAnnotations({ parameters: { service } }: LoadBalancer): Annotations {
  return service?.subnets ? { [key('subnets')]: service.subnets.join(',') } : {};
}

/** A health check is always TCP, so it cannot use a UDP port. With `LocalNodes` it goes to kube-proxy already. */
function udpAnnotations({ targets }: LoadBalancer, ports: readonly ExposedPort[], dualStack: boolean): Annotations {
  const udp = ports.filter(({ protocol }) => protocol === 'UDP');
  if (udp.length === 0) {
    return {};
  }
  const shared = udp.some(({ port }) => ports.some((other) => other.port === port && other.protocol !== 'UDP'));
  return {
    ...targets === 'Pods' && { [key('healthcheck-port')]: String(PROXY_HEALTH_PORT) },
    ...targets === 'Nodes' && { [key('healthcheck-port')]: String(KUBE_PROXY_HEALTH_PORT) },
    ...shared && { [key('enable-tcp-udp-listener')]: 'true' },
    ...dualStack && { [key('enable-prefix-for-ipv6-source-nat')]: 'on' },
  };
}

export function isInternal({ provider, annotations }: LoadBalancer): boolean {
  const [scheme, internal] = [annotations[key('scheme')], annotations[key('internal')]];
  if (provider === 'BuiltIn') {
    return Boolean(internal) && internal !== 'false';
  }
  return scheme ? scheme === 'internal' : internal !== 'false';
}

function key(suffix: string): string {
  return `${LOAD_BALANCER_ANNOTATION}-${suffix}`;
}

function listIn(annotation: string): string[] {
  return annotation.split(',').map((item) => item.trim()).filter(Boolean);
}
