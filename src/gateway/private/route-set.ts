import { createHash } from 'node:crypto';
import { Stack, Token } from 'aws-cdk-lib';
import { Construct, IConstruct } from 'constructs';
import { Listeners, shortName } from './listeners';
import { policyManifest, policySpec } from './policies';
import { Rule } from './routes';
import { checkHostname, checkRange, objectMetadata, objectName } from './values';
import { GATEWAY_API, RouteKind, routeKindsOf } from '../../contract/gateway-api';
import { LoadBalancer } from '../../contract/load-balancer';
import { POLICY_GROUP, TRAFFIC_POLICY, TrafficPolicySpec, enforcementProblem } from '../../contract/traffic-policy';
import { ManifestSet } from '../../manifests/manifest-set';
import { checkNamespace } from '../../manifests/workload';
import { fail, failOn } from '../../private/diagnostics';
import type { IGatewayInstance } from '../gateway-instance';
import { GatewayHostRouteOptions, GatewayRuleOptions } from '../route-options';
import { TrafficPolicyOptions } from '../traffic-policy';

const MAX_HOSTNAMES = 16;

/** What routes know of a Gateway or a ListenerSet that the app declares. */
export interface RouteParent {
  /** Undefined for a Gateway. */
  readonly kind?: 'ListenerSet';
  readonly listeners: Listeners;
  readonly loadBalancer: LoadBalancer;
  /** What a route must come after. */
  readonly set: IConstruct;
}

interface RouteProps extends GatewayHostRouteOptions {
  readonly gateway: IGatewayInstance;
  readonly trafficPolicy?: TrafficPolicyOptions;
}

/** A route of any kind, with its TrafficPolicies. */
export class RouteSet {
  private readonly name: string;
  private readonly namespace: string;
  private readonly parent?: RouteParent;
  private readonly policies = new Map<string, TrafficPolicySpec>();

  constructor(private readonly scope: Construct, private readonly kind: RouteKind, private readonly props: RouteProps) {
    this.name = objectName(scope, props.name);
    this.namespace = props.namespace ?? props.gateway.namespace;
    this.parent = (props.gateway as { _parent?: RouteParent })._parent;
    checkNamespace(scope, 'namespace', this.namespace);
  }

  /** Each rule names its policies, and so is closed for as long as one of them is missing. */
  public guarded<Options extends GatewayRuleOptions>(rules: Options[], render: (scope: IConstruct, rule: string, options: Options) => Rule): Rule[] {
    const { scope, props: { trafficPolicy } } = this;
    checkRange(scope, 'the number of rules', rules.length, 1, 16);
    const shared = trafficPolicy ? [this.addPolicy('', policySpec(scope, 'trafficPolicy', trafficPolicy))] : [];
    return rules.map((options, index) => {
      const rule = render(scope, `rules[${index}]`, options);
      const own = options.trafficPolicy && policySpec(scope, `rules[${index}].trafficPolicy`, options.trafficPolicy);
      const names = [...shared, ...own ? [this.addPolicy(`.${this.ruleId(rule, own)}`, own)] : []];
      const references = names.map((name) => ({ type: 'ExtensionRef', extensionRef: { group: POLICY_GROUP, kind: TRAFFIC_POLICY.kind, name } }));
      return names.length > 0 ? { ...rule, filters: [...references, ...rule.filters ?? []] } : rule;
    });
  }

  public deploy(rules: Rule[]): void {
    const { scope, kind, name, namespace, parent, props: { gateway } } = this;
    const [hostnames, listenerNames] = [this.props.hostnames, this.props.listenerNames].map((list) => list && [...list]);
    hostnames?.forEach((hostname) => checkHostname(scope, 'one of hostnames', hostname));
    if (hostnames && hostnames.length > MAX_HOSTNAMES) {
      fail(scope, `there are ${hostnames.length} hostnames, and the most is ${MAX_HOSTNAMES}. Split the route.`);
    }
    if (listenerNames?.length === 0) {
      fail(scope, 'listenerNames is empty, so the route would serve nothing. Leave it out to attach to every listener.');
    }
    const target = { kind: parent?.kind, namespace: gateway.namespace, name: gateway.gatewayName };
    const parentRefs = listenerNames?.map((sectionName) => ({ ...target, sectionName })) ?? [target];
    const set = new ManifestSet(scope, 'Default', { cluster: gateway.cluster });
    set.add(
      ...Array.from(this.policies, ([policy, spec]) => policyManifest(namespace, policy, spec)),
      { apiVersion: GATEWAY_API, kind, metadata: { namespace, name, ...objectMetadata(scope, this.props) }, spec: { parentRefs, hostnames, rules } },
    );
    if (parent) {
      parent.listeners.admit(namespace);
      set.node.addDependency(parent.set);
      scope.node.addValidation({ validate: () => this.listenerProblems(parent, listenerNames) });
    }
  }

  private addPolicy(suffix: string, spec: TrafficPolicySpec): string {
    const problem = this.parent && enforcementProblem(spec, 'HTTP', this.parent.loadBalancer);
    failOn(this.scope, problem ? [`a trafficPolicy cannot be applied, since ${problem}`] : []);
    const name = `${this.kind.toLowerCase()}.${shortName(this.name)}${suffix}`;
    this.policies.set(name, spec);
    return name;
  }

  /** Not its position: rules that change places would have each other's guards until both objects had been written. */
  private ruleId({ name, matches }: Rule, spec: TrafficPolicySpec): string {
    return createHash('sha256').update(JSON.stringify(Stack.of(this.scope).resolve({ name, matches, spec }))).digest('hex').slice(0, 10);
  }

  private listenerProblems({ listeners: { all } }: RouteParent, wanted: string[] | undefined): string[] {
    const names = all.map(({ name }) => name);
    const unknown = (wanted ?? []).filter((name) => !Token.isUnresolved(name) && !names.includes(name));
    if (unknown.length > 0) {
      return unknown.map((name) => `listenerNames has '${name}', but the Gateway's listeners are: ${names.join(', ')}.`);
    }
    const candidates = all.filter(({ name }) => wanted?.some((each) => each === name || Token.isUnresolved(each)) ?? true);
    return candidates.some(({ protocol }) => routeKindsOf(protocol).includes(this.kind))
      ? [] : [`none of its listeners takes a ${this.kind}. Add one of a protocol that does.`];
  }
}
