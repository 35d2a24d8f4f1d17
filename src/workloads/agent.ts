import { CfnAddon } from 'aws-cdk-lib/aws-eks';
import { IConstruct } from 'constructs';
import { ClusterHandle } from '../cluster/handle';
import { isDeployedAfter } from '../cluster/node-order';
import { atSynth } from '../private/at-synth';
import { warn } from '../private/diagnostics';

export const POD_IDENTITY_AGENT = 'eks-pod-identity-agent';

/** Has `waiter` wait for the Pod Identity agent, which is added if the cluster's nodes need one. Auto Mode's have it built in. */
export function needAgent(user: IConstruct, handle: ClusterHandle, waiter: IConstruct, install?: boolean): void {
  atSynth(user, () => {
    const { state } = handle;
    const onlyAutoMode = state.autoMode && state.nodeSources.every(({ kind }) => kind === 'auto-mode' || kind === 'fargate');
    let agent: IConstruct | undefined = state.addon(POD_IDENTITY_AGENT);
    if (!agent && (install ?? (state.resource !== undefined && !onlyAutoMode))) {
      agent = (state.creator ?? handle).cluster.eksPodIdentityAgent ?? createAgent(handle);
    }
    if (agent && !isDeployedAfter(agent, waiter, state.resource ?? handle.cluster)) {
      waiter.node.addDependency(agent);
    }
    if (!agent && install === undefined && !onlyAutoMode) {
      warn(user, 'podIdentityAgent', `Outside Auto Mode, Pod Identity needs the add-on ${POD_IDENTITY_AGENT}, and this cluster is not the app's own. `
        + 'Set installAgent to true to add it, or to false if the cluster has it.');
    }
  });
}

function createAgent({ cluster }: ClusterHandle): IConstruct {
  return new CfnAddon(cluster, 'PodIdentityAgent', { clusterName: cluster.clusterName, addonName: POD_IDENTITY_AGENT });
}
