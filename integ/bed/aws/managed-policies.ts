import * as fs from 'node:fs';
import * as path from 'node:path';
import { Statement, statementsOf } from './policies';
import { iamTools } from '../tools/installers/iam';

/** The statements of one of AWS's managed policies, as AWS publishes them. The ARN must have the policy's real path. */
export function awsManagedPolicy(arn: string): Statement[] | undefined {
  const file = path.join(iamTools(), 'policies', `${path.basename(arn)}.json`);
  if (!fs.existsSync(file)) {
    return undefined;
  }
  const policy = JSON.parse(fs.readFileSync(file, 'utf8'));
  return policy.arn === arn ? statementsOf(policy.document) : undefined;
}
