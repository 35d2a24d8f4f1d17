import { randomUUID } from 'node:crypto';
import { Scope, checkRules, evaluate, evaluateProperties, holds } from './intrinsics';
import { Context, Properties, Resource, ResourceType, replacingProperties, same } from './resource';
import { Run, now } from './run';
import { ParameterValue, parameterValues, scopeOf } from './scope';
import { StackEvents } from './stack-events';
import { Template, dependenciesOf, inOrder, validationError } from './template';
import { resourceType } from './types';
import type { Aws } from '../aws';
import { NotModelled, arnIn } from '../aws/service';

const CLEAN_UP_ATTEMPTS = 3;
const MAX_EXPORT_LENGTH = 1024;

/** What a stack holds, and what it shares with other stacks. */
interface State {
  resources: Map<string, Resource>;
  readonly outputs: Record<string, string>;
  readonly exports: Record<string, string>;
  readonly imports: Set<string>;
  source?: { readonly template: Template; readonly parameters: Record<string, string>; readonly values: Record<string, ParameterValue> };
}

/** A create or an update that can still be undone. */
interface Change {
  readonly before: State;
  /** The properties that were sent in an update in place, whether or not it succeeded. */
  readonly sent: Map<string, Properties>;
  /** New physical resources, failed ones too. */
  readonly made: Resource[];
}

/** Says which resources exist already: each one's physical id, or `undefined` to create it. */
export type Importer = (resource: Resource, type: ResourceType, context: Context) => string | undefined;

/** One stack, and CloudFormation's rules for changing it. */
export class Stack {
  public readonly id: string;
  public readonly events: StackEvents;
  public status = 'REVIEW_IN_PROGRESS';
  public terminationProtection = false;
  public readonly createdAt = now();
  public updatedAt?: Date;
  /** The top-level stack of a nested one. */
  public root?: Stack;
  public executionRoleArn = '';
  public tags: Record<string, string> = {};
  public state = emptyState();
  /** The signals that each resource has had while it waits, by its logical id and then by their unique ids. */
  public readonly signals = new Map<string, Map<string, string>>();
  private change?: Change;

  public constructor(public readonly name: string, public readonly aws: Aws) {
    this.id = arnIn(aws, 'cloudformation', `stack/${name}/${randomUUID()}`);
    this.events = new StackEvents(name, this.id);
  }

  public get parameterValues(): Record<string, ParameterValue> {
    return this.state.source?.values ?? {};
  }

  public enter(status: string, reason?: string): void {
    this.status = status;
    this.events.ofStack(status, reason);
  }

  /** What a template's expressions would see now. `imports` collects the exports that they use. */
  public scope(template: Template, parameters: Record<string, string>, imports: Set<string> = new Set()): Scope {
    return scopeOf(this, template, parameterValues(template, parameters, this.aws), imports);
  }

  /** Its resources and its nested stacks', of one type or of all. */
  public resources(type?: string): Resource[] {
    const all = [...this.state.resources.values()].flatMap((resource) => [resource, ...resource.nested?.resources() ?? []]);
    return all.filter((resource) => type === undefined || resource.type === type);
  }

  public nest(name: string): Stack {
    return Object.assign(new Stack(name, this.aws), { executionRoleArn: this.executionRoleArn, tags: this.tags, root: this.root ?? this });
  }

  public signal(logicalId: string, uniqueId: string, status: string): void {
    const signals = this.signals.get(logicalId);
    if (!signals) {
      throw validationError(`Resource ${logicalId} of stack ${this.name} is not waiting for a signal.`);
    }
    signals.set(uniqueId, status);
  }

  /** Creates and updates, and deletes nothing. Follow it with `cleanUp`, or with `rollBack` and then `cleanUp`. */
  public async apply(template: Template, parameters: Record<string, string>, run: Run, importer?: Importer): Promise<void> {
    const change = newChange(this.state);
    this.change = change;
    this.updatedAt = this.state.source && now();
    this.state = { ...emptyState(), source: { template, parameters, values: parameterValues(template, parameters, this.aws) } };
    const scope = this.scope(template, parameters, this.state.imports);
    checkRules(template, scope);
    const wanted = Object.keys(template.Resources).filter((id) => holds(template.Resources[id].Condition, scope));
    const dependencies = new Map(wanted.map((id) => [id, dependenciesOf(template.Resources[id], template)]));
    for (const logicalId of inOrder(wanted, (id) => dependencies.get(id)!, run.pick)) {
      const definition = template.Resources[logicalId];
      await this.put(change, run, importer, {
        logicalId,
        type: definition.Type,
        properties: evaluateProperties(definition.Properties, scope),
        attributes: {},
        dependsOn: dependencies.get(logicalId)!,
        deletionPolicy: definition.DeletionPolicy,
        updateReplacePolicy: definition.UpdateReplacePolicy,
        policies: evaluate({ creation: definition.CreationPolicy ?? {}, update: definition.UpdatePolicy ?? {} }, scope),
      });
    }
    for (const [name, output] of Object.entries(template.Outputs ?? {}).filter(([, each]) => holds(each.Condition, scope))) {
      this.state.outputs[name] = evaluate(output.Value, scope);
      if (output.Export) {
        this.export(evaluate(output.Export.Name, scope), this.state.outputs[name]);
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
        const failure = await run.failureOf(() => this.remove(resource, policy, run));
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

  private async put(change: Change, run: Run, importer: Importer | undefined, resource: Resource): Promise<void> {
    const type = resourceType(resource.type);
    const old = change.before.resources.get(resource.logicalId);
    if (old && old.type !== resource.type) {
      throw validationError(`Update of resource type is not permitted: ${resource.logicalId}`);
    }
    const context = this.context(resource, run);
    const importedId = old ? undefined : importer?.(resource, type, context);
    if (importedId !== undefined) {
      // Not among those made: a rollback lets an imported resource go, and does not delete it.
      await context.step('import', () => this.import(resource, importedId, context));
    } else if (!old || replacingProperties(type, old.properties, resource.properties).length > 0) {
      change.made.push(resource);
      await type.create(resource, context);
    } else {
      Object.assign(resource, { physicalId: old.physicalId, attributes: old.attributes, nested: old.nested });
      if (resource.nested || !same(old.properties, resource.properties)) {
        change.sent.set(resource.logicalId, resource.properties);
        await type.update(resource, old.properties, context);
      }
      if (resource.physicalId !== old.physicalId) {
        change.sent.delete(resource.logicalId);
        change.made.push(resource);
      }
    }
    this.state.resources.set(resource.logicalId, resource);
  }

  private import(resource: Resource, physicalId: string, context: Context): void {
    const type = resourceType(resource.type);
    if (!type.read) {
      throw new NotModelled(`the import of ${resource.type}`);
    }
    const holder = [...this.aws.stacks.values()]
      .find((stack) => stack.resources(resource.type).some((each) => each.physicalId === physicalId));
    const held = holder ?? ([...this.change!.before.resources.values()].some((each) => each.physicalId === physicalId) ? this : undefined);
    if (held) {
      throw validationError(`${physicalId} already exists in stack ${held.id}`);
    }
    resource.physicalId = physicalId;
    if (!type.read(resource, context)) {
      throw validationError(`Resource of type '${resource.type}' with identifier '${physicalId}' was not found.`);
    }
  }

  private export(name: string, value: string): void {
    const other = [...this.aws.stacks.values()].find((stack) => stack !== this && name in stack.state.exports);
    if (other || name in this.state.exports) {
      throw validationError(`Export with name ${name} is already exported by stack ${(other ?? this).name}`);
    }
    if (!/^[\w:-]{1,255}$/.test(name) || typeof value !== 'string' || value === '') {
      throw validationError(`Cannot export output ${name}. The name or the value is not valid.`);
    }
    if (value.length > MAX_EXPORT_LENGTH) {
      throw validationError(`Cannot export output ${name} with length ${value.length}. Max length of ${MAX_EXPORT_LENGTH} exceeded.`);
    }
    this.state.exports[name] = value;
  }

  private async remove(resource: Resource, policy: string | undefined, run: Run): Promise<void> {
    const retained = policy === 'Retain' || (policy === 'RetainExceptOnCreate' && run.phase !== 'rollback clean-up');
    if (resource.physicalId !== undefined && !retained) {
      await resourceType(resource.type).delete(resource, this.context(resource, run));
    }
  }

  private checkExports(before: Record<string, string>, after: Record<string, string>): void {
    for (const other of [...this.aws.stacks.values()].filter((stack) => stack !== this)) {
      const used = Object.keys(before).find((name) => before[name] !== after[name] && other.state.imports.has(name));
      if (used) {
        throw validationError(`Export ${used} cannot be ${used in after ? 'updated' : 'deleted'} as it is in use by ${other.name}`);
      }
    }
  }

  private context(resource: Resource, run: Run): Context {
    const { logicalId, type } = resource;
    const { events } = this.root ?? this;
    const step: Context['step'] = (action, work) => events.around(resource, action, () => run.step({ stack: this.name, logicalId, type, action }, work));
    return { aws: this.aws, stack: this, run, step };
  }
}

function emptyState(): State {
  return { resources: new Map(), outputs: {}, exports: {}, imports: new Set() };
}

function newChange(before: State): Change {
  return { before, sent: new Map(), made: [] };
}

function dependentsFirst(resources: Resource[], run: Run): Resource[] {
  return inOrder(resources, ({ logicalId }) => resources.filter((other) => other.dependsOn.includes(logicalId)), run.pick);
}
