import { Resource } from 'aws-cdk-lib';
import { CfnAddon } from 'aws-cdk-lib/aws-eks';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { Dependable } from 'constructs';

/** An add-on's resource as an `IAddon`. Depending on the result waits for the add-on. */
export function addonOf(resource: CfnAddon): eks.IAddon {
  const owner = resource.node.scope!;
  if (owner.node.defaultChild === resource && 'addonArn' in owner) {
    return owner as unknown as eks.IAddon;
  }
  return resource.node.tryFindChild('Addon') as WrappedAddon | undefined ?? new WrappedAddon(resource);
}

class WrappedAddon extends Resource implements eks.IAddon {
  public readonly addonName: string;
  public readonly addonArn: string;
  public readonly addonRef: CfnAddon['addonRef'];

  constructor(resource: CfnAddon) {
    super(resource, 'Addon');
    this.addonName = resource.addonName;
    this.addonArn = resource.attrArn;
    this.addonRef = resource.addonRef;
    this.node.defaultChild = resource;
    Dependable.implement(this, { dependencyRoots: [resource] });
  }
}
