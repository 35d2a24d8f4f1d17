import { Invocation, isAccessDenied } from './invocation';
import { ClusterGone, Environment, ResourceContext, ResourceHandler, ResourceRequest, ResourceResult } from './resource';
import { CommonProperties, RESOURCE_FORMAT_VERSION } from '../../contract/resources';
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
    const request: ResourceRequest<CommonProperties> = {
      type,
      stackId: event.StackId,
      logicalId: event.LogicalResourceId,
      physicalId: event.PhysicalResourceId,
      properties,
      oldProperties: event.OldResourceProperties,
    };
    const result: ResourceResult = await invocation.run(() => resource(request, context));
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
    return { Status: 'FAILED', PhysicalResourceId: physicalId, Reason: (error as Error)?.message || String(error) };
  }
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

function responseBody({ StackId, RequestId, LogicalResourceId }: CustomResourceEvent, fields: ResponseFields, logGroup: string | undefined): string {
  const pointer = fields.Status === 'FAILED' && logGroup ? ` (log group ${logGroup})` : '';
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
      // Bytes, because text would add a content type that the URL was not signed for.
      const response = await fetch(url, { method: 'PUT', body: Buffer.from(body), signal: AbortSignal.timeout(5000) });
      await response.arrayBuffer();
      if (response.ok) {
        return;
      }
      problem = `status ${response.status}`;
    } catch (error) {
      problem = ((error as Error).cause as NodeJS.ErrnoException | undefined)?.code ?? (error as Error).name;
    }
  }
  throw new Error(`The answer did not reach CloudFormation (${problem}). If the handler is in a VPC, give its subnets a route to S3`);
}
