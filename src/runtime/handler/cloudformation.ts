import { Invocation, isAccessDenied } from './invocation';
import { ClusterGone, Environment, ResourceContext, ResourceHandler, ResourceRequest, ResourceResult } from './resource';
import { CommonProperties, RESOURCE_FORMAT_VERSION } from '../../contract/resources';
import { send } from '../http';
import { backoffDelay, sleep } from '../kube';

export interface CustomResourceEvent {
  readonly RequestType: 'Create' | 'Update' | 'Delete';
  /** Presigned, and so never logged. */
  readonly ResponseURL: string;
  readonly StackId: string;
  readonly RequestId: string;
  readonly ResourceType: string;
  readonly LogicalResourceId: string;
  readonly PhysicalResourceId?: string;
  readonly ResourceProperties: CommonProperties;
  readonly OldResourceProperties?: CommonProperties;
}

export interface LambdaContext {
  readonly logGroupName?: string;
  getRemainingTimeInMillis(): number;
}

/** By resource type. */
export type ResourceHandlers = Readonly<Record<string, ResourceHandler<any>>>;

interface ResponseFields {
  readonly Status: 'SUCCESS' | 'FAILED';
  readonly PhysicalResourceId: string;
  readonly Reason?: string;
  readonly Data?: Record<string, string>;
}

/** The id of a Create that failed before it wrote. Its Delete must succeed even though whatever stopped the Create is still there. */
const NOT_CREATED = 'not-created';
const ABANDON_MS = 10_000;
const MAX_RESPONSE_BYTES = 4096;
const MAX_ANSWER_ATTEMPTS = 6;

/** Does the work and answers CloudFormation. It throws only if the answer cannot be delivered, so that Lambda tries again. */
export async function handleCustomResource(
  event: CustomResourceEvent, lambda: LambdaContext, environment: Environment, resources: ResourceHandlers,
): Promise<void> {
  const { RequestType, ResourceType, StackId, LogicalResourceId, PhysicalResourceId } = event;
  environment.log('Request', { RequestType, ResourceType, StackId, LogicalResourceId, PhysicalResourceId });
  const fields = await work(event, lambda, environment, resources);
  environment.log('Response', { Status: fields.Status, PhysicalResourceId: fields.PhysicalResourceId, Reason: fields.Reason });
  await deliver(event.ResponseURL, responseBody(event, fields, lambda.logGroupName), lambda);
}

async function work(
  event: CustomResourceEvent, lambda: LambdaContext, environment: Environment, resources: ResourceHandlers,
): Promise<ResponseFields> {
  const { RequestType: type, ResourceProperties: properties } = event;
  let physicalId = event.PhysicalResourceId ?? NOT_CREATED;
  if (type === 'Delete' && physicalId === NOT_CREATED) {
    await abandon(event, environment, resources);
    return { Status: 'SUCCESS', PhysicalResourceId: physicalId };
  }
  try {
    const resource = resourceFor(event, resources);
    const budgetMs = Math.min(lambda.getRemainingTimeInMillis(), Number(properties.ServiceTimeout) * 1000 || Infinity);
    const invocation = new Invocation(environment, properties.ClusterName, budgetMs);
    const context: ResourceContext = Object.assign(invocation, {
      willWrite(id: string): void {
        physicalId = event.PhysicalResourceId ?? id;
      },
    });
    const result: ResourceResult = await invocation.run(() => resource(requestOf(event), context));
    return { Status: 'SUCCESS', PhysicalResourceId: type === 'Delete' ? physicalId : result.physicalId, Reason: result.note, Data: result.data };
  } catch (error) {
    if (type === 'Delete' && error instanceof ClusterGone) {
      return { Status: 'SUCCESS', PhysicalResourceId: physicalId, Reason: `The cluster '${properties.ClusterName}' has gone` };
    }
    // Once the stack's cluster is replaced, the handler's permissions are for the new one, and no retry could ever succeed.
    if (type === 'Delete' && isAccessDenied(error) && properties.ClusterName !== environment.clusterName) {
      const Reason = `The handler no longer serves the cluster '${properties.ClusterName}'. If it still exists, remove this access there by hand`;
      return { Status: 'SUCCESS', PhysicalResourceId: physicalId, Reason };
    }
    environment.log('Failure', { stack: (error as Error)?.stack });
    return { Status: 'FAILED', PhysicalResourceId: physicalId, Reason: reasonOf(error) };
  }
}

async function abandon(event: CustomResourceEvent, environment: Environment, resources: ResourceHandlers): Promise<void> {
  try {
    const resource = resourceFor(event, resources);
    const invocation = new Invocation(environment, event.ResourceProperties.ClusterName, ABANDON_MS);
    await invocation.run(async () => resource.abandon?.(requestOf(event), invocation));
  } catch (error) {
    environment.log('The Delete was not recorded', { error: (error as Error).message });
  }
}

function requestOf(event: CustomResourceEvent): ResourceRequest<CommonProperties> {
  const date = new URL(event.ResponseURL).searchParams.get('X-Amz-Date') ?? '';
  const signedAt = Date.parse(date.replace(/^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)/, '$1-$2-$3T$4:$5:')) / 1000;
  return {
    type: event.RequestType,
    stackId: event.StackId,
    logicalId: event.LogicalResourceId,
    requestId: event.RequestId,
    signedAt: Number.isNaN(signedAt) ? undefined : signedAt,
    physicalId: event.PhysicalResourceId,
    properties: event.ResourceProperties,
    oldProperties: event.OldResourceProperties,
  };
}

/** A rollback may delete the log, so an error that is not one of ours brings its name and its place along. */
function reasonOf(error: unknown): string {
  const { name, message, stack = '' } = error instanceof Object ? error as Error : new Error(String(error));
  if (name === 'TypeError' || name === 'RangeError') {
    return stack.split('\n').slice(0, 4).join(' ');
  }
  return error instanceof Object && '$metadata' in error ? `${name}: ${message}` : message || name;
}

function resourceFor({ ResourceType, ResourceProperties }: CustomResourceEvent, resources: ResourceHandlers): ResourceHandler<CommonProperties> {
  if (!Object.hasOwn(resources, ResourceType)) {
    throw new Error(`The handler does not know the resource type ${ResourceType}. Deploy it with the release of cdk-eks-access that made it`);
  }
  if (ResourceProperties.FormatVersion !== RESOURCE_FORMAT_VERSION) {
    throw new Error(`The properties have the FormatVersion '${ResourceProperties.FormatVersion}', and this handler knows only `
      + `'${RESOURCE_FORMAT_VERSION}'. Deploy them with the release of cdk-eks-access that made them`);
  }
  return resources[ResourceType];
}

function responseBody(event: CustomResourceEvent, fields: ResponseFields, logGroup: string | undefined): string {
  const { StackId, RequestId, LogicalResourceId } = event;
  // The rollback of a Create may take the function and its log group with it.
  const pointer = fields.Status === 'FAILED' && logGroup && event.RequestType !== 'Create' ? ` (log group ${logGroup})` : '';
  const body = (reason: string) => JSON.stringify({ ...fields, StackId, RequestId, LogicalResourceId, Reason: reason + pointer || undefined });
  const fits = (text: string) => Buffer.byteLength(text) <= MAX_RESPONSE_BYTES;
  if (fits(body(fields.Reason ?? ''))) {
    return body(fields.Reason ?? '');
  }
  // The middle goes: a reason begins with the object and ends with the fix.
  const characters = [...fields.Reason ?? ''];
  for (let half = MAX_RESPONSE_BYTES / 2; half >= 1; half = Math.floor(half * 0.9)) {
    const text = body(`${characters.slice(0, half).join('')} ... ${characters.slice(-half).join('')}`);
    if (fits(text)) {
      return text;
    }
  }
  const Reason = `The resource's attributes do not fit in CloudFormation's ${MAX_RESPONSE_BYTES} bytes`;
  return JSON.stringify({ Status: 'FAILED', PhysicalResourceId: fields.PhysicalResourceId, StackId, RequestId, LogicalResourceId, Reason });
}

async function deliver(url: string, body: string, lambda: LambdaContext): Promise<void> {
  let problem = '';
  for (let attempt = 0; attempt < MAX_ANSWER_ATTEMPTS && lambda.getRemainingTimeInMillis() > 0; attempt++) {
    await sleep(attempt === 0 ? 0 : backoffDelay(attempt, 100, 2000));
    try {
      // With no content type, since the URL was not signed for one.
      const { statusCode } = (await send(new URL(url), { method: 'PUT', body: Buffer.from(body), signal: AbortSignal.timeout(5000) })).resume();
      if (statusCode! < 300) {
        return;
      }
      problem = `status ${statusCode}`;
    } catch (error) {
      problem = String((error as NodeJS.ErrnoException).code ?? (error as Error).name);
    }
  }
  throw new Error(`The answer did not reach CloudFormation (${problem}). If the handler is in a VPC, give its subnets a route to S3`);
}
