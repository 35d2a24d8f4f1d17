import { AwsError, NotModelled } from '../aws/service';

export type Phase = 'deploy' | 'clean-up' | 'rollback' | 'rollback clean-up' | 'delete';

/** One call that CloudFormation makes to a service. */
export interface Step {
  /** Counts from 0 through one `deploy` or `destroy`. */
  readonly index: number;
  readonly stack: string;
  readonly phase: Phase;
  readonly logicalId: string;
  readonly type: string;
  /** `create`, `update`, `delete`, or a part of one, such as `associate AmazonEKSViewPolicy`. */
  readonly action: string;
  error?: string;
}

/** What CloudFormation sends to a custom resource's function. */
export type ResourceEvent = { readonly RequestType: string; readonly ServiceToken: string } & Record<string, any>;

export interface RunOptions {
  /** Lambda delivers an event `twice`, or so `late` that CloudFormation has given up. `redeliver()` then sends a late one. */
  readonly deliver?: (event: ResourceEvent) => 'twice' | 'late' | undefined;
  /** Runs after each step, failed or not. What it throws ends the run. */
  readonly onStep?: (step: Step) => void | Promise<void>;
  /** Fails a step: `before` it has any effect, or `after` it has had all of it, as when an answer is lost. */
  readonly fail?: (step: Step) => 'before' | 'after' | undefined;
  /**
   * The order of resources that do not depend on each other. A number seeds a random one.
   * @default 'forward'
   */
  readonly order?: 'forward' | 'backward' | number;
  /** Told of what the bed does not model, which then fails the stack. Without it, that ends the run. */
  readonly onNotModelled?: (fault: NotModelled) => void;
}

/** When CloudFormation last began a phase. The bed is quicker than AWS, where no two phases begin in one second. */
let phaseStartMs = 0;

/** CloudFormation's clock. It is the real one, unless that would be behind the last phase's. */
export function now(): Date {
  return new Date(Math.max(Date.now(), phaseStartMs));
}

/** The steps of one `deploy` or `destroy`. They run one at a time, so that a test can look between any two. */
export class Run {
  public readonly steps: Step[] = [];
  public phase: Phase = 'deploy';
  private signed = false;
  private random: number;

  /** `check` throws if a model has met something that it does not know. */
  public constructor(public readonly options: RunOptions, private readonly check: () => void, public readonly events: ResourceEvent[]) {
    this.random = Number(options.order) + 1;
  }

  public begin(phase: Phase): void {
    this.phase = phase;
    this.signed = false;
  }

  /** The time in this phase's response URLs. */
  public signingTime(): Date {
    if (!this.signed) {
      phaseStartMs = Math.max(Date.now(), phaseStartMs + 1000);
      this.signed = true;
    }
    return new Date(phaseStartMs);
  }

  public readonly pick = (count: number): number => {
    if (typeof this.options.order !== 'number') {
      return this.options.order === 'backward' ? count - 1 : 0;
    }
    this.random = (this.random * 48_271) % 2_147_483_647;
    return this.random % count;
  };

  /** Why a whole phase failed, if it did. */
  public async failureOf(phase: () => unknown): Promise<Error | undefined> {
    try {
      return await failureOf(phase);
    } catch (error) {
      if (!(error instanceof NotModelled) || !this.options.onNotModelled) {
        throw error;
      }
      this.options.onNotModelled(error);
      return error;
    }
  }

  public async step(about: Omit<Step, 'index' | 'phase'>, work: () => unknown): Promise<void> {
    const step: Step = { index: this.steps.length, phase: this.phase, ...about };
    this.steps.push(step);
    const injected = this.options.fail?.(step);
    const failure = await failureOf(async () => {
      if (injected !== 'before') {
        await work();
      }
      if (injected) {
        throw new AwsError('InjectedFailure', 'The test failed this step.');
      }
    });
    step.error = failure?.message;
    this.check();
    await this.options.onStep?.(step);
    if (failure) {
      throw new AwsError(failure.code, `${step.logicalId} (${step.action}): ${failure.message}`);
    }
  }
}

/** The `AwsError` that `work` throws, if any. Any other error is a fault of the bed or the test, and passes through. */
export async function failureOf(work: () => unknown): Promise<AwsError | undefined> {
  try {
    await work();
    return undefined;
  } catch (error) {
    if (error instanceof AwsError) {
      return error;
    }
    throw error;
  }
}
