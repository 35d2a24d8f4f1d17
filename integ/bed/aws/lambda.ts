import { randomUUID } from 'node:crypto';
import * as path from 'node:path';
import { Endpoint } from './endpoint';
import { Iam } from './iam';
import { ACCOUNT, AwsError, REGION } from './service';
import { BedProcess } from '../processes';

export interface FunctionOptions {
  readonly name: string;
  /** The folder that holds the code. */
  readonly code: string;
  readonly handler: string;
  readonly roleArn: string;
  readonly timeoutSeconds: number;
  readonly environment?: Record<string, string>;
}

/** Runs each function's real code as a process, with its role's credentials. A process stays warm until its function changes. */
export class Lambda {
  /** By ARN. */
  public readonly functions = new Map<string, FunctionOptions>();
  /** Cuts every function's timeout short, so that a test need not wait a quarter of an hour. */
  public maxSeconds = 150;
  private readonly instances = new Map<BedProcess, { of: FunctionOptions; busy: boolean }>();

  public constructor(private readonly iam: Iam, private readonly endpoint: Endpoint, private readonly logFolder: string) {}

  /** Creates or updates a function, and returns its ARN. */
  public async put(options: FunctionOptions): Promise<string> {
    const trust = this.iam.find(options.roleArn)?.trust ?? [];
    if (!trust.some(({ Principal }) => typeof Principal === 'object' && Principal.Service?.includes('lambda.amazonaws.com'))) {
      throw new AwsError('InvalidParameterValueException', 'The role defined for the function cannot be assumed by Lambda.');
    }
    const arn = functionArn(options.name);
    await this.remove(arn);
    this.functions.set(arn, options);
    return arn;
  }

  public async remove(arn: string): Promise<void> {
    const removed = this.functions.get(arn);
    this.functions.delete(arn);
    await Promise.all([...this.instances].filter(([, { of }]) => of === removed).map(([instance]) => instance.stop()));
  }

  /** Resolves with the handler's result. Throws an `AwsError` if it throws, crashes or times out. */
  public async invoke(arn: string, event: unknown): Promise<unknown> {
    const target = this.functions.get(arn);
    if (!target) {
      throw new AwsError('ResourceNotFoundException', `Function not found: ${arn}`, 404);
    }
    const instance = [...this.instances].find(([, { of, busy }]) => of === target && !busy)?.[0] ?? this.coldStart(target);
    const state = this.instances.get(instance)!;
    state.busy = true;
    const limitMs = Math.min(target.timeoutSeconds, this.maxSeconds) * 1000;
    const timer = setTimeout(() => void instance.stop(), limitMs);
    const context = { functionName: target.name, invokedFunctionArn: arn, awsRequestId: randomUUID(), logGroupName: target.name };
    instance.child.send({ event, context, deadline: Date.now() + limitMs });
    const { result, error } = await Promise.race([
      new Promise<any>((resolve) => instance.child.once('message', resolve)),
      instance.exited.then(() => ({ error: `The function timed out or crashed: ${instance.signal.reason.message}` })),
    ]);
    clearTimeout(timer);
    state.busy = false;
    if (error !== undefined) {
      throw new AwsError('Unhandled', error);
    }
    return result;
  }

  /** Where every function's output goes. */
  public get logFile(): string {
    return path.join(this.logFolder, 'lambda.log');
  }

  public async reset(): Promise<void> {
    await Promise.all([...this.functions.keys()].map((arn) => this.remove(arn)));
  }

  private coldStart(target: FunctionOptions): BedProcess {
    const env = {
      ...target.environment,
      ...this.endpoint.environment(this.iam.signIn(target.roleArn, target.name)),
      AWS_LAMBDA_FUNCTION_NAME: target.name,
      _HANDLER: target.handler,
    };
    const runtime = path.join(__dirname, 'lambda-runtime.cjs');
    const instance = new BedProcess(process.execPath, [runtime], { logFile: this.logFile, cwd: target.code, env, ipc: true });
    this.instances.set(instance, { of: target, busy: false });
    void instance.exited.then(() => this.instances.delete(instance));
    return instance;
  }
}

export function functionArn(name: string): string {
  return `arn:aws:lambda:${REGION}:${ACCOUNT}:function:${name}`;
}
