import { CfnResource, Lazy, Stack } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';

export function allow(actions: string[], ...resources: string[]): iam.PolicyStatement {
  return new iam.PolicyStatement({ actions, resources });
}

export function awsPolicies(...names: string[]): iam.IManagedPolicy[] {
  return names.map((name) => iam.ManagedPolicy.fromAwsManagedPolicyName(name));
}

/** The trust policy of a role that this app creates. */
export function trustPolicyOf(role: iam.IRole): iam.PolicyDocument | undefined {
  return (role as Partial<iam.Role>).assumeRolePolicy;
}

/**
 * A policy as JSON text, which CloudFormation takes in place of the document.
 *
 * A template's keys cannot hold tokens, and those of some conditions must. The CDK's own way, `CfnJson`, is a Lambda function.
 */
export function asJsonText(resource: CfnResource, document: iam.PolicyDocument): unknown {
  return Lazy.uncachedAny({ produce: () => Stack.of(resource).toJsonString(document.toJSON()) });
}
