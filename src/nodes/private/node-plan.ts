import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { Construct, IConstruct } from 'constructs';
import { Sizes, sizesOf } from './capacity';
import { subnetsOf } from './efa';
import { hardwareOf } from './hardware';
import { Kubelet, parseKubelet } from './kubelet';
import { checkBottlerocketClusterName } from './user-data-bottlerocket';
import { ClusterHandle } from '../../cluster/handle';
import { NodeSource, kubernetesArchitecture } from '../../cluster/node-sources';
import { warn } from '../../private/diagnostics';
import { Hardware } from '../../private/instance-types';
import { literal } from '../../private/tokens';
import { NodeImage } from '../image';
import { NodegroupOptions } from '../nodegroup-options';

const DEVICE_PLUGINS = {
  nvidia: 'NVIDIA GPUs: install the Helm chart nvidia-device-plugin of https://nvidia.github.io/k8s-device-plugin',
  neuron: 'Neuron devices: install the Helm chart oci://public.ecr.aws/neuron/neuron-helm-chart',
  efa: 'EFA interfaces: install the Helm chart aws-efa-k8s-device-plugin of https://aws.github.io/eks-charts',
};

/** A nodegroup's options, checked and with their defaults. Self-managed and managed groups share it. */
export class NodePlan {
  public readonly handle: ClusterHandle;
  public readonly image: NodeImage;
  public readonly instanceTypes: ec2.InstanceType[];
  public readonly hardware: Hardware;
  public readonly kubelet: Kubelet;
  public readonly sizes: Sizes;
  public readonly subnets?: ec2.SubnetSelection;

  constructor(private readonly scope: Construct, private readonly props: NodegroupOptions) {
    this.handle = ClusterHandle.reachedBy(scope, props.cluster);
    this.image = props.image ?? NodeImage.amazonLinux2023();
    this.instanceTypes = props.instanceTypes ?? [new ec2.InstanceType('m5.large')];
    this.hardware = hardwareOf(scope, this.instanceTypes, props.architecture);
    this.kubelet = parseKubelet(scope, props);
    this.sizes = sizesOf(scope, props);
    this.subnets = subnetsOf(props);
    if (this.image._family === 'Bottlerocket') {
      checkBottlerocketClusterName({ scope, props });
    }
    this.warnOfDevicePlugins();
  }

  public get windows(): boolean {
    return this.image._family === 'Windows';
  }

  /** Makes the group known to the cluster's state, and has `group` wait for what its nodes need. */
  public register(kind: NodeSource['kind'], group: IConstruct): void {
    const { min, desired, max } = this.sizes;
    this.handle.state.addNodeSource({
      construct: this.scope,
      kind,
      os: this.windows ? 'windows' : 'linux',
      architectures: [kubernetesArchitecture(this.hardware.architecture)],
      taints: this.kubelet.taints,
      labels: Object.fromEntries(this.kubelet.labels),
      initialSize: literal(desired ?? min),
      maxSize: literal(max),
    });
    // A node that boots before its route out exists never joins.
    group.node.addDependency(this.props.cluster.vpc.selectSubnets(this.subnets).internetConnectivityEstablished);
    if (this.windows) {
      group.node.addDependency(...this.handle.settings.enableWindows(this.scope));
    }
  }

  private warnOfDevicePlugins(): void {
    const { accelerator } = this.hardware;
    const isBuiltIn = accelerator === 'nvidia' && this.image._family === 'Bottlerocket';
    const needed = [...accelerator && !isBuiltIn ? [DEVICE_PLUGINS[accelerator]] : [], ...this.props.efa ? [DEVICE_PLUGINS.efa] : []];
    if (needed.length > 0) {
      warn(this.scope, 'devicePlugin', `Without a device plugin, pods cannot ask for these nodes' ${needed.join('; or ')}.`);
    }
  }
}
