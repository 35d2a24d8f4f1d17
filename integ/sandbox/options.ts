import { parseArgs } from 'node:util';
import { ACCOUNT, Environment, REGION } from '../bed/aws/service';

export const USAGE = `Usage: npm run sandbox [-- OPTIONS]

Starts a stand-in for an AWS account, into which the cdk CLI can deploy your own app. It stays up until Ctrl-C.

  --account ID    For an app that names its account. The default is ${ACCOUNT}.
  --region NAME   The default is ${REGION}.
  --lookups       Answer the CDK's lookups in an account of your own, too.
`;

export interface Options extends Environment {
  readonly lookups: boolean;
  readonly help: boolean;
}

export function optionsOf(args: string[]): Options {
  const options = { account: { type: 'string' }, region: { type: 'string' }, lookups: { type: 'boolean' }, help: { type: 'boolean' } } as const;
  const { account = ACCOUNT, region = REGION, lookups = false, help = false } = parseArgs({ args, options }).values;
  if (!/^[a-z]{2}-[a-z]+-\d$/.test(region) || region.startsWith('cn-')) {
    throw new Error(`--region is '${region}'. Give a region of the aws partition, such as eu-west-1.`);
  }
  return { account: checkAccount(account), region, lookups, help };
}

export function checkAccount(account: string): string {
  if (!/^\d{12}$/.test(account)) {
    throw new Error(`--account is '${account}'. Give 12 digits.`);
  }
  return account;
}
