import { Token } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { fail } from '../private/diagnostics';

export const LAST_MINOR_OF_AMAZON_LINUX_2 = 32;

/** The minor number of a Kubernetes version, or undefined for a token. */
export function minorVersion(scope: IConstruct, version: string): number | undefined {
  if (Token.isUnresolved(version)) {
    return undefined;
  }
  const minor = typeof version === 'string' ? /^1\.(\d\d+)$/.exec(version)?.[1] : undefined;
  return Number(minor ?? fail(scope, `the Kubernetes version is ${JSON.stringify(version)}. Write it like KubernetesVersion.of('1.35').`));
}
