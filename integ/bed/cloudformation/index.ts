import { StackArtifact, publishAssembly } from './assembly';
import { Run, RunOptions, Step, failureOf } from './run';
import { Stack } from './stack';
import { readTemplate } from './template';
import { Aws } from '../aws';
import { ACCOUNT, REGION } from '../aws/service';

/** The role that `cdk bootstrap` makes for CloudFormation. It trusts nobody else. */
export const STOCK_EXECUTION_ROLE = `cdk-hnb659fds-cfn-exec-role-${ACCOUNT}-${REGION}`;

export interface DeployOptions extends RunOptions {
  /** @default - every stack of the assembly */
  readonly stacks?: string[];
  /** As `cdk deploy --role-arn`. It is the creator of any new cluster. */
  readonly roleArn?: string;
  readonly parameters?: Record<string, string>;
}

export class DeploymentError extends Error {
  /** `status` is the stack's, such as `UPDATE_ROLLBACK_COMPLETE`. */
  public constructor(stackName: string, public readonly status: string, public readonly reasons: string[], public readonly steps: Step[]) {
    super([`${stackName} is ${status}`, ...reasons].join('\n'));
  }
}

/** Deploys cloud assemblies onto the models. Each method returns the steps that it took, or throws a `DeploymentError`. */
export class CloudFormation {
  public readonly stacks = new Map<string, Stack>();

  public constructor(private readonly aws: Aws) {}

  public stack(name: string): Stack {
    const stack = this.stacks.get(name);
    if (!stack) {
      throw new Error(`There is no stack ${name}. There are: ${[...this.stacks.keys()].join(', ')}.`);
    }
    return stack;
  }

  /** As `cdk deploy --all --app DIRECTORY`. It also throws when a clean-up leaves a resource behind, which CloudFormation only logs. */
  public async deploy(directory: string, options: DeployOptions = {}): Promise<Step[]> {
    const run = this.start(options);
    const artifacts = publishAssembly(directory, this.aws.s3);
    const unknown = options.stacks?.find((name) => !artifacts.some((artifact) => artifact.name === name));
    if (unknown) {
      throw new Error(`${directory} has no stack ${unknown}.`);
    }
    for (const artifact of artifacts.filter(({ name }) => options.stacks?.includes(name) ?? true)) {
      await this.deployStack(artifact, options, run);
    }
    return run.steps;
  }

  public async destroy(name: string, options: RunOptions = {}): Promise<Step[]> {
    const [stack, run] = [this.stack(name), this.start(options)];
    run.phase = 'delete';
    const failure = await failureOf(() => stack.delete(run));
    if (failure) {
      // A refusal to start, as for an export in use, leaves the stack as it was.
      this.finish(stack, run.steps.length > 0 ? 'DELETE_FAILED' : stack.status, [failure.message], run);
    }
    this.stacks.delete(name);
    return run.steps;
  }

  /** As `aws cloudformation continue-update-rollback --resources-to-skip`. */
  public async continueRollback(name: string, skip: string[] = [], options: RunOptions = {}): Promise<Step[]> {
    const [stack, run] = [this.stack(name), this.start(options)];
    this.finish(stack, ...await this.rollBackUpdate(stack, run, skip), run);
    return run.steps;
  }

  private async deployStack({ name, templateFile, executionRoleArn, tags }: StackArtifact, options: DeployOptions, run: Run): Promise<void> {
    const template = readTemplate(templateFile);
    const existing = this.stacks.get(name);
    if (existing?.status.endsWith('_FAILED')) {
      this.finish(existing, existing.status, ['The stack cannot be updated in this state.'], run);
    }
    const stack = existing ?? new Stack(name, this.aws, this.stacks);
    this.stacks.set(name, stack);
    stack.executionRoleArn = options.roleArn ?? executionRoleArn ?? this.aws.iam.named('role', STOCK_EXECUTION_ROLE)!.arn;
    stack.tags = tags;

    run.phase = 'deploy';
    const failure = await failureOf(() => stack.apply(template, options.parameters ?? {}, run));
    if (!failure) {
      run.phase = 'clean-up';
      this.finish(stack, existing ? 'UPDATE_COMPLETE' : 'CREATE_COMPLETE', await stack.cleanUp(run), run);
    } else if (existing) {
      const [status, errors] = await this.rollBackUpdate(stack, run, []);
      this.finish(stack, status, [failure.message, ...errors], run);
    } else {
      run.phase = 'rollback clean-up';
      const stuck = await failureOf(() => stack.delete(run));
      if (!stuck) {
        // The cdk CLI deletes a stack in ROLLBACK_COMPLETE before it tries again.
        this.stacks.delete(name);
      }
      this.finish(stack, stuck ? 'ROLLBACK_FAILED' : 'ROLLBACK_COMPLETE', [failure.message, ...stuck ? [stuck.message] : []], run);
    }
  }

  private async rollBackUpdate(stack: Stack, run: Run, skip: string[]): Promise<[status: string, errors: string[]]> {
    run.phase = 'rollback';
    const stuck = await failureOf(() => stack.rollBack(run, skip));
    if (stuck) {
      return ['UPDATE_ROLLBACK_FAILED', [stuck.message]];
    }
    run.phase = 'rollback clean-up';
    return ['UPDATE_ROLLBACK_COMPLETE', await stack.cleanUp(run)];
  }

  private start(options: RunOptions): Run {
    return new Run(options, () => this.aws.endpoint.throwFaults());
  }

  private finish(stack: Stack, status: string, errors: string[], run: Run): void {
    stack.status = status;
    if (errors.length > 0) {
      throw new DeploymentError(stack.name, status, errors, run.steps);
    }
  }
}
