/** Refuses at synth what the control plane would refuse in a status, by the same rules. */
import { IpFamily } from 'aws-cdk-lib/aws-eks-v2';
import { IConstruct } from 'constructs';
import { Listener } from './listeners';
import { withoutTokens } from './values';
import { IAccessManagedCluster } from '../../cluster/cluster-base';
import { minorVersion } from '../../cluster/version';
import {
  LoadBalancer, RequestedAddress, addressProblem, isInternal, listenerProblem, loadBalancerOf, loadBalancerProblems,
} from '../../contract/load-balancer';
import { ProxyParameters, mergeParameters } from '../../contract/proxy-parameters';
import { TrafficPolicySpec, enforcementProblem } from '../../contract/traffic-policy';
import { fail, failOn } from '../../private/diagnostics';

/** The first whose built-in provider sets a target group's attributes. */
const BUILT_IN_PROXY_PROTOCOL_MINOR = 34;

export function checkedLoadBalancer(scope: IConstruct, cluster: IAccessManagedCluster, base: ProxyParameters, own: ProxyParameters): LoadBalancer {
  const balancer = loadBalancerOf(mergeParameters(withoutTokens(base), withoutTokens(own)), {}, cluster.ipFamily === IpFamily.IP_V6);
  failOn(scope, loadBalancerProblems(balancer));
  const minor = cluster.version && minorVersion(scope, cluster.version.version);
  if (balancer.provider === 'BuiltIn' && balancer.parameters.clientAddress?.proxyProtocol && (minor ?? Infinity) < BUILT_IN_PROXY_PROTOCOL_MINOR) {
    fail(scope, `the built-in provider of Kubernetes 1.${minor} cannot turn the PROXY protocol on. Use preserveClientAddress, or another provider.`);
  }
  return balancer;
}

/** An internet-facing load balancer takes the names of Elastic IPs, and an internal one addresses. */
export function requestedAddresses(scope: IConstruct, balancer: LoadBalancer, values: string[]): RequestedAddress[] {
  const type = isInternal(balancer) ? 'IPAddress' : 'NamedAddress';
  const addresses = values.map((value) => ({ type, value }));
  const problem = addressProblem(balancer, withoutTokens(addresses));
  failOn(scope, problem ? [`in addresses, ${problem}`] : []);
  return addresses;
}

/** @param inherited the policies of the listeners' Gateway and ListenerSet. */
export function checkListeners(
  scope: IConstruct, balancer: LoadBalancer, listeners: readonly Listener[], inherited: (TrafficPolicySpec | undefined)[],
): void {
  const hasTcp = listeners.some(({ protocol }) => protocol !== 'UDP');
  failOn(scope, listeners.flatMap((listener) => {
    const policies = [...inherited, listener.policy];
    const unenforceable = policies.map((policy) => policy && enforcementProblem(policy, listener.protocol, balancer)).find(Boolean);
    const problem = listenerProblem(balancer, listener, hasTcp) ?? (unenforceable && `a trafficPolicy cannot be applied, since ${unenforceable}`);
    return problem ? [`listener '${listener.name}' cannot be served: ${problem}`] : [];
  }));
}
