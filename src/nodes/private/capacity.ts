import { Duration, Token } from 'aws-cdk-lib';
import * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { IConstruct } from 'constructs';
import { fail } from '../../private/diagnostics';
import { literal } from '../../private/tokens';
import { NodegroupOptions } from '../nodegroup-options';
import { SelfManagedNodegroupProps } from '../nodegroup-props';

type GroupProps = Partial<autoscaling.AutoScalingGroupProps>;

export interface Sizes {
  readonly min: number;
  readonly desired?: number;
  readonly max: number;
}

export function sizesOf(scope: IConstruct, props: NodegroupOptions): Sizes {
  for (const name of ['minSize', 'desiredSize', 'maxSize'] as const) {
    const value = literal(props[name]);
    if (value !== undefined && !(Number.isInteger(value) && value >= 0)) {
      fail(scope, `${name} is ${value}. Give a whole number from 0.`);
    }
  }
  const { desiredSize: desired } = props;
  if ([props.minSize, desired, props.maxSize].some(Token.isUnresolved) && (props.minSize === undefined || props.maxSize === undefined)) {
    fail(scope, 'a size is a token, so the others cannot be worked out from it. Give both minSize and maxSize.');
  }
  const min = props.minSize ?? Math.min(2, desired ?? 2, props.maxSize ?? 2);
  const max = props.maxSize ?? Math.max(min, desired ?? 0) + 1;
  const known = [min, desired, max].map(literal).filter((size) => size !== undefined);
  if (known.some((size, index) => size < known[index - 1])) {
    fail(scope, `the sizes are minSize ${min}, ${desired === undefined ? '' : `desiredSize ${desired}, `}maxSize ${max}. They must rise in that order.`);
  }
  return { min, desired, max };
}

/** How a self-managed group replaces its nodes. `patience` is how long the function waits for a node to join, if it does. */
export function updatePolicyOf(
  scope: IConstruct, props: SelfManagedNodegroupProps, { min, max }: Sizes, patience: Duration | undefined,
): autoscaling.UpdatePolicy | undefined {
  if (props.updatePolicy && props.waitForJoin) {
    fail(scope, 'updatePolicy and waitForJoin both say how nodes are replaced. Keep one; waitForJoin takes a maxBatchSize.');
  }
  // CloudFormation wants fewer instances in service than the group may have.
  if (props.updatePolicy || max === 0) {
    return props.updatePolicy;
  }
  const common = {
    maxBatchSize: props.waitForJoin?.maxBatchSize ?? 1,
    minInstancesInService: Token.isUnresolved(min) || Token.isUnresolved(max) ? undefined : Math.min(min, max - 1),
  };
  if (patience) {
    return autoscaling.UpdatePolicy.rollingUpdate({ ...common, waitOnResourceSignals: true, pauseTime: patience.plus(Duration.minutes(2)) });
  }
  // With no signal, the pause is what lets each node join before the next goes.
  return autoscaling.UpdatePolicy.rollingUpdate({ ...common, pauseTime: Duration.minutes(props.image?._family === 'Windows' ? 10 : 3) });
}

/** How the group launches instances: from the template alone, or as a mix of types and markets. */
export function launching(props: SelfManagedNodegroupProps, launchTemplate: ec2.LaunchTemplate, instanceTypes: ec2.InstanceType[]): GroupProps {
  if (instanceTypes.length === 1 && !props.spot && !props.instancesDistribution) {
    return { launchTemplate };
  }
  const spot = {
    onDemandPercentageAboveBaseCapacity: 0,
    // A number of pools means something only to the lowest-price strategy, which is the service's default.
    spotAllocationStrategy: props.instancesDistribution?.spotInstancePools ? undefined : autoscaling.SpotAllocationStrategy.PRICE_CAPACITY_OPTIMIZED,
  };
  return {
    capacityRebalance: props.capacityRebalance ?? props.spot,
    mixedInstancesPolicy: {
      launchTemplate,
      launchTemplateOverrides: instanceTypes.map((instanceType) => ({ instanceType })),
      instancesDistribution: props.spot ? { ...spot, ...props.instancesDistribution } : props.instancesDistribution,
    },
  };
}
