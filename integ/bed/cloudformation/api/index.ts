import type { CloudFormation } from '..';
import { ChangeSets } from './change-sets';
import { Operations } from './operations';
import { stackReads } from './reads';
import { Action, Request, unflatten } from './request';
import { StackIndex } from './stack-index';
import type { Aws } from '../../aws';
import { Session } from '../../aws/iam';
import { HttpRequest, NotModelled, Operation, arnIn, onlyKnown, queryParameters, queryResult } from '../../aws/service';

/** CloudFormation's API in one environment: what the `cdk` CLI, `eks-access` and the handler call. */
export class CloudFormationApi {
  private readonly stacks: StackIndex;
  private readonly actions: Record<string, Action>;

  public constructor(private readonly aws: Aws, deployer: CloudFormation) {
    this.stacks = new StackIndex(aws);
    const operations = new Operations(aws, this.stacks, deployer);
    this.actions = { ...stackReads(aws, this.stacks), ...operations.actions, ...new ChangeSets(this.stacks, operations).actions };
  }

  public route(http: HttpRequest, caller: Session): Operation {
    const { action, input: flat } = queryParameters(http);
    if (!this.actions[action]) {
      throw new NotModelled(`cloudformation:${action}`);
    }
    const { fields, run } = this.actions[action];
    const request: Request = { caller, input: unflatten(flat) };
    onlyKnown(action, request.input, ['StackName', 'NextToken', 'ClientRequestToken', ...fields]);
    const name = flat.StackName;
    const unborn = name === undefined ? '*' : arnIn(this.aws, 'cloudformation', `stack/${name}/none`);
    return {
      action: `cloudformation:${action}`,
      resource: this.stacks.find(name)?.id ?? unborn,
      run: () => queryResult(action, run(request) ?? {}),
    };
  }
}
