import { Lazy } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { Construct } from 'constructs';
import { fail } from '../../private/diagnostics';
import { NodegroupOptions } from '../nodegroup-options';

/** The instance types that have more than one network card. */
const NETWORK_CARDS: [RegExp, number][] = [
  [/^p5e?\.48xlarge$/, 32],
  [/^(p5en\.48|trn1n\.32|trn2u?\.48)xlarge$/, 16],
  [/^(p6-b200\.48|trn1\.32)xlarge$/, 8],
  [/^(p4de?\.24|dl1\.24|g6e\.48)xlarge$/, 4],
  [/^(g6e\.24xlarge|hpc(6id|7a)\..*|[cmr]6id?n\.(32xlarge|metal))$/, 2],
];

/** The group's subnets. EFA's traffic cannot leave a zone. */
export function subnetsOf({ cluster, subnets, efa }: NodegroupOptions): ec2.SubnetSelection | undefined {
  return efa ? { subnets: cluster.vpc.selectSubnets(subnets).subnets.slice(0, 1) } : subnets;
}

export function addEfa(scope: Construct, launchTemplate: ec2.LaunchTemplate, props: NodegroupOptions): void {
  const { cluster, instanceTypes = [], capacityReservation } = props;
  if (instanceTypes.length === 0) {
    fail(scope, 'EFA needs an instance type that has it, and the default has not. Give one, such as c6in.32xlarge.');
  }
  const cards = instanceTypes.map((type) => NETWORK_CARDS.find(([pattern]) => pattern.test(type.toString()))?.[1] ?? 1);
  const count = props.efa!.interfaces ?? Math.min(...cards);
  if (!Number.isInteger(count) || count < 1 || count > 64) {
    fail(scope, `efa.interfaces is ${count}. Give a whole number from 1 to the number of network cards.`);
  }
  if (count > 1 && cluster.vpc.selectSubnets(subnetsOf(props)).hasPublic) {
    fail(scope, `EC2 gives no public address to an instance with ${count} network interfaces, so these nodes could not join. Use private subnets.`);
  }

  // A rule for 0.0.0.0/0 does not cover EFA's traffic, in either direction.
  const group = new ec2.SecurityGroup(scope, 'Efa', { vpc: cluster.vpc, description: 'EFA traffic between nodes', allowAllOutbound: false });
  group.connections.allowInternally(ec2.Port.allTraffic(), 'EFA');
  const Groups = Lazy.list({ produce: () => [...launchTemplate.connections.securityGroups, group].map((each) => each.securityGroupId) });
  const interfaces = Array.from({ length: count }, (_, card) => ({ NetworkCardIndex: card, DeviceIndex: Math.min(card, 1), InterfaceType: 'efa', Groups }));
  const resource = launchTemplate.node.defaultChild as ec2.CfnLaunchTemplate;
  resource.addPropertyDeletionOverride('LaunchTemplateData.SecurityGroupIds');
  resource.addPropertyOverride('LaunchTemplateData.NetworkInterfaces', interfaces);
  // A reservation has its own placement.
  if (props.placementGroupName === undefined && !(capacityReservation?.id ?? capacityReservation?.resourceGroupArn)) {
    const placement = new ec2.CfnPlacementGroup(scope, 'Placement', { strategy: 'cluster' });
    resource.addPropertyOverride('LaunchTemplateData.Placement.GroupName', placement.ref);
  }
}
