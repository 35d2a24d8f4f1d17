import { DescribeStacksCommand, Stack } from '@aws-sdk/client-cloudformation';
import { Context, ResourceRequest, Superseded } from './resource';

/** What the stack is doing. A request does not say whether it is part of a rollback. */
export type StackOperation = 'forward' | 'rollback';

/** Asks CloudFormation about a request's stack, and throws `Superseded` if the request is no part of what that is doing now. */
export async function stackOperation(request: ResourceRequest<unknown>, { aws }: Context, abortSignal: AbortSignal): Promise<StackOperation> {
  const describe = async (StackName: string): Promise<Stack> =>
    (await aws.cloudFormation.send(new DescribeStacksCommand({ StackName }), { abortSignal })).Stacks![0];
  const own = await describe(request.stackId);
  // To a new nested stack, its parent's rollback is a plain deletion.
  const { StackStatus: status = '', DeletionTime, LastUpdatedTime, CreationTime } = own.RootId ? await describe(own.RootId) : own;
  const isRollback = status.includes('ROLLBACK');

  // A stack whose creation is rolled back has a time of deletion too.
  const began = (status === 'DELETE_IN_PROGRESS' ? DeletionTime : undefined) ?? LastUpdatedTime ?? CreationTime!;
  const isEarlier = (request.signedAt ?? Infinity) < Math.floor(began.getTime() / 1000);
  const onlyDeletes = /CLEANUP|^DELETE|^ROLLBACK/.test(status);
  if (!status.endsWith('_IN_PROGRESS') || isEarlier || (onlyDeletes && request.type !== 'Delete')) {
    throw new Superseded();
  }
  return isRollback ? 'rollback' : 'forward';
}
