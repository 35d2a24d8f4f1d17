import { App, Environment, Stack } from 'aws-cdk-lib';
import { AccessStack } from './access';
import { AwsAuthStack } from './aws-auth';
import { PlatformStack } from './platform';

/** Adds every example to an app. */
export function addExamples(app: App, env?: Environment): Stack[] {
  const access = new AccessStack(app, 'Access', { env });
  return [access, new PlatformStack(app, 'Platform', { env, cluster: access.cluster }), new AwsAuthStack(app, 'AwsAuth', { env })];
}
