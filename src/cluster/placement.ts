/** Which of a cluster's nodes could run some pods. */
import { Token } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import type { IAccessManagedCluster } from './cluster-base';
import { clusterState } from './handle';
import { nodesWaitFor } from './node-order';
import { Architecture, NodeSource, PodSelector, kubernetesArchitecture } from './node-sources';
import { shown } from '../contract/arn';
import { Toleration, tolerates } from '../contract/pods';
import { warn } from '../private/diagnostics';
import { literal, masked } from '../private/tokens';

const OS_LABEL = 'kubernetes.io/os';
const ARCHITECTURE_LABEL = 'kubernetes.io/arch';
/** Labels that the kubelet, EKS, Karpenter or a device's plugin sets. Synth cannot tell their values. */
const SET_BY_OTHERS = /(^|\.)(kubernetes\.io|k8s\.io|amazonaws\.com|k8s\.aws|karpenter\.sh|nvidia\.com|aws\.amazon\.com)\//;

/** What Linux pods ask of their nodes. */
export interface PodNeeds {
  readonly namespace: string;
  /** The pods' own labels, by which a Fargate profile may select them. */
  readonly labels?: Record<string, string>;
  readonly tolerations?: Toleration[];
  readonly nodeSelector?: Record<string, string>;
  /** Set if the user has chosen it. */
  readonly architecture?: Architecture;
}

/**
 * The architecture to run some pods on, with a warning on `scope` if no node of the app could run them.
 *
 * Call it at synth, when every source of nodes is known. Affinity is not read.
 */
export function placePods(scope: IConstruct, cluster: IAccessManagedCluster, needs: PodNeeds): Architecture {
  const state = clusterState(scope, cluster);
  const sources = state.nodeSources;
  const asked = needs.architecture ?? selectedArchitecture(needs);
  const able = sources.filter((source) => !obstacle(source, needs, asked));
  const running = able.filter((source) => source.initialSize !== 0);
  // Karpenter's nodes, for one, cannot run the operator that installs Karpenter.
  const earlier = running.filter((source) => !nodesWaitFor(source, scope));

  // An existing cluster may well have all its nodes elsewhere.
  if (running.length === 0 && (sources.length > 0 || state.creator)) {
    warnOfNoNodes(scope, sources, needs, asked);
  }
  const best = [earlier, running, able].find((group) => group.length > 0) ?? [];
  const onlyArm = best.length > 0 && !best.some(({ architectures }) => architectures.includes('amd64'));
  return asked ?? (onlyArm ? 'arm64' : 'amd64');
}

function warnOfNoNodes(scope: IConstruct, sources: NodeSource[], needs: PodNeeds, asked: Architecture | undefined): void {
  if (asked && sources.some((source) => !obstacle(source, needs, undefined) && !source.architectures.includes(asked))) {
    warn(scope, 'noNodesOfArchitecture', `The pods need Linux nodes of the architecture ${asked}, and no nodegroup of this app has any. `
      + 'Add one, or leave out architecture.');
    return;
  }
  const reasons = sources.map((source) => `${source.construct.node.path} ${obstacle(source, needs, asked) ?? 'starts with no node'}`);
  warn(scope, 'noNodesForPods', `No node of this app could run the pods in '${shown(masked(needs.namespace))}': `
    + `${reasons.join('; ') || 'it declares none'}. Add nodes, or give pods the tolerations and nodeSelector that fit.`);
}

function selectedArchitecture({ nodeSelector }: PodNeeds): Architecture | undefined {
  const value = literal(nodeSelector?.[ARCHITECTURE_LABEL]);
  return value === undefined ? undefined : kubernetesArchitecture(value);
}

/** Why a source's nodes would not take the pods. What synth cannot tell is no obstacle. */
function obstacle(source: NodeSource, needs: PodNeeds, architecture: Architecture | undefined): string | undefined {
  if (source.os !== 'linux') {
    return 'runs Windows';
  }
  if (source.maxSize === 0) {
    return 'can have no node';
  }
  if (architecture && !source.architectures.includes(architecture)) {
    return `is not ${architecture}`;
  }
  const taint = source.taints.find((each) => !Token.isUnresolved(each.key + each.value) && !tolerates(needs.tolerations ?? [], each));
  if (taint) {
    return `has the taint ${taint.key}:${taint.effect}`;
  }
  const missing = Object.entries(needs.nodeSelector ?? {}).find(([key, value]) => lacksLabel(source, key, value));
  if (missing) {
    return `lacks the label ${missing.join('=')}`;
  }
  if (source.selectors && !source.selectors.some((selector) => selects(selector, needs))) {
    return 'does not select them';
  }
  return undefined;
}

function lacksLabel({ labels, os }: NodeSource, key: string, value: string): boolean {
  const actual = key === OS_LABEL ? os : labels?.[key];
  if (labels === undefined || Token.isUnresolved(`${key}${value}${actual}`)) {
    return false;
  }
  return actual === undefined ? !SET_BY_OTHERS.test(key) : actual !== value;
}

/** Whether a Fargate profile's selector may take the pods. */
export function selects(selector: PodSelector, { namespace, labels = {} }: PodNeeds): boolean {
  const hasLabel = ([key, value]: [string, string]): boolean =>
    Object.entries(labels).some(([name, actual]) => matches(key, name) && matches(value, actual));
  return matches(selector.namespace, namespace) && Object.entries(selector.labels).every(hasLabel);
}

function matches(pattern: string, text: string): boolean {
  if (Token.isUnresolved(pattern) || Token.isUnresolved(text)) {
    return true;
  }
  const expression = pattern.replace(/[^\w*?]/g, '\\$&').replace(/\*/g, '.*').replace(/\?/g, '.');
  return new RegExp(`^${expression}$`).test(text);
}
