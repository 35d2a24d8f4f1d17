import { functionArn } from '../../aws/lambda';
import { AwsError, NotModelled } from '../../aws/service';
import { ResourceType, generatedName, inOneStep, tagsOf } from '../resource';

const lambdaFunction = inOneStep({
  createOnly: ['FunctionName'],
  async put(resource, context) {
    const { lambda, s3 } = context.aws;
    const { FunctionName, Runtime, Layers, Code, Handler, Role, Timeout = 3, Environment } = resource.properties;
    if (!/^nodejs/.test(Runtime) || Layers || !Code.S3Key) {
      throw new NotModelled(`${resource.logicalId}: it runs Node.js functions from an asset, without layers`);
    }
    const name = resource.physicalId ?? FunctionName ?? generatedName(resource, context);
    const code = s3.source(`${Code.S3Bucket}/${Code.S3Key}`);
    const Arn = await lambda.put({ name, code, handler: Handler, roleArn: Role, timeoutSeconds: Timeout, environment: Environment?.Variables });
    Object.assign(resource, { physicalId: name, attributes: { Arn } });
  },
  remove: ({ physicalId }, { aws }) => aws.lambda.remove(functionArn(physicalId!)),
});

const launchTemplate = inOneStep({
  createOnly: ['LaunchTemplateName'],
  put(resource, context) {
    const { Arn, Name = Arn?.split('/').pop() } = resource.properties.LaunchTemplateData.IamInstanceProfile ?? {};
    resource.physicalId ??= generatedName(resource, context);
    const version = Number(resource.attributes.LatestVersionNumber ?? 0) + 1;
    resource.attributes = { LaunchTemplateId: resource.physicalId, LatestVersionNumber: String(version) };
    context.aws.autoScaling.launchTemplates.set(resource.physicalId, Name);
  },
  remove: ({ physicalId }, { aws }) => aws.autoScaling.launchTemplates.delete(physicalId!),
});

const autoScalingGroup = inOneStep({
  createOnly: ['AutoScalingGroupName'],
  put(resource, context, old) {
    const { autoScaling, iam } = context.aws;
    const { properties } = resource;
    const { LaunchTemplateId } = properties.LaunchTemplate ?? properties.MixedInstancesPolicy.LaunchTemplate.LaunchTemplateSpecification;
    const profile = autoScaling.launchTemplates.get(LaunchTemplateId);
    const role = iam.named('role', iam.instanceProfiles.get(profile ?? '') ?? '');
    if (!role) {
      throw new AwsError('ValidationError', `You must use a valid fully-formed launch template. Invalid IAM Instance Profile name: ${profile}`);
    }
    resource.physicalId ??= autoScaling.addGroup(properties.AutoScalingGroupName ?? generatedName(resource, context)).name;
    const group = autoScaling.group(resource.physicalId);
    Object.assign(group, { roleArn: role.arn, tags: tagsOf(properties) });
    for (const hook of old?.LifecycleHookSpecificationList ?? []) {
      group.hooks.delete(hook.LifecycleHookName);
    }
    for (const hook of properties.LifecycleHookSpecificationList ?? []) {
      group.hooks.set(hook.LifecycleHookName, hook.NotificationMetadata);
    }
    resource.attributes = { AutoScalingGroupARN: group.arn };
  },
  remove: ({ physicalId }, { aws }) => aws.autoScaling.groups.delete(physicalId!),
});

const lifecycleHook = inOneStep({
  createOnly: ['AutoScalingGroupName', 'LifecycleHookName'],
  put(resource, context) {
    const { AutoScalingGroupName, LifecycleHookName, NotificationMetadata } = resource.properties;
    const { hooks } = context.aws.autoScaling.group(AutoScalingGroupName);
    resource.physicalId ??= LifecycleHookName ?? generatedName(resource, context);
    hooks.set(resource.physicalId!, NotificationMetadata);
  },
  remove: ({ physicalId, properties }, { aws }) => aws.autoScaling.groups.get(properties.AutoScalingGroupName)?.hooks.delete(physicalId!),
});

const parameter = inOneStep({
  createOnly: ['Name'],
  put(resource, context) {
    resource.physicalId ??= resource.properties.Name ?? generatedName(resource, context);
    resource.attributes = { Value: resource.properties.Value };
    context.aws.parameters.set(resource.physicalId!, resource.properties.Value);
  },
  remove: ({ physicalId }, { aws }) => aws.parameters.delete(physicalId!),
});

export const COMPUTE_TYPES: Record<string, ResourceType> = {
  'AWS::Lambda::Function': lambdaFunction,
  'AWS::EC2::LaunchTemplate': launchTemplate,
  'AWS::AutoScaling::AutoScalingGroup': autoScalingGroup,
  'AWS::AutoScaling::LifecycleHook': lifecycleHook,
  'AWS::SSM::Parameter': parameter,
};
