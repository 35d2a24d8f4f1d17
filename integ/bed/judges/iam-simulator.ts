import * as path from 'node:path';
import { LineProgram } from './line-program';
import { Session, callerKeys } from '../aws/iam';
import { ConditionKeys } from '../aws/policies';
import { iamTools } from '../tools/installers/iam';

interface Result {
  readonly overallResult?: string;
  readonly errors?: object;
}

/** iam-simulate, which knows each action's resource types and condition keys from AWS's own reference. */
export class IamSimulator {
  private readonly program = new LineProgram(() => [process.execPath, path.join(__dirname, 'simulate.cjs'), iamTools()]);
  private readonly results = new Map<string, Promise<Result>>();

  /** Throws if a policy is malformed, or if the action cannot be taken on such a resource. */
  public async allows(session: Session, action: string, resource: string, keys: ConditionKeys = {}): Promise<boolean> {
    const { arn, account, policies } = session.principal;
    const simulation = {
      request: {
        principal: arn,
        action,
        resource: { resource, accountId: resource.split(':')[4] || account },
        contextVariables: { ...callerKeys(session), ...keys },
      },
      identityPolicies: [...policies].filter(([, statements]) => statements.length > 0)
        .map(([name, Statement]) => ({ name, policy: { Version: '2012-10-17', Statement } })),
      serviceControlPolicies: [],
      resourceControlPolicies: [],
    };
    const key = JSON.stringify(simulation);
    if (!this.results.has(key)) {
      this.results.set(key, this.program.ask(simulation));
    }
    const { overallResult, errors } = await this.results.get(key)!;
    if (errors) {
      throw new Error(`The IAM simulator refuses ${action} on ${resource} by ${arn}: ${JSON.stringify(errors)}`);
    }
    return overallResult === 'Allowed';
  }

  public stop(): void {
    this.program.stop();
  }
}
