import { randomUUID } from 'node:crypto';
import { DEPLOYMENT_FIELDS, Deployment, Operations } from './operations';
import { Action, Request } from './request';
import { StackIndex } from './stack-index';
import { AwsError, arnIn } from '../../aws/service';
import { now } from '../run';
import { Stack } from '../stack';
import { validationError } from '../template';

const NO_CHANGES = "The submitted information didn't contain changes. Submit different information to create a change set.";

interface ChangeSet {
  readonly id: string;
  readonly name: string;
  readonly stack: Stack;
  readonly createdAt: Date;
  readonly deployment: Deployment;
}

/** Change sets. One is complete as soon as it is made, and has none for its nested stacks. */
export class ChangeSets {
  public readonly actions: Record<string, Action> = {
    CreateChangeSet: {
      fields: [
        ...DEPLOYMENT_FIELDS, 'ChangeSetName', 'ChangeSetType', 'Description', 'ClientToken', 'ResourcesToImport', 'ImportExistingResources',
        'IncludeNestedStacks',
      ],
      run: (request) => this.create(request),
    },
    DescribeChangeSet: { fields: ['ChangeSetName', 'IncludePropertyValues'], run: (request) => describe(this.get(request)) },
    ExecuteChangeSet: { fields: ['ChangeSetName', 'DisableRollback'], run: (request) => this.execute(request) },
    DeleteChangeSet: {
      fields: ['ChangeSetName'],
      run: (request) => {
        const deleted = this.find(request);
        this.all = this.all.filter((each) => each !== deleted);
      },
    },
  };

  private all: ChangeSet[] = [];

  public constructor(private readonly stacks: StackIndex, private readonly operations: Operations) {}

  private create(request: Request): object {
    const { StackName, ChangeSetName: name, ChangeSetType = 'UPDATE' } = request.input;
    const existing = this.stacks.find(StackName);
    const deployed = existing !== undefined && existing.status !== 'REVIEW_IN_PROGRESS';
    if (ChangeSetType !== 'IMPORT' && deployed !== (ChangeSetType === 'UPDATE')) {
      throw validationError(`Stack [${StackName}] ${deployed ? 'already exists and cannot be created again' : 'does not exist'}`);
    }
    if (this.find(request)) {
      throw new AwsError('AlreadyExistsException', `ChangeSet [${name}] already exists`);
    }
    const deployment = this.operations.prepare(request);
    const stack = existing ?? this.stacks.add(StackName);
    const id = arnIn(stack.aws, 'cloudformation', `changeSet/${name}/${randomUUID()}`);
    this.all.push({ id, name, stack, createdAt: now(), deployment });
    return { Id: id, StackId: stack.id };
  }

  private execute(request: Request): void {
    const { id, stack, deployment } = this.get(request);
    if (deployment.isEmpty) {
      throw new AwsError('InvalidChangeSetStatus', `ChangeSet [${id}] cannot be executed in its current status of [FAILED]`);
    }
    this.operations.start(stack, deployment, request);
    this.all = this.all.filter((each) => each.stack !== stack);
  }

  private find({ input: { StackName, ChangeSetName } }: Request): ChangeSet | undefined {
    const stack = this.stacks.find(StackName);
    return this.all.find((each) => each.id === ChangeSetName || (each.stack === stack && each.name === ChangeSetName));
  }

  private get(request: Request): ChangeSet {
    const found = this.find(request);
    if (!found) {
      throw new AwsError('ChangeSetNotFound', `ChangeSet [${request.input.ChangeSetName}] does not exist`, 404);
    }
    return found;
  }
}

function describe({ id, name, stack, createdAt, deployment: { changes, isEmpty } }: ChangeSet): object {
  return {
    ChangeSetId: id,
    ChangeSetName: name,
    StackId: stack.id,
    StackName: stack.name,
    CreationTime: createdAt,
    Status: isEmpty ? 'FAILED' : 'CREATE_COMPLETE',
    StatusReason: isEmpty ? NO_CHANGES : undefined,
    ExecutionStatus: isEmpty ? 'UNAVAILABLE' : 'AVAILABLE',
    Changes: changes.map((ResourceChange) => ({ Type: 'Resource', ResourceChange })),
  };
}
