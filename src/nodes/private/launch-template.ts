import { Tags } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { Construct } from 'constructs';
import { addEfa } from './efa';
import { blockDevices } from './volumes';
import { fail } from '../../private/diagnostics';
import { sortedEntries } from '../../private/key-order';
import { NodeImage } from '../image';
import { CapacityReservation, NodegroupOptions } from '../nodegroup-options';

const PREFERENCES = ['open', 'none', 'capacity-reservations-only'];

/** A node's launch template. `own` is what differs between a self-managed nodegroup and a managed one. */
export function createLaunchTemplate(scope: Construct, image: NodeImage, props: NodegroupOptions, own: ec2.LaunchTemplateProps): ec2.LaunchTemplate {
  const launchTemplate = new ec2.LaunchTemplate(scope, 'LaunchTemplate', {
    // The cluster's allows all traffic between its members, so a node needs no rule of its own, and another stack no reference back.
    securityGroup: props.primarySecurityGroup ?? props.cluster.clusterSecurityGroup,
    blockDevices: blockDevices(scope, image, props),
    httpTokens: ec2.LaunchTemplateHttpTokens.REQUIRED,
    httpPutResponseHopLimit: props.metadataHopLimit ?? 1,
    httpProtocolIpv6: props.cluster.ipFamily === eks.IpFamily.IP_V6 ? true : undefined,
    keyPair: props.keyPair,
    detailedMonitoring: props.detailedMonitoring,
    ...own,
  });
  const resource = launchTemplate.node.defaultChild as ec2.CfnLaunchTemplate;
  props.securityGroups?.forEach((group) => launchTemplate.addSecurityGroup(group));
  if (props.efa) {
    addEfa(scope, launchTemplate, props);
  }
  if (props.placementGroupName !== undefined) {
    resource.addPropertyOverride('LaunchTemplateData.Placement.GroupName', props.placementGroupName);
  }
  if (props.capacityReservation) {
    reserve(scope, resource, props.capacityReservation, props.spot);
  }
  const tags = sortedEntries(instanceTags(scope, props));
  if (props.inheritTags) {
    // The launch template has given itself a Name at the default priority.
    tags.forEach(([key, value]) => Tags.of(launchTemplate).add(key, value, { priority: 101 }));
  } else {
    const fixed = tags.map(([Key, Value]) => ({ Key, Value }));
    const only = (...types: string[]): object[] => types.map((ResourceType) => ({ ResourceType, Tags: fixed }));
    resource.addPropertyOverride('LaunchTemplateData.TagSpecifications', only('instance', 'volume'));
    resource.addPropertyOverride('TagSpecifications', only('launch-template'));
  }
  return launchTemplate;
}

export function instanceTags(scope: Construct, props: NodegroupOptions): Record<string, string> {
  return { Name: props.instanceName ?? scope.node.path, ...props.tags };
}

function reserve(scope: Construct, resource: ec2.CfnLaunchTemplate, reservation: CapacityReservation, spot: boolean | undefined): void {
  const { id, resourceGroupArn, preference, capacityBlock } = reservation;
  const target = id ?? resourceGroupArn;
  if (preference !== undefined && !PREFERENCES.includes(preference)) {
    fail(scope, `the capacity reservation's preference is '${preference}'. Give one of ${PREFERENCES.join(', ')}.`);
  }
  if ((id && resourceGroupArn) || (target && (preference === 'open' || preference === 'none'))) {
    fail(scope, 'a capacity reservation is named by its id, by a resource group, or by the preference open or none. Keep one.');
  }
  if ((capacityBlock && !id) || (target && spot)) {
    fail(scope, spot ? 'Spot instances cannot use reserved capacity. Remove one of the two.' : "a Capacity Block needs its reservation's id. Give it.");
  }
  resource.addPropertyOverride('LaunchTemplateData.CapacityReservationSpecification', {
    CapacityReservationPreference: preference,
    CapacityReservationTarget: target && { CapacityReservationId: id, CapacityReservationResourceGroupArn: resourceGroupArn },
  });
  if (capacityBlock) {
    resource.addPropertyOverride('LaunchTemplateData.InstanceMarketOptions.MarketType', 'capacity-block');
  }
}
