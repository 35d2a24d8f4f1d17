import type { Aws } from '../../aws';
import { Stack } from '../stack';
import { validationError } from '../template';

/** Finds a stack as the API does: a live one by its name or its id, and a deleted one by its id alone. */
export class StackIndex {
  /** Those that the API was asked to delete. One whose deletion failed is live too. */
  public readonly deleted = new Set<Stack>();

  public constructor(private readonly aws: Aws) {}

  /** Nested stacks too. */
  public live(): Stack[] {
    return [...this.aws.stacks.values()].flatMap((stack) => [stack, ...stack.resources().flatMap(({ nested }) => nested ?? [])]);
  }

  public find(nameOrId: string | undefined): Stack | undefined {
    return this.live().find(({ name, id }) => name === nameOrId || id === nameOrId) ?? [...this.deleted].find(({ id }) => id === nameOrId);
  }

  public get(nameOrId: string): Stack {
    const stack = this.find(nameOrId);
    if (!stack) {
      throw validationError(`Stack with id ${nameOrId} does not exist`);
    }
    return stack;
  }

  /** A stack in `REVIEW_IN_PROGRESS`. */
  public add(name: string): Stack {
    const stack = new Stack(name, this.aws);
    this.aws.stacks.set(name, stack);
    return stack;
  }
}
