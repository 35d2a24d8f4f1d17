import { cidrBlocks } from './cidr';
import { Template, validationError } from './template';
import { ZONES } from '../aws/ec2-api';
import { NotModelled } from '../aws/service';

/** What a template's expressions can see. */
export interface Scope {
  readonly template: Template;
  /** A parameter's value or a resource's physical id. */
  ref(name: string): unknown;
  attribute(logicalId: string, name: string): unknown;
  importValue(name: string): string;
  stackOutput(reference: { StackName: string; OutputName: string; Region?: string; RoleArn?: string }): string;
  ssmParameter(name: string): string;
}

const PSEUDO_PARAMETERS: Record<string, unknown> = {
  'AWS::Partition': 'aws',
  'AWS::URLSuffix': 'amazonaws.com',
  'AWS::NoValue': undefined,
};

/** Each gets its arguments evaluated. */
const FUNCTIONS: Record<string, (args: any, scope: Scope) => unknown> = {
  'Ref': (name, scope) => name in PSEUDO_PARAMETERS ? PSEUDO_PARAMETERS[name] : scope.ref(name),
  'Fn::GetAtt': (args, scope) => {
    const [logicalId, ...name] = [args].flat().join('.').split('.');
    return scope.attribute(logicalId, name.join('.'));
  },
  'Fn::Join': ([separator, parts]) => parts.map((part: unknown) => {
    return typeof part === 'object' ? fail(`Template error: Fn::Join takes strings, not ${JSON.stringify(part)}`) : part;
  }).join(separator),
  'Fn::Split': ([separator, text]) => text.split(separator),
  'Fn::Select': ([index, list]) => list[index] ?? fail(`Template error: Fn::Select cannot select nonexistent value at index ${index}`),
  'Fn::Base64': (text) => Buffer.from(text).toString('base64'),
  'Fn::Sub': (args, scope) => {
    const [text, variables = {}] = [args].flat();
    return text.replace(/\$\{([^}]+)\}/g, (_: string, name: string) => {
      return name.startsWith('!') ? `\${${name.slice(1)}}` : variables[name] ?? FUNCTIONS[name.includes('.') ? 'Fn::GetAtt' : 'Ref'](name, scope);
    });
  },
  'Fn::FindInMap': ([map, first, second, options], { template }) => template.Mappings?.[map]?.[first]?.[second]
    ?? options?.DefaultValue ?? fail(`Template error: Unable to get mapping for ${map}::${first}::${second}`),
  'Fn::GetAZs': (region, scope) => ZONES.map((zone) => (region || scope.ref('AWS::Region')) + zone),
  'Fn::Cidr': ([block, count, bits]) => cidrBlocks(block, Number(count), Number(bits)),
  'Fn::ImportValue': (name, scope) => scope.importValue(name),
  'Fn::GetStackOutput': (reference, scope) => scope.stackOutput(reference),
  'Fn::Equals': ([a, b]) => String(a) === String(b),
  'Fn::Contains': ([list, value]) => list.includes(value),
  'Fn::Not': ([condition]) => !condition,
  'Fn::And': (conditions) => conditions.every(Boolean),
  'Fn::Or': (conditions) => conditions.some(Boolean),
};

/** Replaces each intrinsic function by its value, and drops what is `AWS::NoValue`. */
export function evaluate(value: any, scope: Scope): any {
  if (Array.isArray(value)) {
    return value.map((item) => evaluate(item, scope)).filter((item) => item !== undefined);
  }
  if (value === null) {
    fail("Template format error: 'null' values are not allowed in templates");
  }
  if (typeof value !== 'object') {
    return value;
  }
  const entries = Object.entries<any>(value);
  const [name, args] = entries.length === 1 ? entries[0] : [''];
  if (name === 'Fn::If') {
    return evaluate(args[holds(args[0], scope) ? 1 : 2], scope);
  }
  if (name === 'Condition' && typeof args === 'string') {
    return holds(args, scope);
  }
  if (name === 'Ref' || name.startsWith('Fn::')) {
    if (!FUNCTIONS[name]) {
      throw new NotModelled(name);
    }
    return FUNCTIONS[name](evaluate(args, scope), scope);
  }
  return Object.fromEntries(entries.map(([key, inner]) => [key, evaluate(inner, scope)]).filter(([, inner]) => inner !== undefined));
}

/** A resource's properties, with dynamic references resolved after the functions. */
export function evaluateProperties(properties: unknown, scope: Scope): Record<string, any> {
  return JSON.parse(JSON.stringify(evaluate(properties ?? {}, scope)), (_, value) => typeof value !== 'string' ? value
    : value.replace(/\{\{resolve:([^:]+):([^}]+)\}\}/g, (reference, service, name) => {
      if (service !== 'ssm') {
        throw new NotModelled(reference);
      }
      return scope.ssmParameter(name);
    }));
}

export function holds(condition: string | undefined, scope: Scope): boolean {
  return condition === undefined || evaluate(scope.template.Conditions?.[condition] ?? fail(`Unresolved condition ${condition}`), scope);
}

export function checkRules({ Rules = {} }: Template, scope: Scope): void {
  for (const { RuleCondition = true, Assertions } of Object.values(Rules)) {
    const broken = evaluate(RuleCondition, scope) && Assertions.find(({ Assert }) => !evaluate(Assert, scope));
    if (broken) {
      fail(`Parameter validation failed: assertion error: ${broken.AssertDescription}`);
    }
  }
}

function fail(message: string): never {
  throw validationError(message);
}
