import { Validations } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';

/** Tells cdk-nag's AwsSolutions pack why one of its rules does not apply to something that this library creates. */
export function acknowledgeNag(scope: IConstruct, rule: string, reason: string): void {
  Validations.of(scope).acknowledge({ id: `AwsSolutions-${rule}`, reason });
}
