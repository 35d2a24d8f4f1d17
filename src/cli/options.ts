import { Command, InvalidArgumentError, Option } from 'commander';
import type { AwsOptions } from './aws';
import { parsePrincipalArn } from '../contract/arn';
import type { LiveSource } from './sources/live';

/** The version of every command's JSON. Within one, fields are only added. */
const JSON_FORMAT_VERSION = 1;

export interface LiveOptions extends AwsOptions {
  readonly cluster?: string;
  readonly roleArn?: string;
  readonly awsAuth?: string;
}

export function addLiveOptions(command: Command): Command {
  return command
    .option('-c, --cluster <name>', 'the live cluster to read')
    .option('--aws-auth <file>', 'read aws-auth from this manifest or kubectl dump; - is standard input')
    .option('--role-arn <arn>', "a role to assume for reading the cluster's aws-auth and RBAC", principalArn)
    .option('-p, --profile <name>', 'the AWS profile')
    .option('-r, --region <region>', 'the AWS region');
}

export function addFilterOptions(command: Command): Command {
  return command
    .option('--principal <name>', 'only those of this name or ARN, in which * stands for any text')
    .option('-n, --namespace <name>', 'only those who have a right in this namespace');
}

/** The first format is the default. */
export function formatOption(...formats: string[]): Option {
  return new Option('--format <format>', 'what to print').choices(formats).default(formats[0]);
}

export function principalArn(value: string): string {
  const parsed = parsePrincipalArn(value);
  if ('problem' in parsed) {
    throw new InvalidArgumentError(`${parsed.problem}.`);
  }
  return value;
}

/** Loaded late, so that a command that reads only files never pays for the SDK. */
export async function liveSource(name: string, options: LiveOptions): Promise<LiveSource> {
  return new (await import('./sources/live')).LiveSource(name, options);
}

export function asJson(result: object): string {
  return `${JSON.stringify({ formatVersion: JSON_FORMAT_VERSION, ...result }, undefined, 2)}\n`;
}
