import { randomUUID } from 'node:crypto';
import { AwsError, HttpRequest } from '../../aws/service';
import { Context, Properties, Resource, ResourceType, generatedName } from '../resource';
import { failureOf } from '../run';

const MAX_EVENT_BYTES = 262_144;
const MAX_RESPONSE_BYTES = 4096;

export const customResource: ResourceType = {
  async create(resource, context) {
    // A Create that gives no answer still gets a Delete, under an id that CloudFormation invents.
    const invented = generatedName(resource, context);
    resource.physicalId = invented;
    let answer: Properties = {};
    try {
      await context.step('create', async () => {
        answer = await send('Create', resource, context);
        requireSuccess(answer);
      });
    } catch (error) {
      resource.physicalId = answer.Status === 'FAILED' ? answer.PhysicalResourceId : invented;
      throw error;
    }
    accept(resource, answer);
  },

  async update(resource, old, context) {
    let answer: Properties = {};
    await context.step('update', async () => {
      if (old.ServiceToken !== resource.properties.ServiceToken) {
        throw failed('Modifying service token is not allowed.');
      }
      answer = requireSuccess(await send('Update', resource, context, old));
    });
    accept(resource, answer);
  },

  delete: (resource, context) => context.step('delete', async () => {
    const { PhysicalResourceId } = requireSuccess(await send('Delete', resource, context));
    if (PhysicalResourceId !== resource.physicalId) {
      throw failed(`DELETE: cannot change the physical resource ID from "${resource.physicalId}" to "${PhysicalResourceId}" during deletion`);
    }
  }),
};

async function send(type: string, resource: Resource, { aws, stack, run }: Context, old?: Properties): Promise<Properties> {
  const path = `/responses/${randomUUID()}`;
  const signedAt = run.signingTime().toISOString().replace(/[-:]|\.\d+/g, '');
  const query = `?X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Date=${signedAt}&X-Amz-SignedHeaders=host&X-Amz-Expires=7200&X-Amz-Signature=a%2Bb`;
  const identifiers = { StackId: stack.id, RequestId: randomUUID(), LogicalResourceId: resource.logicalId };
  const event = {
    ...identifiers,
    RequestType: type,
    ResourceType: resource.type,
    ServiceToken: resource.properties.ServiceToken,
    ResponseURL: `${aws.endpoint.url}${path}${query}`,
    PhysicalResourceId: type === 'Create' ? undefined : resource.physicalId,
    ResourceProperties: asStrings(resource.properties),
    OldResourceProperties: old && asStrings(old),
  };
  if (Buffer.byteLength(JSON.stringify(event)) > MAX_EVENT_BYTES) {
    throw failed(`The payload is too large for the Event invocation type (limit ${MAX_EVENT_BYTES} bytes)`);
  }
  let response: HttpRequest | undefined;
  aws.endpoint.unsigned.set(path, (request) => {
    // As S3 treats a presigned URL.
    if (request.method !== 'PUT' || request.url.search !== query || request.headers['content-length'] === undefined) {
      throw new AwsError('SignatureDoesNotMatch', 'The response must be a PUT, with a length, to the URL as it was given.', 403);
    }
    response ??= request;
    return { body: '' };
  });
  run.events.push(event);
  const delivery = run.options.deliver?.(event);
  const invoke = (): Promise<AwsError | undefined> => failureOf(() => aws.lambda.invoke(event.ServiceToken, event));
  const crash = delivery === 'late' ? undefined : await invoke();
  if (delivery === 'twice') {
    await invoke();
  }
  if (!response) {
    throw failed(`CloudFormation did not receive a response from your Custom Resource. ${crash?.message ?? ''}`);
  }
  if (response.body.length > MAX_RESPONSE_BYTES) {
    throw failed('Response object is too long.');
  }
  const answer = JSON.parse(response.body.toString());
  if (Object.entries(identifiers).some(([key, value]) => answer[key] !== value) || !/^.{1,1024}$/s.test(answer.PhysicalResourceId ?? '')) {
    throw failed(`Invalid response: ${response.body}`);
  }
  return answer;
}

function requireSuccess(answer: Properties): Properties {
  if (answer.Status !== 'SUCCESS') {
    throw failed(`Received response status [${answer.Status}] from custom resource. Message returned: ${answer.Reason}`);
  }
  return answer;
}

function accept(resource: Resource, answer: Properties): void {
  Object.assign(resource, { physicalId: answer.PhysicalResourceId, attributes: answer.Data ?? {} });
}

function asStrings(properties: Properties): Properties {
  return JSON.parse(JSON.stringify(properties), (_, value) => typeof value === 'object' ? value : String(value));
}

function failed(message: string): AwsError {
  return new AwsError('CustomResourceFailed', message);
}
