import { Lazy, Stack } from 'aws-cdk-lib';
import { CfnAddon } from 'aws-cdk-lib/aws-eks';
import { Construct } from 'constructs';
import { withSortedKeys } from '../../private/key-order';
import type { VpcCniOptions } from '../cluster-props';
import { ClusterHandle } from '../handle';

/** The cluster's one `vpc-cni` add-on. Windows support is set here, since the add-on would undo an edit of its ConfigMap. */
export class VpcCni extends Construct {
  private readonly values: Record<string, unknown>;

  constructor(scope: Construct, id: string, handle: ClusterHandle, options: VpcCniOptions = {}) {
    super(scope, id);
    this.values = { ...options.configurationValues };
    const addon = new CfnAddon(this, 'Resource', {
      clusterName: handle.cluster.clusterName,
      addonName: 'vpc-cni',
      addonVersion: options.addonVersion,
      serviceAccountRoleArn: options.serviceAccountRole?.roleArn,
      configurationValues: Lazy.uncachedString({
        produce: () => (Object.keys(this.values).length > 0 ? Stack.of(this).toJsonString(withSortedKeys(this.values)) : undefined),
      }),
      // It takes over the copy that EKS installs at creation.
      resolveConflicts: 'OVERWRITE',
      // Otherwise removing the last Windows nodegroup would take the network from every Linux node.
      preserveOnDelete: true,
    });
    this.node.addValidation({
      validate: () => handle.state.resources<CfnAddon>('AWS::EKS::Addon')
        .filter((other) => other !== addon && other.addonName === 'vpc-cni')
        .map((other) => `${other.node.path} is a second vpc-cni add-on, and EKS allows one. Move its settings to the cluster's vpcCni prop.`),
    });
  }

  public enableWindows(): void {
    // The add-on's schema wants a string.
    this.values.enableWindowsIpam = 'true';
  }
}
