import { Cluster, DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { CliError, EXIT } from './errors';
import { RETRY_STRATEGY } from './retries';

/** The options that every command that calls AWS takes. */
export interface AwsOptions {
  readonly profile?: string;
  readonly region?: string;
}

interface ClientConfig extends AwsOptions {
  readonly retryStrategy: typeof RETRY_STRATEGY;
  readonly requestHandler: { readonly connectionTimeout: number; readonly socketTimeout: number };
}

const CONCURRENCY = 16;

/** Settings for any SDK client. Credentials, and a region that is not given, come from the SDK's own chain. */
export function clientConfig({ profile, region }: AwsOptions): ClientConfig {
  return { profile, region, retryStrategy: RETRY_STRATEGY, requestHandler: { connectionTimeout: 10_000, socketTimeout: 60_000 } };
}

/** Runs a call to AWS, and turns its failure into a message that says what was being done. */
export async function callAws<T>(what: string, call: () => Promise<T>): Promise<T> {
  try {
    return await call();
  } catch (error) {
    const { name, message, code } = error as NodeJS.ErrnoException;
    if (message === 'Region is missing') {
      throw new CliError('No region is set. Give --region, or set AWS_REGION or a region in the profile.');
    }
    throw error instanceof CliError ? error : new CliError(`Could not ${what}: ${message || code || name}`, EXIT.failure, { cause: error });
  }
}

/** Maps items with a bounded number of calls in flight. After a failure it starts no more. */
export async function concurrently<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  let next = 0;
  await Promise.all(Array.from({ length: CONCURRENCY }, async () => {
    while (next < items.length) {
      const index = next++;
      results[index] = await work(items[index]).catch((error) => {
        next = items.length;
        throw error;
      });
    }
  }));
  return results;
}

export async function collect<Page, T>(pages: AsyncIterable<Page>, itemsOf: (page: Page) => T[] | undefined): Promise<T[]> {
  const items: T[] = [];
  for await (const page of pages) {
    items.push(...itemsOf(page) ?? []);
  }
  return items;
}

export async function describeCluster(eks: EKSClient, name: string): Promise<Cluster> {
  return callAws(`read the cluster ${name}`, async () => {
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
