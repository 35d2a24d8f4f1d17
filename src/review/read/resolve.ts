/** Works out a template's values as far as is possible before a deployment. What is left becomes a placeholder. */
import { createHash } from 'node:crypto';
import { InputError } from '../errors';
import { Json, NESTED_STACK, StackSource, TemplateResource, TemplateSource } from './template';
import { RESOURCE_TYPES } from '../../contract/resources';
import { OWN_ACCOUNT, OWN_REGION, Origin, placeholder } from '../model/access';

export const CLUSTER_TYPES: readonly string[] = ['AWS::EKS::Cluster', 'Custom::AWSCDK-EKS-Cluster'];

/** For each IAM type, its word in an ARN and the property that names it. */
const IAM_TYPES: Record<string, [kind: string, property: string] | undefined> = {
  'AWS::IAM::Role': ['role', 'RoleName'],
  'AWS::IAM::User': ['user', 'UserName'],
  'AWS::IAM::InstanceProfile': ['instance-profile', 'InstanceProfileName'],
};
const PARTITIONS = Object.entries({
  'cn-': 'aws-cn', 'us-gov-': 'aws-us-gov', 'us-iso-': 'aws-iso', 'us-isob-': 'aws-iso-b', 'eu-isoe-': 'aws-iso-e', 'us-isof-': 'aws-iso-f', 'eusc-': 'aws-eusc',
});
const MAX_REFERENCE_DEPTH = 500;

export interface StackResource extends TemplateResource {
  readonly scope: Scope;
  readonly logicalId: string;
  readonly origin: Required<Origin>;
}

/** Every stack of an app, so that references between them can be followed. */
export class ResolvedApp {
  public readonly labels = new Map<string, string>();
  public readonly stacks: Scope[];
  public depth = 0;

  constructor(stacks: StackSource[]) {
    this.stacks = stacks.map((stack) => new Scope(this, stack, stack, stack.name));
  }

  /** Nested stacks included. */
  public get scopes(): Scope[] {
    const withNested = (scope: Scope): Scope[] => [scope, ...[...scope.nested.values()].flatMap(withNested)];
    return this.stacks.flatMap(withNested);
  }

  public get resources(): StackResource[] {
    return this.scopes.flatMap((scope) => scope.resources);
  }

  public unknown(name: string, label?: string): string {
    this.labels.set(placeholder(name), label ?? name);
    return placeholder(name);
  }
}

/** One template. */
export class Scope {
  public readonly nested: Map<string, Scope>;
  public readonly account: string;
  public readonly region: string;
  public readonly partition: string;
  private active?: StackResource[];

  constructor(
    private readonly app: ResolvedApp,
    public readonly stack: StackSource,
    public readonly source: TemplateSource,
    private readonly id: string,
    private readonly passed?: (parameter: string) => Json,
  ) {
    this.account = stack.account ?? OWN_ACCOUNT;
    this.region = stack.region ?? OWN_REGION;
    this.partition = PARTITIONS.find(([prefix]) => this.region.startsWith(prefix))?.[1] ?? 'aws';
    this.nested = new Map([...source.nested].map(([logicalId, child]) => {
      const parameter = (name: string): Json => this.resolve(source.template.Resources[logicalId].Properties?.Parameters?.[name]);
      return [logicalId, new Scope(app, stack, child, `${id}.${logicalId}`, parameter)];
    }));
  }

  /** Without those whose condition is known to be false. */
  public get resources(): StackResource[] {
    return this.active ??= Object.entries(this.source.template.Resources)
      .filter(([, { Condition }]) => Condition === undefined || this.holds({ Condition }) !== false)
      .map(([logicalId, resource]) => ({
        ...resource,
        scope: this,
        logicalId,
        origin: {
          stack: this.stack.name,
          resource: `${this.id}.${logicalId}`,
          constructs: [this.pathOf(logicalId)],
          retained: resource.DeletionPolicy?.startsWith('Retain') ?? false,
        },
      }));
  }

  public resolve(value: Json): Json {
    if (typeof value !== 'object' || value === null) {
      return value;
    }
    if (++this.app.depth > MAX_REFERENCE_DEPTH) {
      throw new InputError(`The references in the stack ${this.stack.name} go round in a circle. Run "cdk synth" again.`);
    }
    const fields = Object.entries(value);
    let result: Json;
    if (Array.isArray(value)) {
      result = value.map((item) => this.resolve(item)).filter((item) => item !== undefined);
    } else if (fields.length === 1 && /^(Ref$|Fn::)/.test(fields[0][0])) {
      result = this.call(...fields[0]);
    } else {
      result = Object.fromEntries(fields.map(([key, item]) => [key, this.resolve(item)]));
    }
    this.app.depth--;
    return result;
  }

  private pathOf(logicalId: string): string {
    const path = this.source.paths.get(logicalId) ?? this.source.template.Resources[logicalId]?.Metadata?.['aws:cdk:path'];
    return path?.replace(/(\/Resource|\/Default)+$/, '') ?? `${this.id}/${logicalId}`;
  }

  private call(name: string, raw: Json): Json {
    if (name === 'Fn::If' && this.holds({ Condition: raw[0] }) !== undefined) {
      return this.resolve(raw[this.holds({ Condition: raw[0] }) ? 1 : 2]);
    }
    const input = this.resolve(raw);
    const isOpaque = (text: Json): boolean => typeof text !== 'string' || /^\$\{[^}]*\}$/.test(text);
    let result: Json;
    switch (name) {
      case 'Ref': return this.ref(input);
      case 'Fn::GetAtt': return this.attribute(...(Array.isArray(input) ? input : input.split(/\.(.*)/)) as [string, string]);
      case 'Fn::Sub': return this.substitute(...[input].flat() as [string, Json]);
      case 'Fn::ImportValue': return this.imported(input) ?? this.app.unknown(`export ${input}`);
      case 'Fn::GetStackOutput': return this.stackOutput(input) ?? this.app.unknown(`${input.StackName} output ${input.OutputName}`);
      case 'Fn::Base64': return input;
      case 'Fn::Join': result = Array.isArray(input[1]) ? input[1].join(input[0]) : undefined; break;
      case 'Fn::Split': result = isOpaque(input[1]) ? undefined : input[1].split(input[0]); break;
      case 'Fn::Select': result = Array.isArray(input[1]) ? input[1][input[0]] : undefined; break;
      case 'Fn::FindInMap': result = this.source.template.Mappings?.[input[0]]?.[input[1]]?.[input[2]]; break;
    }
    return result ?? this.app.unknown(`${name} ${createHash('sha256').update(JSON.stringify(input)).digest('hex').slice(0, 8)}`);
  }

  /** Undefined if only a deployment can tell. */
  private holds(condition: Json, depth: number = 0): boolean | undefined {
    const [name, input] = Object.entries<Json>(condition ?? {})[0] ?? [];
    if (name === 'Fn::Equals') {
      const [a, b] = this.resolve(input).map(String);
      return a === b || (`${a}${b}`.includes('${') ? undefined : false);
    }
    if (name === undefined || depth > 20) {
      return undefined;
    }
    const parts = (name === 'Condition' ? [this.source.template.Conditions?.[input]] : [input].flat()).map((part) => this.holds(part, depth + 1));
    if (name === 'Fn::Or') {
      return anyHolds(parts);
    }
    const anyFails = anyHolds(parts.map(not));
    return name === 'Fn::Not' ? anyFails : not(anyFails);
  }

  private ref(name: string): Json {
    const pseudo = new Map([
      ['AWS::AccountId', this.account], ['AWS::Region', this.region], ['AWS::Partition', this.partition], ['AWS::NoValue', undefined],
      ...this.passed ? [] : [['AWS::StackName', this.stack.name] as const],
    ]);
    if (pseudo.has(name)) {
      return pseudo.get(name);
    }
    const { template: { Resources, Parameters }, deployed } = this.source;
    const parameter = Parameters?.[name];
    if (parameter) {
      const value = this.passed?.(name) ?? deployed?.get(name) ?? (parameter.Type?.startsWith('AWS::SSM::') ? undefined : parameter.Default);
      const isList = typeof value === 'string' && /List/.test(parameter.Type ?? '');
      return isList ? value.split(',').map((item) => item.trim()) : value ?? this.app.unknown(`${this.id}.${name}`, `parameter ${name}`);
    }
    const { Type = '', Properties } = Resources[name] ?? {};
    const given = CLUSTER_TYPES.includes(Type) ? Properties?.Name ?? Properties?.Config?.name : Properties?.[IAM_TYPES[Type]?.[1] ?? ''];
    return this.resolve(given) ?? deployed?.get(name) ?? this.app.unknown(`${this.id}.${name}`, this.pathOf(name));
  }

  private attribute(logicalId: string, name: string): Json {
    const { Type = '', Properties } = this.source.template.Resources[logicalId] ?? {};
    const iam = `arn:${this.partition}:iam::${this.account}`;
    if (name === 'Arn' && IAM_TYPES[Type]) {
      return `${iam}:${IAM_TYPES[Type]![0]}${this.resolve(Properties?.Path) ?? '/'}${this.ref(logicalId)}`;
    }
    if (name === 'Arn' && CLUSTER_TYPES.includes(Type)) {
      return `arn:${this.partition}:eks:${this.region}:${this.account}:cluster/${this.ref(logicalId)}`;
    }
    if (name === 'Arn' && Type === RESOURCE_TYPES.permissionSetRole) {
      const set = this.resolve(Properties.PermissionSetName);
      const found = this.source.deployed?.get(logicalId);
      const isCurrent = found?.toLowerCase().replace(/_[0-9a-f]+$/, '').endsWith(`/awsreservedsso_${set}`.toLowerCase());
      return isCurrent ? found : `${iam}:role/aws-reserved/sso.amazonaws.com/${this.app.unknown(`permission set ${set}`)}`;
    }
    const output = Type === NESTED_STACK ? this.nested.get(logicalId)?.output(name.replace('Outputs.', '')) : undefined;
    return output ?? this.app.unknown(`${this.id}.${logicalId}.${name}`, `${this.pathOf(logicalId)} ${name}`);
  }

  private substitute(text: string, variables: Json = {}): string {
    return text.replace(/\$\{([^}]*)\}/g, (_, name: string) =>
      (name.startsWith('!') ? `\${${name.slice(1)}}` : variables[name] ?? this.resolve(name.includes('.') ? { 'Fn::GetAtt': name } : { Ref: name })));
  }

  private output(name: string): Json {
    return this.resolve(this.source.template.Outputs?.[name]?.Value);
  }

  private imported(exportName: string): Json {
    for (const scope of this.app.scopes.filter(({ account, region }) => account === this.account && region === this.region)) {
      const output = Object.values(scope.source.template.Outputs ?? {}).find(({ Export }) => Export && scope.resolve(Export.Name) === exportName);
      if (output) {
        return scope.resolve(output.Value);
      }
    }
    return undefined;
  }

  private stackOutput({ StackName, OutputName, Region = this.region, RoleArn }: Json): Json {
    // Only a reference to another account goes through a role.
    return this.app.stacks
      .find(({ stack, region, account }) => stack.name === StackName && region === Region && (account === this.account) === !RoleArn)
      ?.output(OutputName);
  }
}

function anyHolds(parts: (boolean | undefined)[]): boolean | undefined {
  if (parts.includes(true)) {
    return true;
  }
  return parts.includes(undefined) ? undefined : false;
}

function not(value: boolean | undefined): boolean | undefined {
  return value === undefined ? undefined : !value;
}
