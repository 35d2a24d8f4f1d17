import { CloudFormation, DeployOptions, DeploymentError, StackInput } from '..';
import { Action, Request, mapOf, templateIn } from './request';
import { StackIndex } from './stack-index';
import type { Aws } from '../../aws';
import { AwsError, NotModelled } from '../../aws/service';
import { ResourceChange, changesTo } from '../changes';
import { same } from '../resource';
import { Stack } from '../stack';
import { validationError } from '../template';
import { checkModelled, resourceType } from '../types';

/** What CreateStack, UpdateStack and CreateChangeSet share. */
export const DEPLOYMENT_FIELDS = [
  'TemplateBody', 'TemplateURL', 'Parameters', 'RoleARN', 'Tags', 'Capabilities', 'NotificationARNs', 'DeploymentConfig',
];

const STOPPED = /^(CREATE|UPDATE)_FAILED$/;
const NOT_UPDATABLE = /_IN_PROGRESS$|_FAILED$|^ROLLBACK_COMPLETE$/;

/** A deployment that has been checked, and can be started. */
export interface Deployment {
  readonly input: StackInput;
  readonly options: DeployOptions;
  readonly changes: ResourceChange[];
  readonly isEmpty: boolean;
}

/** The actions that create, update, roll back and delete a stack. Each answers at once, and goes on in the background. */
export class Operations {
  public readonly actions: Record<string, Action> = {
    CreateStack: {
      fields: [...DEPLOYMENT_FIELDS, 'DisableRollback', 'EnableTerminationProtection'],
      run: (request) => {
        const { StackName, EnableTerminationProtection } = request.input;
        if (this.stacks.find(StackName)) {
          throw new AwsError('AlreadyExistsException', `Stack [${StackName}] already exists`);
        }
        const deployment = this.prepare(request);
        const stack = Object.assign(this.stacks.add(StackName), { terminationProtection: EnableTerminationProtection === 'true' });
        return this.start(stack, deployment, request);
      },
    },
    UpdateStack: {
      fields: [...DEPLOYMENT_FIELDS, 'DisableRollback'],
      run: (request) => {
        const deployment = this.prepare(request);
        if (deployment.isEmpty) {
          throw validationError('No updates are to be performed.');
        }
        return this.start(this.stacks.get(request.input.StackName), deployment, request);
      },
    },
    DeleteStack: { fields: ['RoleARN', 'DeploymentConfig'], run: ({ input }) => this.delete(this.stacks.find(input.StackName)) },
    RollbackStack: {
      fields: ['RoleARN', 'RetainExceptOnCreate'],
      run: ({ input }) => this.rollBack(this.stacks.get(input.StackName), STOPPED, []),
    },
    ContinueUpdateRollback: {
      fields: ['RoleARN', 'ResourcesToSkip'],
      run: ({ input }) => this.rollBack(this.stacks.get(input.StackName), /^UPDATE_ROLLBACK_FAILED$/, input.ResourcesToSkip || []),
    },
    UpdateTerminationProtection: {
      fields: ['EnableTerminationProtection'],
      run: ({ input }) => {
        this.stacks.get(input.StackName).terminationProtection = input.EnableTerminationProtection === 'true';
      },
    },
  };

  /** A caller of the API has no test to fail, so what is not modelled fails its stack, with the reason in the events. */
  private readonly reporting = { onNotModelled: (fault: Error): void => this.aws.endpoint.addFault(fault) };

  public constructor(private readonly aws: Aws, private readonly stacks: StackIndex, private readonly deployer: CloudFormation) {}

  public prepare(request: Request): Deployment {
    const { input, caller } = request;
    const stack = this.stacks.find(input.StackName) ?? new Stack(input.StackName, this.aws);
    checkUpdatable(stack);
    if (input.DeploymentConfig?.Mode === 'EXPRESS' || input.NotificationARNs) {
      throw new NotModelled('express deployments and notifications');
    }
    if (input.RoleARN) {
      this.aws.iam.authorize(caller, 'iam:PassRole', input.RoleARN);
    }
    const template = templateIn(request, this.aws);
    checkModelled(template);
    const parameters = Object.fromEntries((input.Parameters || []).map(({ ParameterKey, ParameterValue, UsePreviousValue }: any) =>
      [ParameterKey, UsePreviousValue === 'true' ? stack.parameterValues[ParameterKey]?.given : ParameterValue]));
    const tags = input.Tags === undefined ? stack.tags : mapOf(input.Tags, 'Key', 'Value');
    const imports = input.ResourcesToImport && Object.fromEntries(input.ResourcesToImport.map(importedId));
    const changes = changesTo(stack, template, parameters, imports);
    return {
      input: { name: stack.name, environment: this.aws, template, tags, imports },
      options: {
        parameters,
        roleArn: input.RoleARN ?? (stack.executionRoleArn || caller.principal.arn),
        importExisting: input.ImportExistingResources === 'true',
      },
      changes,
      isEmpty: changes.length === 0 && same(template, stack.state.source?.template) && same(tags, stack.tags),
    };
  }

  public start(stack: Stack, { input, options }: Deployment, request: Request): object {
    checkUpdatable(stack);
    const rollback = request.input.DisableRollback !== 'true';
    this.inBackground(this.deployer.deployStack(input, { ...options, ...this.reporting, rollback }));
    return { StackId: stack.id };
  }

  private delete(stack: Stack | undefined): void {
    if (!stack || stack.status.startsWith('DELETE_') && stack.status !== 'DELETE_FAILED') {
      return;
    }
    if (stack.terminationProtection) {
      throw validationError(`Stack [${stack.name}] cannot be deleted while TerminationProtection is enabled`);
    }
    if (stack.status.endsWith('_IN_PROGRESS') && stack.status !== 'REVIEW_IN_PROGRESS') {
      throw validationError(`Stack [${stack.name}] cannot be deleted while in status ${stack.status}`);
    }
    this.stacks.deleted.add(stack);
    this.inBackground(this.deployer.destroy(stack.id, this.reporting));
  }

  private rollBack(stack: Stack, from: RegExp, skip: string[]): object {
    if (!from.test(stack.status)) {
      throw validationError(`Stack [${stack.name}] is in ${stack.status} state and cannot be rolled back in this way.`);
    }
    this.inBackground(this.deployer.continueRollback(stack.id, skip, this.reporting));
    return { StackId: stack.id };
  }

  private inBackground(operation: Promise<unknown>): void {
    operation.catch((error) => error instanceof DeploymentError || this.aws.endpoint.addFault(error));
  }
}

function checkUpdatable({ id, status }: Stack): void {
  // The CLI makes a change set before it offers to roll such a stack back.
  if (NOT_UPDATABLE.test(status) && status !== 'REVIEW_IN_PROGRESS' && !STOPPED.test(status)) {
    throw validationError(`Stack:${id} is in ${status} state and can not be updated.`);
  }
}

function importedId({ LogicalResourceId, ResourceType, ResourceIdentifier }: Record<string, any>): [string, string] {
  const physicalId = resourceType(ResourceType).identifier?.(mapOf(ResourceIdentifier, 'key', 'value'));
  if (physicalId === undefined) {
    throw new NotModelled(`the import of ${ResourceType}`);
  }
  return [LogicalResourceId, physicalId];
}
