import { Annotations } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';

/** A mistake in a user's app, as opposed to a fault in this library. */
export class ConstructError extends Error {
  public readonly constructPath: string;
  /** The message without the construct's path. */
  public readonly problem: string;

  constructor(scope: IConstruct, problem: string) {
    super(`${scope.node.path}: ${problem}`);
    this.name = 'ConstructError';
    this.constructPath = scope.node.path;
    this.problem = problem;
  }
}

/** Refuses a construct's input. The message gives the value and the fix. */
export function fail(scope: IConstruct, message: string): never {
  throw new ConstructError(scope, message);
}

/** Refuses a construct's input if there is any problem, and lists them all. */
export function failOn(scope: IConstruct, problems: string[]): void {
  if (problems.length > 0) {
    fail(scope, `${problems.join('. Also, ')}.`);
  }
}

/** Adds a warning that users acknowledge as `cdk-eks-access:<id>`. */
export function warn(scope: IConstruct, id: string, message: string): void {
  Annotations.of(scope).addWarningV2(`cdk-eks-access:${id}`, message);
}
