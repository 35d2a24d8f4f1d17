import type { Setup } from './user-data';
import { clusterState } from '../../cluster/handle';
import { isLabelName } from '../../contract/dns';
import { fail } from '../../private/diagnostics';
import { withSortedKeys } from '../../private/key-order';

/** CloudFormation names a cluster by its logical id, a hyphen and this many characters. */
const GENERATED_SUFFIX = 12;
const WHOLE_NUMBERS = ['max-pods', 'pod-pids-limit', 'registry-qps', 'registry-burst', 'event-qps', 'event-burst', 'kube-api-qps', 'kube-api-burst'];

export function bottlerocket(setup: Setup): string {
  const { scope, props, kubelet: { labels, taints, maxPods }, cluster } = setup;
  const { kubernetes: theirs = {}, ...settings } = withSortedKeys(props.bottlerocketSettings ?? {});
  const taintsByKey = taints.map(({ key }) => [key, taints.filter((taint) => taint.key === key).map(({ value, effect }) => `${value}:${effect}`)]);
  const ours = Object.fromEntries(Object.entries({
    'cluster-name': cluster?.name,
    'api-server': cluster?.endpoint,
    'cluster-certificate': cluster?.certificateAuthority,
    'max-pods': maxPods,
    'node-labels': labels.length > 0 ? Object.fromEntries(labels) : undefined,
    'node-taints': taints.length > 0 ? Object.fromEntries(taintsByKey) : undefined,
  }).filter(([, value]) => value !== undefined));
  const clash = Object.keys(ours).find((key) => key in theirs);
  if (clash) {
    fail(scope, `bottlerocketSettings sets kubernetes.${clash}, which the cluster or a prop of the nodegroup sets too. Remove it there.`);
  }
  if ('settings' in settings) {
    fail(scope, "bottlerocketSettings has the key 'settings'. Give what goes under it.");
  }
  const mistyped = WHOLE_NUMBERS.find((key) => key in theirs && !Number.isInteger(theirs[key]));
  if (mistyped) {
    fail(scope, `Bottlerocket will not boot with kubernetes.${mistyped}: ${JSON.stringify(theirs[mistyped])}. Give a whole number, without quotes.`);
  }
  // The package has a CommonJS build, but types for its ES module alone, which jsii will not import.
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  const toToml: (table: object) => string = require('smol-toml').stringify;
  // Without the address, Bottlerocket asks EKS for the service range.
  return toToml({ settings: { ...settings, kubernetes: { 'cluster-dns-ip': cluster?.dnsAddress ?? props.clusterDns, ...theirs, ...ours } } });
}

/** Bottlerocket reads the cluster's name as a label's value, and does not boot if it is none. */
export function checkBottlerocketClusterName({ scope, props }: Pick<Setup, 'scope' | 'props'>): void {
  const { name, resource } = clusterState(scope, props.cluster);
  const generated = resource && `${resource.stack.resolve(resource.logicalId)}-${'X'.repeat(GENERATED_SUFFIX)}`;
  const actual = name.construct ? generated : name.label;
  if (actual !== undefined && !isLabelName(actual)) {
    fail(scope, `Bottlerocket will not boot in a cluster named '${actual}'. It takes up to 63 characters that end in a letter or a digit. `
      + 'Give a new cluster such a name, or use Amazon Linux 2023.');
  }
}
