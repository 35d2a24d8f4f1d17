import { IConstruct } from 'constructs';
import { policyManifest, policySpec } from './policies';
import { checkHostname, checkRange, namespaceSelection } from './values';
import { gatewayNameLabel } from '../../contract/gateway';
import { Protocol } from '../../contract/gateway-api';
import { TrafficPolicySpec } from '../../contract/traffic-policy';
import { checkName, checkNamespace } from '../../manifests/workload';
import { fail } from '../../private/diagnostics';
import { literal } from '../../private/tokens';
import { GatewayListener, GatewayProtocol } from '../gateway-options';

const MAX_LISTENERS = 64;
const DEFAULT_PORTS: Partial<Record<Protocol, number>> = { HTTP: 80, HTTPS: 443, TLS: 443 };

export interface Listener extends Pick<GatewayListener, 'name' | 'hostname' | 'certificateSecretName'> {
  readonly port: number;
  readonly protocol: Protocol;
  readonly routeNamespaces?: ReadonlySet<string>;
  readonly policy?: TrafficPolicySpec;
}

/** The object that has the listeners. */
export interface ListenerOwner {
  readonly kind: 'Gateway' | 'ListenerSet';
  readonly namespace: string;
  readonly name: string;
}

/** The listeners of a Gateway or of a ListenerSet, and the namespaces whose routes they take. */
export class Listeners {
  public readonly all: Listener[] = [];
  private readonly routeNamespaces: Set<string>;

  constructor(private readonly scope: IConstruct, private readonly owner: ListenerOwner, routeNamespaces: string[] = []) {
    this.routeNamespaces = namespaceSet(scope, 'routeNamespaces', [owner.namespace, ...routeNamespaces]);
  }

  public add(options: GatewayListener): void {
    const { scope } = this;
    const { name, hostname, certificateSecretName, routeNamespaces, trafficPolicy } = options;
    const protocol: Protocol = options.protocol ?? (certificateSecretName === undefined ? GatewayProtocol.HTTP : GatewayProtocol.HTTPS);
    const port = options.port ?? DEFAULT_PORTS[protocol] ?? fail(scope, `listener '${name}' speaks ${protocol}, which has no usual port. Give it one.`);
    checkName(scope, "a listener's name", name);
    checkName(scope, `certificateSecretName of listener '${name}'`, certificateSecretName);
    checkRange(scope, `port of listener '${name}'`, port, 1, 65535);
    checkHostname(scope, `hostname of listener '${name}'`, hostname);
    if (protocol !== 'TLS' && (protocol === 'HTTPS') !== (certificateSecretName !== undefined)) {
      fail(scope, `listener '${name}' speaks ${protocol}. ${protocol === 'HTTPS' ? 'Give it a' : 'Leave out its'} certificateSecretName.`);
    }
    if (hostname !== undefined && (protocol === 'TCP' || protocol === 'UDP')) {
      fail(scope, `listener '${name}' speaks ${protocol}, which names no host. Leave out its hostname.`);
    }
    if (routeNamespaces?.length === 0) {
      fail(scope, `routeNamespaces of listener '${name}' is empty, so it would serve nothing. Name some, or leave it out.`);
    }
    const listener: Listener = {
      name,
      port,
      protocol,
      hostname,
      certificateSecretName,
      routeNamespaces: routeNamespaces && namespaceSet(scope, `routeNamespaces of listener '${name}'`, routeNamespaces),
      policy: trafficPolicy && policySpec(scope, `listener '${name}'.trafficPolicy`, trafficPolicy),
    };
    this.all.forEach((other) => this.checkPair(other, listener));
    this.all.push(listener);
  }

  /** It opens only the listeners that have no list of their own. */
  public admit(namespace: string): void {
    this.routeNamespaces.add(namespace);
  }

  public render(): unknown[] {
    if (this.all.length === 0 || this.all.length > MAX_LISTENERS) {
      fail(this.scope, `there are ${this.all.length} listeners. Give 1 to ${MAX_LISTENERS}.`);
    }
    return this.all.map(({ name, port, hostname, protocol, certificateSecretName, routeNamespaces = this.routeNamespaces }) => {
      const passthrough = protocol === 'TLS' ? { mode: 'Passthrough' } : undefined;
      const tls = certificateSecretName ? { mode: 'Terminate', certificateRefs: [{ name: certificateSecretName }] } : passthrough;
      return { name, port, hostname, protocol, tls, allowedRoutes: { namespaces: namespaceSelection(this.owner.namespace, routeNamespaces) } };
    });
  }

  /** The listeners' own TrafficPolicies, and that of their owner. */
  public policies(own: TrafficPolicySpec | undefined): unknown[] {
    const { kind, namespace, name } = this.owner;
    const base = `${kind.toLowerCase()}.${shortName(name)}`;
    return [
      ...own ? [policyManifest(namespace, base, own, { kind, name })] : [],
      ...this.all.flatMap(({ name: sectionName, policy }) =>
        policy ? [policyManifest(namespace, `${base}.${shortName(sectionName)}`, policy, { kind, name, sectionName })] : []),
    ];
  }

  private checkPair(other: Listener, { name, port, protocol, hostname }: Listener): void {
    if (other.name === name) {
      fail(this.scope, `there is a listener named '${name}' already. Choose another name.`);
    }
    if (other.port !== port || (other.protocol === 'UDP') !== (protocol === 'UDP')) {
      return;
    }
    const byServerName = [other.protocol, protocol].every((each) => each === 'HTTPS' || each === 'TLS');
    if (other.protocol !== protocol && !byServerName) {
      fail(this.scope, `listeners '${other.name}' and '${name}' would put ${other.protocol} and ${protocol} on port ${port}. Give one of them another port.`);
    }
    if (other.hostname === hostname) {
      fail(this.scope, `listeners '${other.name}' and '${name}' have the same port, ${port}, and the same hostname. Change either.`);
    }
  }
}

export function namespaceSet(scope: IConstruct, prop: string, names: string[]): Set<string> {
  names.filter((each) => each !== '*').forEach((each) => checkNamespace(scope, `one of ${prop}`, each));
  return new Set(names);
}

/** A name that leaves room for a prefix and a suffix. */
export function shortName(name: string): string {
  return literal(name) === undefined ? name : gatewayNameLabel(name);
}
