import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import type { Aws } from '.';
import { AwsError, NotModelled, arnIn } from './service';
import { BedProcess } from '../processes';
import { REPOSITORY, tool } from '../tools/installer';

const MAX_ENVIRONMENT_BYTES = 4096;
const NETWORK_ACTIONS = ['CreateNetworkInterface', 'DescribeNetworkInterfaces', 'DescribeSubnets', 'DeleteNetworkInterface'];

/** A statement of a function's resource policy. */
export interface Permission {
  readonly functionArn: string;
  readonly principal: string;
  readonly sourceArn?: string;
}

export interface FunctionOptions {
  readonly name: string;
  /** The folder that holds the code. A function without one can be deployed, and not invoked. */
  readonly code?: string;
  readonly handler: string;
  readonly roleArn: string;
  readonly timeoutSeconds: number;
  readonly environment?: Record<string, string>;
  /** @default 128 */
  readonly memoryMebibytes?: number;
  /** @default - /aws/lambda/NAME */
  readonly logGroup?: string;
  readonly network?: { readonly subnetIds: string[]; readonly securityGroupIds: string[] };
}

/** Runs each function's real code on Node.js 24, with its role's credentials. A process stays warm until its function changes. */
export class Lambda {
  /** By ARN. */
  public readonly functions = new Map<string, FunctionOptions>();
  public readonly permissions = new Map<string, Permission>();
  /** Cuts every function's timeout short, so that a test need not wait a quarter of an hour. */
  public maxSeconds = 150;
  private readonly instances = new Map<BedProcess, { of: FunctionOptions; busy: boolean }>();

  public constructor(private readonly aws: Aws) {}

  public arn(name: string): string {
    return name.startsWith('arn:') ? name : arnIn(this.aws, 'lambda', `function:${name}`);
  }

  /** Creates or updates a function, and returns its ARN. */
  public async put(options: FunctionOptions): Promise<string> {
    const { iam, ec2 } = this.aws;
    const trust = iam.find(options.roleArn)?.trust ?? [];
    if (!trust.some(({ Principal }) => typeof Principal === 'object' && Principal.Service?.includes('lambda.amazonaws.com'))) {
      throw invalid('The role defined for the function cannot be assumed by Lambda.');
    }
    if (Buffer.byteLength(JSON.stringify(options.environment ?? {})) > MAX_ENVIRONMENT_BYTES) {
      throw invalid('Lambda was unable to configure your environment variables because they exceeded the 4KB limit.');
    }
    const denied = options.network && NETWORK_ACTIONS.find((action) => !iam.permits(iam.signIn(options.roleArn), `ec2:${action}`, '*'));
    if (denied) {
      throw invalid(`The provided execution role does not have permissions to call ${denied} on EC2`);
    }
    const arn = this.arn(options.name);
    await this.remove(arn);
    this.functions.set(arn, options);
    if (options.network) {
      ec2.interfaces.push({ functionName: options.name, roleArn: options.roleArn, ...options.network, state: 'in use' });
    }
    return arn;
  }

  public async remove(arn: string): Promise<void> {
    const removed = this.functions.get(arn);
    this.functions.delete(arn);
    for (const each of this.aws.ec2.interfaces.filter(({ functionName, state }) => functionName === removed?.name && state === 'in use')) {
      each.state = 'unused';
    }
    await Promise.all([...this.instances].filter(([, { of }]) => of === removed).map(([instance]) => instance.stop()));
  }

  /** Whether a service may invoke the function on behalf of `sourceArn`. */
  public permits(functionArn: string, principal: string, sourceArn: string): boolean {
    return [...this.permissions.values()]
      .some((each) => each.functionArn === functionArn && each.principal === principal && (each.sourceArn ?? sourceArn) === sourceArn);
  }

  /** Resolves with the handler's result. Throws an `AwsError` if it throws, crashes or times out. */
  public async invoke(arn: string, event: unknown): Promise<unknown> {
    const afterInvocation = await this.aws.cloud.beforeInvocation();
    const target = this.functions.get(arn);
    if (!target) {
      throw new AwsError('ResourceNotFoundException', `Function not found: ${arn}`, 404);
    }
    if (target.code === undefined) {
      throw new NotModelled(`the function ${target.name}: it runs only Node.js functions from an asset, without layers`);
    }
    const instance = [...this.instances].find(([, { of, busy }]) => of === target && !busy)?.[0] ?? this.coldStart(target);
    const state = this.instances.get(instance)!;
    state.busy = true;
    const limitMs = Math.min(target.timeoutSeconds, this.maxSeconds) * 1000;
    const timer = setTimeout(() => void instance.stop(), limitMs);
    const context = { functionName: target.name, invokedFunctionArn: arn, awsRequestId: randomUUID(), logGroupName: logGroupOf(target) };
    const logged = fs.statSync(this.logFile).size;
    instance.child.send({ event, context, deadline: Date.now() + limitMs });
    const { result, error } = await Promise.race([
      new Promise<any>((resolve) => instance.child.once('message', resolve)),
      instance.exited.then(() => ({ error: `The function timed out or crashed: ${instance.signal.reason.message}` })),
    ]);
    clearTimeout(timer);
    state.busy = false;
    this.keepLog(target, fs.readFileSync(this.logFile).subarray(logged).toString());
    await afterInvocation();
    if (error !== undefined) {
      throw new AwsError('Unhandled', error);
    }
    return result;
  }

  /** Where every function's output goes. */
  public get logFile(): string {
    return path.join(this.aws.cloud.folder, 'lambda.log');
  }

  public async reset(): Promise<void> {
    await Promise.all([...this.functions.keys()].map((arn) => this.remove(arn)));
    this.permissions.clear();
  }

  /** Lambda writes with the function's role, and drops what that may not write. */
  private keepLog(target: FunctionOptions, text: string): void {
    const { iam, logs } = this.aws;
    const name = logGroupOf(target);
    const may = (action: string): boolean =>
      iam.find(target.roleArn) !== undefined && iam.permits(iam.signIn(target.roleArn), `logs:${action}`, logs.arn(name));
    if (may('PutLogEvents') && (logs.groups.has(name) || may('CreateLogGroup'))) {
      logs.ensure(name).text += text;
    }
  }

  private coldStart(target: FunctionOptions): BedProcess {
    const session = this.aws.iam.signIn(target.roleArn, target.name);
    session.functionArn = this.arn(target.name);
    const env = {
      ...target.environment,
      ...this.aws.endpoint.environment(session, this.aws.region),
      // The runtime comes with the AWS SDK.
      NODE_PATH: path.join(REPOSITORY, 'node_modules'),
      AWS_LAMBDA_FUNCTION_NAME: target.name,
      _HANDLER: target.handler,
    };
    const runtime = path.join(__dirname, 'lambda-runtime.cjs');
    const heap = `--max-old-space-size=${target.memoryMebibytes ?? 128}`;
    const instance = new BedProcess(tool('node24'), [heap, runtime], { logFile: this.logFile, cwd: target.code, env, ipc: true });
    this.instances.set(instance, { of: target, busy: false });
    void instance.exited.then(() => this.instances.delete(instance));
    return instance;
  }
}

function logGroupOf({ logGroup, name }: FunctionOptions): string {
  return logGroup ?? `/aws/lambda/${name}`;
}

function invalid(message: string): AwsError {
  return new AwsError('InvalidParameterValueException', message);
}
