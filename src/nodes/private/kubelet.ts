import { Token } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { CONFIG_FIELDS, configProblem, flagProblem } from './kubelet-schema';
import { TAINT_EFFECTS, Taint } from '../../cluster/node-sources';
import { minorVersion } from '../../cluster/version';
import { UNKNOWN, shown } from '../../contract/arn';
import { isDnsSubdomain, isLabelName } from '../../contract/dns';
import { fail, failOn, warn } from '../../private/diagnostics';
import { sortedEntries } from '../../private/key-order';
import { masked } from '../../private/tokens';
import { NodegroupOptions } from '../nodegroup-options';

/** The kubelet's settings, checked: one that it refuses keeps every node of the group from starting. */
export interface Kubelet {
  readonly labels: [string, string][];
  readonly taints: Taint[];
  readonly flags: string[];
  readonly maxPods?: number;
}

type KubeletOptions = Pick<NodegroupOptions, 'cluster' | 'labels' | 'taints' | 'kubeletFlags' | 'maxPods'>;

const KUBERNETES_LABEL = /(^|\.)(kubernetes|k8s)\.io\//;
const KUBELETS_OWN_LABEL = new RegExp('(^|\\.)(node|kubelet)\\.kubernetes\\.io/'
  + '|^(kubernetes\\.io/(arch|os|hostname)|beta\\.kubernetes\\.io/(arch|os|instance-type)|(topology|failure-domain\\.beta)\\.kubernetes\\.io/(zone|region))$');

export function parseKubelet(scope: IConstruct, props: KubeletOptions): Kubelet {
  const labels = sortedEntries(props.labels ?? {});
  for (const [key, value] of labels) {
    checkPair(scope, 'label', key, value);
    if (KUBERNETES_LABEL.test(key) && !KUBELETS_OWN_LABEL.test(key)) {
      fail(scope, `the kubelet will not start with the label '${key}', which is Kubernetes' own. Put it under node.kubernetes.io/ or your domain.`);
    }
  }
  const taints = parseTaints(scope, props.taints);
  const flags = [...props.kubeletFlags ?? []];
  for (const flag of flags) {
    // Both images join the flags into one line, which a service manager then splits and expands.
    if (!/^--[a-z][a-z0-9-]*(=[^\s"'`$\\]*)?$/.test(masked(flag))) {
      fail(scope, `the kubelet flag '${shown(masked(flag))}' would not reach the kubelet whole. Write --name=value, with no space, quote, $ or \\.`);
    }
    if (/^--(node-labels|register-with-taints)\b/.test(flag)) {
      fail(scope, `the kubelet flag '${flag}' would compete with the labels and taints props. Use those.`);
    }
  }
  const minor = props.cluster.version && minorVersion(scope, props.cluster.version.version);
  failOn(scope, flags.flatMap((flag) => flagProblem(flag, minor) ?? []));
  const { maxPods } = props;
  if (maxPods !== undefined && (Token.isUnresolved(maxPods) || !Number.isInteger(maxPods) || maxPods < 1)) {
    fail(scope, `maxPods is ${Token.isUnresolved(maxPods) ? 'a token' : maxPods}. Give a whole number from 1 that is known at synth.`);
  }
  return { labels, taints, flags, maxPods };
}

export function parseTaints(scope: IConstruct, specs: NodegroupOptions['taints'] = []): Taint[] {
  const taints = specs.map(({ key = '', value = '', effect }): Taint => {
    checkPair(scope, 'taint', key, value);
    const spelt = TAINT_EFFECTS[effect ?? ''] ?? fail(scope, `the taint '${key}' has the effect '${effect}'. Give a TaintEffect.`);
    return { key, value, effect: spelt };
  });
  const twice = taints.find((taint, index) => taints.findIndex((other) => other.key === taint.key && other.effect === taint.effect) < index);
  if (twice) {
    fail(scope, `the taint '${twice.key}' has the effect ${twice.effect} twice, and such a node cannot register. Keep one.`);
  }
  return taints;
}

/** Refuses a configuration that would stop the kubelet. A field that it does not know, it passes over. */
export function checkKubeletConfig(scope: IConstruct, config: Record<string, unknown> = {}): void {
  failOn(scope, [configProblem(config) ?? []].flat());
  for (const field of Object.keys(config).filter((each) => !CONFIG_FIELDS.has(each))) {
    warn(scope, 'unknownKubeletField', `The kubelet's configuration has no field '${shown(field)}' that this library knows, so it may have no effect.`);
  }
}

/** The labels, the taints and the user's flags, for an image that takes them as flags. */
export function kubeletFlags({ labels, taints, flags }: Kubelet): string[] {
  return [
    ...(labels.length > 0 ? [`--node-labels=${labels.map(([key, value]) => `${key}=${value}`).join(',')}`] : []),
    ...(taints.length > 0 ? [`--register-with-taints=${taints.map(({ key, value, effect }) => `${key}=${value}:${effect}`).join(',')}`] : []),
    ...flags,
  ];
}

function checkPair(scope: IConstruct, what: string, key: string, value: string): void {
  const plain = (text: string): string => masked(text).split(UNKNOWN).join('x');
  const [name, prefix, ...rest] = plain(key).split('/').reverse();
  if (rest.length > 0 || !isLabelName(name) || (prefix !== undefined && !isDnsSubdomain(prefix))) {
    fail(scope, `the ${what} key '${shown(masked(key))}' is invalid. Write it like example.com/name: a name is up to 63 letters, digits and -_. inside.`);
  }
  if (typeof value !== 'string' || (value !== '' && !isLabelName(plain(value)))) {
    fail(scope, `the ${what} '${key}' has the value ${JSON.stringify(value)}. Give a string of up to 63 letters and digits, with -_. inside.`);
  }
}
