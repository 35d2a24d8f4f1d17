/** Refuses at synth what the control plane would refuse in a status, by the same rules, and warns of what would not do as it says. */
import { Token } from 'aws-cdk-lib';
import { IpFamily } from 'aws-cdk-lib/aws-eks-v2';
import { IConstruct } from 'constructs';
import { Listener } from './listeners';
import { withoutTokens } from './values';
import { IAccessManagedCluster } from '../../cluster/cluster-base';
import { minorVersion } from '../../cluster/version';
import { UNKNOWN } from '../../contract/arn';
import {
  LoadBalancer, RequestedAddress, addressProblem, endsTls, isInternal, listenerProblem, loadBalancerOf, loadBalancerProblems,
} from '../../contract/load-balancer';
import { ProxyParameters, mergeParameters } from '../../contract/proxy-parameters';
import { TrafficPolicySpec, enforcementProblem } from '../../contract/traffic-policy';
import { fail, failOn, warn } from '../../private/diagnostics';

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

/** @param listeners undefined if a ListenerSet may add some. */
export function warnOfIdleSettings(
  scope: IConstruct, cluster: IAccessManagedCluster, balancer: LoadBalancer, listeners: readonly Listener[] | undefined,
): void {
  const { certificateArns = [], tlsPorts = [443], loadBalancerSourceRanges: sourceRanges } = balancer.parameters.service ?? {};
  if (!balancer.targets) {
    if (certificateArns.length > 0 || sourceRanges) {
      warn(scope, 'noLoadBalancer', 'It has no load balancer, so service.certificates and service.sourceRanges do nothing. Set another exposure.');
    }
    return;
  }
  const { region } = cluster.env;
  for (const arn of Token.isUnresolved(region) ? [] : certificateArns) {
    const itsRegion = arn.split(':')[3];
    if (itsRegion && !itsRegion.includes(UNKNOWN) && itsRegion !== region) {
      warn(scope, 'certificateRegion', `A certificate is in ${itsRegion}, and a load balancer in ${region} cannot use it. Give one from ${region}.`);
    }
  }
  if (certificateArns.length > 0 && listeners?.every(({ port }) => !endsTls(balancer, port))) {
    warn(scope, 'noTlsListener', `No listener has a port on which the certificates are used. Add an HTTP listener on port ${tlsPorts.join(' or ')}.`);
  }
  if (balancer.parameters.clientAddress?.trustedHops && !sourceRanges) {
    warn(scope, 'openTrustedHops', 'With trustedHops, whoever reaches the load balancer can claim any address. Limit service.sourceRanges to the hop.');
  }
}
