import { randomUUID } from 'node:crypto';
import { Scope, evaluate, evaluateProperties, holds } from './intrinsics';
import { Context, Properties, Resource, ResourceType, same } from './resource';
import { Run, failureOf } from './run';
import { Template, dependenciesOf, inOrder, validationError } from './template';
import { resourceType } from './types';
import { Aws } from '../aws';
import { ACCOUNT, NotModelled, REGION } from '../aws/service';

const CLEAN_UP_ATTEMPTS = 3;
const IMAGE_PARAMETER = /^\/aws\/service\/(eks\/optimized-ami|bottlerocket|ami-windows-latest)\/.+\/image_id$/;

/** What a stack holds, and what it shares with other stacks. */
interface State {
  resources: Map<string, Resource>;
  readonly outputs: Record<string, string>;
  readonly exports: Record<string, string>;
  readonly imports: Set<string>;
  source?: { readonly template: Template; readonly parameters: Record<string, string> };
}

/** A create or an update that can still be undone. */
interface Change {
  readonly before: State;
  /** The properties that were sent in an update in place, whether or not it succeeded. */
  readonly sent: Map<string, Properties>;
  /** New physical resources, failed ones too. */
  readonly made: Resource[];
}

/** One stack, and CloudFormation's rules for changing it. */
export class Stack {
  public readonly id: string;
  public status = 'REVIEW_IN_PROGRESS';
  public executionRoleArn = '';
  public tags: Record<string, string> = {};
  public state = emptyState();
  private change?: Change;

  public constructor(public readonly name: string, private readonly aws: Aws, private readonly topLevel: Map<string, Stack>) {
    this.id = `arn:aws:cloudformation:${REGION}:${ACCOUNT}:stack/${name}/${randomUUID()}`;
  }

  /** Its resources and its nested stacks', of one type or of all. */
  public resources(type?: string): Resource[] {
    const all = [...this.state.resources.values()].flatMap((resource) => [resource, ...resource.nested?.resources() ?? []]);
    return all.filter((resource) => type === undefined || resource.type === type);
  }

  public nest(name: string): Stack {
    return Object.assign(new Stack(name, this.aws, this.topLevel), { executionRoleArn: this.executionRoleArn, tags: this.tags });
  }

  /** Creates and updates, and deletes nothing. Follow it with `cleanUp`, or with `rollBack` and then `cleanUp`. */
  public async apply(template: Template, parameters: Record<string, string>, run: Run): Promise<void> {
    const change = newChange(this.state);
    this.change = change;
    this.state = { ...emptyState(), source: { template, parameters } };
    const scope = this.scope(template, parameters);
    const wanted = Object.keys(template.Resources).filter((id) => holds(template.Resources[id].Condition, scope));
    const dependencies = new Map(wanted.map((id) => [id, dependenciesOf(template.Resources[id], template)]));
    for (const logicalId of inOrder(wanted, (id) => dependencies.get(id)!, run.pick)) {
      const definition = template.Resources[logicalId];
      await this.put(change, run, {
        logicalId,
        type: definition.Type,
        properties: evaluateProperties(definition.Properties, scope),
        attributes: {},
        dependsOn: dependencies.get(logicalId)!,
        deletionPolicy: definition.DeletionPolicy,
        updateReplacePolicy: definition.UpdateReplacePolicy,
      });
    }
    for (const [name, output] of Object.entries(template.Outputs ?? {}).filter(([, each]) => holds(each.Condition, scope))) {
      this.state.outputs[name] = evaluate(output.Value, scope);
      if (output.Export) {
        this.state.exports[evaluate(output.Export.Name, scope)] = this.state.outputs[name];
      }
    }
    this.checkExports(change.before.exports, this.state.exports);
  }

  /** Sends the old properties to each resource that was updated in place, but for `skip`. If it fails, it can be called again. */
  public async rollBack(run: Run, skip: string[] = []): Promise<void> {
    const { before, sent, made } = this.change ?? newChange(this.state);
    this.state = before;
    for (const logicalId of inOrder([...before.resources.keys()], (id) => before.resources.get(id)!.dependsOn, run.pick)) {
      const old = before.resources.get(logicalId)!;
      if (sent.has(logicalId) && !skip.includes(logicalId)) {
        const restored = { ...old };
        await resourceType(old.type).update(restored, sent.get(logicalId)!, this.context(old, run));
        before.resources.set(logicalId, restored);
        made.push(old);
      }
      sent.delete(logicalId);
    }
  }

  /** Deletes what the stack no longer holds. Returns the errors of deletions that it gave up on: those resources are left behind. */
  public async cleanUp(run: Run): Promise<string[]> {
    const { before, made } = this.change ?? newChange(this.state);
    this.change = undefined;
    const current = this.state.resources;
    const unused = [...before.resources.values(), ...made].filter((each) => each.physicalId !== current.get(each.logicalId)?.physicalId);
    const errors: string[] = [];
    for (const { nested } of current.values()) {
      errors.push(...await nested?.cleanUp(run) ?? []);
    }
    for (const resource of dependentsFirst(unused, run)) {
      const policy = current.has(resource.logicalId) ? resource.updateReplacePolicy : resource.deletionPolicy;
      for (let attempt = 1; attempt <= CLEAN_UP_ATTEMPTS; attempt++) {
        const failure = await failureOf(() => this.remove(resource, policy, run));
        if (!failure) {
          break;
        }
        errors.push(...attempt === CLEAN_UP_ATTEMPTS ? [failure.message] : []);
      }
    }
    return errors;
  }

  /** Stops at the first failure, and can then be called again. */
  public async delete(run: Run): Promise<void> {
    this.checkExports(this.state.exports, {});
    for (const resource of dependentsFirst([...new Set([...this.state.resources.values(), ...this.change?.made ?? []])], run)) {
      await this.remove(resource, resource.deletionPolicy, run);
      resource.physicalId = undefined;
    }
  }

  private async put(change: Change, run: Run, resource: Resource): Promise<void> {
    const type = resourceType(resource.type);
    const old = change.before.resources.get(resource.logicalId);
    if (old && old.type !== resource.type) {
      throw validationError(`Update of resource type is not permitted: ${resource.logicalId}`);
    }
    if (!old || replaces(type, old.properties, resource.properties)) {
      change.made.push(resource);
      await type.create(resource, this.context(resource, run));
    } else {
      Object.assign(resource, { physicalId: old.physicalId, attributes: old.attributes, nested: old.nested });
      if (resource.nested || !same(old.properties, resource.properties)) {
        change.sent.set(resource.logicalId, resource.properties);
        await type.update(resource, old.properties, this.context(resource, run));
      }
      if (resource.physicalId !== old.physicalId) {
        change.sent.delete(resource.logicalId);
        change.made.push(resource);
      }
    }
    this.state.resources.set(resource.logicalId, resource);
  }

  private async remove(resource: Resource, policy: string | undefined, run: Run): Promise<void> {
    const retained = policy === 'Retain' || (policy === 'RetainExceptOnCreate' && run.phase !== 'rollback clean-up');
    if (resource.physicalId !== undefined && !retained) {
      await resourceType(resource.type).delete(resource, this.context(resource, run));
    }
  }

  private checkExports(before: Record<string, string>, after: Record<string, string>): void {
    for (const other of [...this.topLevel.values()].filter((stack) => stack !== this)) {
      const used = Object.keys(before).find((name) => before[name] !== after[name] && other.state.imports.has(name));
      if (used) {
        throw validationError(`Export ${used} cannot be ${used in after ? 'updated' : 'deleted'} as it is in use by ${other.name}`);
      }
    }
  }

  private context({ logicalId, type }: Resource, run: Run): Context {
    return { aws: this.aws, stack: this, run, step: (action, work) => run.step({ stack: this.name, logicalId, type, action }, work) };
  }

  private scope(template: Template, given: Record<string, string>): Scope {
    const found = <T>(value: T | undefined, problem: string): T => {
      if (value === undefined) {
        throw validationError(problem);
      }
      return value;
    };
    const ssmParameter = (name: string): string => {
      const image = IMAGE_PARAMETER.test(name) ? 'ami-0123456789abcdef0' : undefined;
      return found(this.aws.parameters.get(name) ?? image, `No parameter ${name} in SSM`);
    };
    const values = new Map<string, unknown>([['AWS::StackName', this.name], ['AWS::StackId', this.id]]);
    for (const [name, { Type, Default }] of Object.entries(template.Parameters ?? {})) {
      const text = found(given[name] ?? Default, `Parameters: [${name}] must have values`);
      const value = Type.startsWith('AWS::SSM::Parameter::Value<') ? ssmParameter(text) : String(text);
      values.set(name, Type.includes('List') ? value.split(',') : value);
    }
    const resource = (id: string): Resource => found(this.state.resources.get(id), `Template format error: Unresolved resource dependencies [${id}]`);
    return {
      template,
      ssmParameter,
      ref: (name) => values.get(name) ?? resource(name).physicalId,
      attribute: (logicalId, name) => {
        const { type, attributes } = resource(logicalId);
        if (!(name in attributes) && !/^(Custom|AWS::CloudFormation)::/.test(type)) {
          throw new NotModelled(`the attribute ${name} of ${type}`);
        }
        return found(attributes[name], `Vendor response doesn't contain ${name} attribute for ${logicalId}`);
      },
      importValue: (name) => {
        this.state.imports.add(name);
        return found([...this.topLevel.values()].find((stack) => name in stack.state.exports), `No export named ${name} found`).state.exports[name];
      },
      stackOutput: (stack, output) => found(this.topLevel.get(stack)?.state.outputs[output], `The stack ${stack} has no output ${output}`),
    };
  }
}

function emptyState(): State {
  return { resources: new Map(), outputs: {}, exports: {}, imports: new Set() };
}

function newChange(before: State): Change {
  return { before, sent: new Map(), made: [] };
}

function replaces(type: ResourceType, old: Properties, wanted: Properties): boolean {
  const at = (properties: Properties, path: string): unknown => path.split('.').reduce((value, key) => value?.[key], properties);
  return (type.createOnly ?? []).some((path) => !same(at(old, path), at(wanted, path)));
}

function dependentsFirst(resources: Resource[], run: Run): Resource[] {
  return inOrder(resources, ({ logicalId }) => resources.filter((other) => other.dependsOn.includes(logicalId)), run.pick);
}
