import { Group, Instance } from '../../aws/auto-scaling';
import { AwsError, NotModelled } from '../../aws/service';
import { Context, Properties, Resource, ResourceType, generatedName, inOneStep, same, tagsOf } from '../resource';
import { validationError } from '../template';

const MAX_USER_DATA_BYTES = 16_384;
/** A change to one of these starts a rolling update. */
const ROLLING_PROPERTIES = ['LaunchTemplate', 'MixedInstancesPolicy', 'VPCZoneIdentifier', 'PlacementGroup'];

const launchTemplate = inOneStep({
  createOnly: ['LaunchTemplateName'],
  put(resource, context) {
    const { launchTemplates } = context.aws.ec2;
    const { LaunchTemplateData } = resource.properties;
    if (Buffer.from(LaunchTemplateData.UserData ?? '', 'base64').length > MAX_USER_DATA_BYTES) {
      throw new AwsError('InvalidUserData.Malformed', `User data is limited to ${MAX_USER_DATA_BYTES} bytes`);
    }
    resource.physicalId ??= generatedName(resource, context);
    const versions = [...launchTemplates.get(resource.physicalId) ?? [], LaunchTemplateData];
    launchTemplates.set(resource.physicalId, versions);
    resource.attributes = { LaunchTemplateId: resource.physicalId, LatestVersionNumber: String(versions.length), DefaultVersionNumber: '1' };
  },
  remove: ({ physicalId }, { aws }) => aws.ec2.launchTemplates.delete(physicalId!),
});

const autoScalingGroup: ResourceType = {
  createOnly: ['AutoScalingGroupName'],
  create: (resource, context) => context.step('create', async () => {
    const group = configure(resource, context);
    const wanted = resource.policies?.creation?.ResourceSignal;
    const launch = (): Promise<unknown> => resize(group, resource.properties, {}, wanted !== undefined, context);
    await (wanted ? withSignals(resource, context, Number(wanted.Count ?? 1), launch) : launch());
  }),
  async update(resource, old, context) {
    const { properties, policies } = resource;
    const group = context.aws.autoScaling.group(resource.physicalId!);
    const outdated = [...group.instances];
    const policy = policies?.update?.AutoScalingRollingUpdate;
    const rolls = ROLLING_PROPERTIES.some((name) => !same(old[name], properties[name]));
    if (rolls && policies?.update?.AutoScalingReplacingUpdate?.WillReplace) {
      throw new NotModelled('AutoScalingReplacingUpdate');
    }
    await context.step('update', async () => {
      if (rolls && policy && Number(policy.MinInstancesInService ?? 0) >= Number(properties.MaxSize)) {
        throw validationError(`MinInstancesInService (${policy.MinInstancesInService}) must be less than the autoscaling group's MaxSize`);
      }
      await resize(configure(resource, context, old), properties, old, false, context);
    });
    if (rolls && policy) {
      await roll(resource, outdated.filter((instance) => group.instances.includes(instance)), policy, context);
    }
  },
  delete: ({ physicalId }, { aws, step }) => step('delete', async () => {
    const group = aws.autoScaling.groups.get(physicalId!);
    for (const instance of [...group?.instances ?? []]) {
      await aws.fleet.terminate(group!, instance);
    }
    aws.autoScaling.groups.delete(physicalId!);
  }),
};

function configure(resource: Resource, context: Context, old: Properties = {}): Group {
  const { autoScaling, ec2, iam, account } = context.aws;
  const { properties } = resource;
  const { LaunchTemplateId, Version } = properties.LaunchTemplate ?? properties.MixedInstancesPolicy.LaunchTemplate.LaunchTemplateSpecification;
  const { Arn, Name = Arn?.split('/').pop() } = ec2.launchData(LaunchTemplateId, Version).IamInstanceProfile ?? {};
  const role = iam.named('role', iam.instanceProfiles.get(`${account}/${Name}`) ?? '', account);
  if (!role) {
    throw validationError(`You must use a valid fully-formed launch template. Invalid IAM Instance Profile name: ${Name}`);
  }
  const [min, desired, max] = [properties.MinSize, properties.DesiredCapacity ?? properties.MinSize, properties.MaxSize].map(Number);
  if (!(min <= desired && desired <= max)) {
    throw validationError(`Desired capacity:${desired} must be between the specified min size:${min} and max size:${max}`);
  }
  resource.physicalId ??= autoScaling.addGroup(properties.AutoScalingGroupName ?? generatedName(resource, context)).name;
  const group = autoScaling.group(resource.physicalId);
  Object.assign(group, { roleArn: role.arn, tags: tagsOf(properties), launchTemplate: { id: LaunchTemplateId, version: Version } });
  old.LifecycleHookSpecificationList?.forEach((hook: Properties) => removeHook(group, hook.LifecycleHookName));
  properties.LifecycleHookSpecificationList?.forEach((hook: Properties) => addHook(group, hook.LifecycleHookName, hook));
  resource.attributes = { AutoScalingGroupARN: group.arn };
  return group;
}

async function resize(group: Group, properties: Properties, old: Properties, register: boolean, { aws }: Context): Promise<void> {
  const asked = properties.DesiredCapacity === old.DesiredCapacity ? undefined : properties.DesiredCapacity;
  const size = Math.min(Math.max(Number(asked ?? group.instances.length), Number(properties.MinSize)), Number(properties.MaxSize));
  for (const instance of group.instances.slice(size)) {
    await aws.fleet.terminate(group, instance);
  }
  for (let missing = size - group.instances.length; missing > 0; missing--) {
    await aws.fleet.launch(group, register);
  }
}

/** Each batch is a step. CloudFormation terminates first, unless that would leave too few in service. */
async function roll(resource: Resource, outdated: Instance[], policy: Properties, context: Context): Promise<void> {
  const { autoScaling, fleet } = context.aws;
  const group = autoScaling.group(resource.physicalId!);
  const waits = String(policy.WaitOnResourceSignals) === 'true';
  while (outdated.length > 0) {
    const batch = outdated.splice(0, Number(policy.MaxBatchSize ?? 1));
    const terminate = async (): Promise<void> => {
      for (const instance of batch) {
        await fleet.terminate(group, instance);
      }
    };
    const launch = (): Promise<unknown> => Promise.all(batch.map(() => fleet.launch(group, waits)));
    const join = (): Promise<unknown> => waits ? withSignals(resource, context, batch.length, launch) : launch();
    const launchesFirst = group.instances.length - batch.length < Number(policy.MinInstancesInService ?? 0);
    await context.step('replace instances', async () => {
      for (const half of launchesFirst ? [join, terminate] : [terminate, join]) {
        await half();
      }
    });
  }
}

/** No time passes on the bed: a signal that has not come when the launch's events have been handled never comes. */
async function withSignals({ logicalId }: Resource, { stack }: Context, count: number, launch: () => Promise<unknown>): Promise<void> {
  const signals = new Map<string, string>();
  stack.signals.set(logicalId, signals);
  await launch().finally(() => stack.signals.delete(logicalId));
  const successes = [...signals.values()].filter((status) => status === 'SUCCESS').length;
  if (successes < count) {
    throw new AwsError('SignalsMissing', `Received ${successes} SUCCESS signal(s) out of ${count}. Unable to satisfy the MinSuccessfulInstancesPercent requirement`);
  }
}

function addHook(group: Group, name: string, { LifecycleTransition, NotificationMetadata, DefaultResult = 'ABANDON' }: Properties): void {
  if (LifecycleTransition === 'autoscaling:EC2_INSTANCE_LAUNCHING') {
    group.launchHooks.set(name, { metadata: NotificationMetadata, defaultResult: DefaultResult });
  } else {
    group.hooks.set(name, NotificationMetadata);
  }
}

function removeHook(group: Group | undefined, name: string): void {
  group?.hooks.delete(name);
  group?.launchHooks.delete(name);
}

const lifecycleHook = inOneStep({
  createOnly: ['AutoScalingGroupName', 'LifecycleHookName'],
  put(resource, context) {
    const { AutoScalingGroupName, LifecycleHookName } = resource.properties;
    const group = context.aws.autoScaling.group(AutoScalingGroupName);
    resource.physicalId ??= LifecycleHookName ?? generatedName(resource, context);
    addHook(group, resource.physicalId!, resource.properties);
  },
  remove: ({ physicalId, properties }, { aws }) => removeHook(aws.autoScaling.groups.get(properties.AutoScalingGroupName), physicalId!),
});

export const AUTO_SCALING_TYPES: Record<string, ResourceType> = {
  'AWS::EC2::LaunchTemplate': launchTemplate,
  'AWS::AutoScaling::AutoScalingGroup': autoScalingGroup,
  'AWS::AutoScaling::LifecycleHook': lifecycleHook,
};
