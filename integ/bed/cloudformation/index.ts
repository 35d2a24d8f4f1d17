import { StackArtifact, publishAssembly } from './assembly';
import { same } from './resource';
import { ResourceEvent, Run, RunOptions, Step, failureOf } from './run';
import { Importer, Stack } from './stack';
import { Template, readTemplate, validationError } from './template';
import type { Cloud } from '../aws';
import { Environment, HOME, NotModelled } from '../aws/service';

/** The role that `cdk bootstrap` makes for CloudFormation. It trusts nobody else. */
export function stockExecutionRole({ account, region }: Environment): string {
  return `cdk-hnb659fds-cfn-exec-role-${account}-${region}`;
}

export const STOCK_EXECUTION_ROLE = stockExecutionRole(HOME);

export interface DeployOptions extends RunOptions {
  /** @default - every stack of the assembly */
  readonly stacks?: string[];
  /** As `cdk deploy --role-arn`. It is the creator of any new cluster. */
  readonly roleArn?: string;
  readonly parameters?: Record<string, string>;
  /** As `cdk deploy --import-existing-resources`. */
  readonly importExisting?: boolean;
  /** With `false`, as `cdk deploy --no-rollback`, a failed stack waits for `continueRollback()`. */
  readonly rollback?: boolean;
}

/** One stack's part of a deployment. */
export interface StackInput extends Omit<StackArtifact, 'templateFile'> {
  readonly template: Template;
  /** The physical id of each resource to import, by its logical id. Such a deployment may change nothing else. */
  readonly imports?: Record<string, string>;
}

export class DeploymentError extends Error {
  /** `status` is the stack's, such as `UPDATE_ROLLBACK_COMPLETE`. */
  public constructor(stackName: string, public readonly status: string, public readonly reasons: string[], public readonly steps: Step[]) {
    super([`${stackName} is ${status}`, ...reasons].join('\n'));
  }
}

/** Deploys cloud assemblies onto the models. Each method returns the steps that it took, or throws a `DeploymentError`. */
export class CloudFormation {
  /** Every event that a custom resource has been sent, oldest first. */
  public readonly events: ResourceEvent[] = [];

  public constructor(private readonly cloud: Cloud) {}

  /** The stacks of the default environment. */
  public get stacks(): Map<string, Stack> {
    return this.cloud.in(HOME).stacks;
  }

  /** The first stack of that name, in any environment. */
  public stack(name: string): Stack {
    const all = [...this.cloud.environments.values()].flatMap(({ stacks }) => [...stacks.values()]);
    const stack = all.find((each) => each.name === name || each.id === name);
    if (!stack) {
      throw new Error(`There is no stack ${name}. There are: ${all.map((each) => each.name).join(', ')}.`);
    }
    return stack;
  }

  /** Delivers an event again, as Lambda may for six hours. CloudFormation ignores the answer. */
  public async redeliver(event: ResourceEvent): Promise<void> {
    const [region, account] = event.ServiceToken.split(':').slice(3);
    await failureOf(() => this.cloud.in({ account, region }).lambda.invoke(event.ServiceToken, event));
    this.cloud.endpoint.throwFaults();
  }

  /** As `cdk import`. `imports` has the physical id of each resource, by its logical id. */
  public async import(directory: string, stackName: string, imports: Record<string, string>, options: DeployOptions = {}): Promise<Step[]> {
    const run = this.start(options);
    const artifact = publishAssembly(directory, this.cloud.s3).find(({ name }) => name === stackName)!;
    await this.deployStack({ ...artifact, template: readTemplate(artifact.templateFile), imports }, options, run);
    return run.steps;
  }

  /** As `cdk deploy --all --app DIRECTORY`. It also throws when a clean-up leaves a resource behind, which CloudFormation only logs. */
  public async deploy(directory: string, options: DeployOptions = {}): Promise<Step[]> {
    const run = this.start(options);
    const artifacts = publishAssembly(directory, this.cloud.s3);
    const unknown = options.stacks?.find((name) => !artifacts.some((artifact) => artifact.name === name));
    if (unknown) {
      throw new Error(`${directory} has no stack ${unknown}.`);
    }
    for (const artifact of artifacts.filter(({ name }) => options.stacks?.includes(name) ?? true)) {
      const { stacks } = this.cloud.in(artifact.environment);
      try {
        await this.deployStack({ ...artifact, template: readTemplate(artifact.templateFile) }, options, run);
      } finally {
        // The cdk CLI deletes such a stack before it tries again.
        if (stacks.get(artifact.name)?.status === 'ROLLBACK_COMPLETE') {
          stacks.delete(artifact.name);
        }
      }
    }
    return run.steps;
  }

  public async destroy(name: string, options: RunOptions = {}): Promise<Step[]> {
    const [stack, run] = [this.stack(name), this.start(options)];
    const { status } = stack;
    run.begin('delete');
    stack.enter('DELETE_IN_PROGRESS');
    const failure = await run.failureOf(() => stack.delete(run));
    if (failure) {
      // A refusal to start, as for an export in use, leaves the stack as it was.
      this.finish(stack, run.steps.length > 0 ? 'DELETE_FAILED' : status, [failure.message], run);
    }
    stack.aws.stacks.delete(stack.name);
    this.finish(stack, 'DELETE_COMPLETE', [], run);
    return run.steps;
  }

  /** As `cdk rollback`, with `--orphan` for each of `skip`. */
  public async continueRollback(name: string, skip: string[] = [], options: RunOptions = {}): Promise<Step[]> {
    const [stack, run] = [this.stack(name), this.start(options)];
    this.finish(stack, ...await this.rollBack(stack, stack.status === 'CREATE_FAILED' ? 'CREATE' : 'UPDATE', run, skip), run);
    return run.steps;
  }

  public async deployStack(input: StackInput, options: DeployOptions, run: Run = this.start(options)): Promise<void> {
    const { name, template, executionRoleArn, tags, imports } = input;
    const aws = this.cloud.in(input.environment);
    const existing = aws.stacks.get(name);
    if (imports) {
      checkImportOnly(template, existing?.state.source?.template, imports);
    }
    if (existing && /^(CREATE|UPDATE)_FAILED$/.test(existing.status)) {
      throw new NotModelled(`an update of ${name}, which is ${existing.status}. Roll it back first`);
    }
    if (existing?.status.endsWith('_FAILED')) {
      this.finish(existing, existing.status, ['The stack cannot be updated in this state.'], run);
    }
    const stack = existing ?? new Stack(name, aws);
    aws.stacks.set(name, stack);
    stack.executionRoleArn = options.roleArn ?? executionRoleArn ?? `arn:aws:iam::${aws.account}:role/${stockExecutionRole(aws)}`;
    stack.tags = tags;

    const operation = stack.status === 'REVIEW_IN_PROGRESS' ? 'CREATE' : 'UPDATE';
    run.begin('deploy');
    stack.enter(`${operation}_IN_PROGRESS`, 'User Initiated');
    const failure = await run.failureOf(() => stack.apply(template, options.parameters ?? {}, run, importerOf(input, options)));
    if (!failure) {
      run.begin('clean-up');
      if (operation === 'UPDATE') {
        stack.enter('UPDATE_COMPLETE_CLEANUP_IN_PROGRESS');
      }
      this.finish(stack, `${operation}_COMPLETE`, await stack.cleanUp(run), run);
    } else if (options.rollback === false) {
      this.finish(stack, `${operation}_FAILED`, [failure.message], run);
    } else {
      const [status, errors] = await this.rollBack(stack, operation, run, [], failure.message);
      this.finish(stack, status, [failure.message, ...errors], run);
    }
  }

  private async rollBack(stack: Stack, operation: string, run: Run, skip: string[], reason?: string): Promise<[status: string, errors: string[]]> {
    if (operation === 'CREATE') {
      run.begin('rollback clean-up');
      stack.enter('ROLLBACK_IN_PROGRESS', reason);
      const left = await run.failureOf(() => stack.delete(run));
      return left ? ['ROLLBACK_FAILED', [left.message]] : ['ROLLBACK_COMPLETE', []];
    }
    run.begin('rollback');
    stack.enter('UPDATE_ROLLBACK_IN_PROGRESS', reason);
    const stuck = await run.failureOf(() => stack.rollBack(run, skip));
    if (stuck) {
      return ['UPDATE_ROLLBACK_FAILED', [stuck.message]];
    }
    run.begin('rollback clean-up');
    stack.enter('UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS');
    return ['UPDATE_ROLLBACK_COMPLETE', await stack.cleanUp(run)];
  }

  private start(options: RunOptions): Run {
    return new Run(options, () => this.cloud.endpoint.throwFaults(), this.events);
  }

  private finish(stack: Stack, status: string, errors: string[], run: Run): void {
    stack.enter(status, errors[0]);
    stack.aws.passTime();
    if (errors.length > 0) {
      throw new DeploymentError(stack.name, status, errors, run.steps);
    }
  }
}

function importerOf({ imports }: StackInput, { importExisting }: DeployOptions): Importer {
  return (resource, type, context) => {
    if (imports || !importExisting) {
      return imports?.[resource.logicalId];
    }
    const physicalId = resource.deletionPolicy?.startsWith('Retain') ? type.identifier?.(resource.properties) : undefined;
    return physicalId !== undefined && type.read!({ ...resource, physicalId }, context) ? physicalId : undefined;
  };
}

function checkImportOnly({ Resources: wanted, Outputs }: Template, deployed: Template | undefined, imports: Record<string, string>): void {
  const unprotected = Object.keys(imports).find((id) => wanted[id]?.DeletionPolicy === undefined);
  if (unprotected) {
    throw validationError(`The following resources to import [${unprotected}] must have DeletionPolicy attribute specified in the template.`);
  }
  const changed = Object.keys({ ...wanted, ...deployed?.Resources }).filter((id) => !(id in imports) && !same(wanted[id], deployed?.Resources[id]));
  if (changed.length > 0 || !same(Outputs, deployed?.Outputs)) {
    throw validationError(`Update, create or delete operations cannot be executed during import operations: [${changed.join(', ') || 'Outputs'}]`);
  }
}
