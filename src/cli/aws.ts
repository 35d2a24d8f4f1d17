import { Cluster, DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { CliError, EXIT } from './errors';

/** The options that every command that calls AWS takes. */
export interface AwsOptions {
  readonly profile?: string;
  readonly region?: string;
}

/** Settings for any SDK client. Credentials, and a region that is not given, come from the SDK's own chain. */
export function clientConfig({ profile, region }: AwsOptions): AwsOptions & { readonly maxAttempts: number } {
  return { profile, region, maxAttempts: 8 };
}

/** Runs a call to AWS, and turns its failure into a message that says what was being done. */
export async function calling<T>(what: string, call: () => Promise<T>): Promise<T> {
  try {
    return await call();
  } catch (error) {
    const { name, message, code } = error as NodeJS.ErrnoException;
    throw error instanceof CliError ? error : new CliError(`Could not ${what}: ${message || code || name}`, EXIT.failure, { cause: error });
  }
}

export async function describeCluster(eks: EKSClient, name: string): Promise<Cluster> {
  return calling(`read the cluster ${name}`, async () => {
    try {
      return (await eks.send(new DescribeClusterCommand({ name }))).cluster!;
    } catch (error) {
      if ((error as Error).name === 'ResourceNotFoundException') {
        throw new CliError(`There is no cluster ${name} in ${await eks.config.region()}. Check the name, the region and --profile.`);
      }
      throw error;
    }
  });
}
