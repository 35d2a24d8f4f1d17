import { Scope } from './intrinsics';
import { Resource } from './resource';
import type { Stack } from './stack';
import { Template, validationError } from './template';
import type { Aws } from '../aws';
import { NotModelled } from '../aws/service';

const MAX_PARAMETER_BYTES = 4096;

export interface ParameterValue {
  readonly given: string;
  /** What SSM holds under the given name, for a parameter of such a type. */
  readonly resolved?: string;
}

export function parameterValues({ Parameters = {} }: Template, parameters: Record<string, string>, aws: Aws): Record<string, ParameterValue> {
  return Object.fromEntries(Object.entries(Parameters).map(([name, { Type, Default }]) => {
    const given = String(found(parameters[name] ?? Default, `Parameters: [${name}] must have values`));
    if (Buffer.byteLength(given) > MAX_PARAMETER_BYTES) {
      throw validationError(`The parameter ${name} is longer than ${MAX_PARAMETER_BYTES} bytes.`);
    }
    return [name, { given, resolved: Type.startsWith('AWS::SSM::Parameter::Value<') ? ssmParameter(given, aws) : undefined }];
  }));
}

export function scopeOf(stack: Stack, template: Template, parameters: Record<string, ParameterValue>, imports: Set<string>): Scope {
  const { aws } = stack;
  const { account, region } = aws;
  const values = new Map<string, unknown>(Object.entries({
    'AWS::StackName': stack.name,
    'AWS::StackId': stack.id,
    'AWS::AccountId': account,
    'AWS::Region': region,
  }));
  for (const [name, { given, resolved = given }] of Object.entries(parameters)) {
    values.set(name, template.Parameters![name].Type.includes('List') ? resolved.split(',') : resolved);
  }
  const resource = (id: string): Resource => found(stack.state.resources.get(id), `Template format error: Unresolved resource dependencies [${id}]`);
  return {
    template,
    ssmParameter: (name) => ssmParameter(name, aws),
    ref: (name) => values.get(name) ?? resource(name).physicalId,
    attribute: (logicalId, name) => {
      const { type, attributes } = resource(logicalId);
      if (!(name in attributes) && !/^(Custom|AWS::CloudFormation)::/.test(type)) {
        throw new NotModelled(`the attribute ${name} of ${type}`);
      }
      return found(attributes[name], `Vendor response doesn't contain ${name} attribute for ${logicalId}`);
    },
    importValue: (name) => {
      imports.add(name);
      return found([...aws.stacks.values()].find(({ state }) => name in state.exports), `No export named ${name} found`).state.exports[name];
    },
    stackOutput: ({ StackName, OutputName, Region = region, RoleArn }) => {
      const { stacks } = aws.cloud.in({ account: RoleArn?.split(':')[4] ?? account, region: Region });
      return found(stacks.get(StackName)?.state.outputs[OutputName], `The stack ${StackName} has no output ${OutputName}`);
    },
  };
}

function ssmParameter(name: string, aws: Aws): string {
  return found(aws.parameter(name), `No parameter ${name} in SSM`);
}

function found<T>(value: T | undefined, problem: string): T {
  if (value === undefined) {
    throw validationError(problem);
  }
  return value;
}
