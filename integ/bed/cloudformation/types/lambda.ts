/** Functions, with what invokes them and where they log. */
import { AwsError, arnIn } from '../../aws/service';
import { ResourceType, generatedName, inOneStep } from '../resource';

const MAX_PATTERN_LENGTH = 2048;

const lambdaFunction = inOneStep({
  createOnly: ['FunctionName'],
  async put(resource, context) {
    const { lambda, s3 } = context.aws;
    const { FunctionName, Runtime, Layers, Code, Handler, Role, Timeout = 3, MemorySize } = resource.properties;
    const { Environment, LoggingConfig, VpcConfig } = resource.properties;
    const runs = /^nodejs/.test(Runtime) && !Layers && Code.S3Key;
    const name = resource.physicalId ?? FunctionName ?? generatedName(resource, context);
    const Arn = await lambda.put({
      name,
      code: runs ? s3.unzipped(`${Code.S3Bucket}/${Code.S3Key}`) : undefined,
      handler: Handler,
      roleArn: Role,
      timeoutSeconds: Timeout,
      memoryMebibytes: MemorySize,
      environment: Environment?.Variables,
      logGroup: LoggingConfig?.LogGroup,
      network: VpcConfig && { subnetIds: VpcConfig.SubnetIds, securityGroupIds: VpcConfig.SecurityGroupIds },
    });
    Object.assign(resource, { physicalId: name, attributes: { Arn } });
  },
  async remove({ physicalId, properties }, { aws: { lambda, ec2 } }) {
    await lambda.remove(lambda.arn(physicalId!));
    // CloudFormation waits for the interfaces when it deletes a function in a VPC, and not when it updates one.
    if (properties.VpcConfig) {
      ec2.deleteUnusedInterfaces();
    }
  },
});

const permission = inOneStep({
  createOnly: ['FunctionName', 'Principal', 'SourceArn', 'Action'],
  put(resource, context) {
    const { lambda } = context.aws;
    const { FunctionName, Principal, SourceArn, Action } = resource.properties;
    resource.physicalId ??= generatedName(resource, context);
    if (Action === 'lambda:InvokeFunction') {
      lambda.permissions.set(resource.physicalId, { functionArn: lambda.arn(FunctionName), principal: Principal, sourceArn: SourceArn });
    }
  },
  remove: ({ physicalId }, { aws }) => aws.lambda.permissions.delete(physicalId!),
});

const rule = inOneStep({
  createOnly: ['Name'],
  put(resource, context) {
    const { Name, EventPattern, Targets = [], State } = resource.properties;
    if (JSON.stringify(EventPattern ?? {}).length > MAX_PATTERN_LENGTH) {
      throw new AwsError('ValidationException', `Parameter EventPattern exceeds limit of ${MAX_PATTERN_LENGTH}.`);
    }
    resource.physicalId ??= Name ?? generatedName(resource, context);
    const arn = arnIn(context.aws, 'events', `rule/${resource.physicalId}`);
    resource.attributes = { Arn: arn };
    const active = EventPattern !== undefined && State !== 'DISABLED';
    context.aws.eventBridge.rules.set(resource.physicalId!, { arn, pattern: EventPattern ?? {}, targets: active ? Targets : [] });
  },
  remove: ({ physicalId }, { aws }) => aws.eventBridge.rules.delete(physicalId!),
});

const logGroup = inOneStep({
  createOnly: ['LogGroupName'],
  identifier: ({ LogGroupName }) => LogGroupName,
  read(resource, { aws: { logs } }) {
    resource.attributes = { Arn: logs.arn(resource.physicalId!) };
    return logs.groups.has(resource.physicalId!);
  },
  put(resource, context) {
    const { logs } = context.aws;
    const name = resource.physicalId ?? resource.properties.LogGroupName ?? generatedName(resource, context);
    const group = resource.physicalId === undefined ? logs.create(name) : logs.group(name);
    group.retentionInDays = resource.properties.RetentionInDays;
    Object.assign(resource, { physicalId: name, attributes: { Arn: logs.arn(name) } });
  },
  remove: ({ physicalId }, { aws }) => aws.logs.groups.delete(physicalId!),
});

export const LAMBDA_TYPES: Record<string, ResourceType> = {
  'AWS::Lambda::Function': lambdaFunction,
  'AWS::Lambda::Permission': permission,
  'AWS::Events::Rule': rule,
  'AWS::Logs::LogGroup': logGroup,
};
