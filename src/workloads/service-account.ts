import { Construct } from 'constructs';
import { WorkloadIdentityProps } from './workload-identity-props';
import { clusterState } from '../cluster/handle';
import { isDeployedAfter, waitsFor } from '../cluster/node-order';
import { ManifestSet } from '../manifests/manifest-set';
import { atSynth } from '../private/at-synth';

/** Creates a workload's service account, after its namespace. */
export function createServiceAccount(scope: Construct, props: WorkloadIdentityProps, needed: Record<string, string>): void {
  const { cluster, namespace, serviceAccountName: name, labels } = props;
  const annotations = { ...props.annotations, ...needed };
  const set = new ManifestSet(scope, 'ServiceAccount', { cluster, afterNodegroups: false });
  set.add({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name, labels, annotations } });
  if (props.createNamespace) {
    const first = new ManifestSet(scope, 'Namespace', { cluster, mode: 'IfMissing', afterNodegroups: false });
    first.add({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    set.node.addDependency(first);
  }
  atSynth(set, () => {
    const state = clusterState(scope, cluster);
    const declarer = state.namespaces.get(namespace);
    if (declarer && !waitsFor([declarer], set) && !isDeployedAfter(declarer, set, state.resource ?? cluster)) {
      set.node.addDependency(declarer);
    }
  });
}
