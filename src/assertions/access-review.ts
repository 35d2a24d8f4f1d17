import type { CloudAssembly } from 'aws-cdk-lib/cx-api';
import { AccessAnswer, AccessQuestionOptions, AccessReviewOptions } from './review-types';
import { Reviewer, questionOf } from '../review/reviewer';

/**
 * Answers who may do what in the clusters of a synthesized app, for its own tests. It calls neither AWS nor a cluster.
 *
 * A resource is written as for `kubectl auth can-i`. A principal is an ARN, a role's or user's name, a construct path, or a name such as
 * `service account shop/api`. In a list of principals, `*` stands for any text. A failed assertion throws an error that holds each path.
 */
export class AccessReview {
  /** Reviews what `app.synth()` returns. */
  public static fromAssembly(assembly: CloudAssembly, options: AccessReviewOptions = {}): AccessReview {
    return new AccessReview(new Reviewer(assembly, options));
  }

  private constructor(private readonly reviewer: Reviewer) {}

  /** What may give rights and could not be read, such as a Helm chart. */
  public get unread(): string[] {
    return this.reviewer.unread();
  }

  /** Everyone who may, and then everyone who might. */
  public whoCan(verb: string, resource: string, options: AccessQuestionOptions = {}): AccessAnswer[] {
    return this.reviewer.whoCan(questionOf(verb, resource, options)) as AccessAnswer[];
  }

  /** Whether someone may. Of several clusters, the answer is that of one in which they may, or else might. */
  public can(principal: string, verb: string, resource: string, options: AccessQuestionOptions = {}): AccessAnswer {
    return this.reviewer.can(principal, questionOf(verb, resource, options)) as AccessAnswer;
  }

  /** The cluster admins, and everyone who can become one in several steps. */
  public pathsToAdmin(): AccessAnswer[] {
    return this.reviewer.pathsToAdmin() as AccessAnswer[];
  }

  /** Asserts that someone may. */
  public assertCan(principal: string, verb: string, resource: string, options: AccessQuestionOptions = {}): void {
    this.reviewer.assertCan(principal, questionOf(verb, resource, options));
  }

  /** Asserts that nobody of this name may. A name that matches nobody is an error, so that a slip cannot pass. */
  public assertCannot(principal: string, verb: string, resource: string, options: AccessQuestionOptions = {}): void {
    this.reviewer.assertCannot(principal, questionOf(verb, resource, options));
  }

  /** Asserts that nobody but these may. The cluster's creator and the handler count; what a node may do for its own pods does not. */
  public assertOnly(principals: string[], verb: string, resource: string, options: AccessQuestionOptions = {}): void {
    this.reviewer.assertOnly(principals, questionOf(verb, resource, options));
  }

  /** Asserts that nobody but these is a cluster admin. */
  public assertOnlyAdmins(principals: string[]): void {
    this.reviewer.assertOnlyAdmins(principals);
  }

  /** Asserts that nobody but these is a cluster admin, or can become one. */
  public assertOnlyPathsToAdmin(principals: string[]): void {
    this.reviewer.assertOnlyPathsToAdmin(principals);
  }
}
