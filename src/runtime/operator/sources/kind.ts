import { Web } from './download';
import type { HelmIndexes } from './helm-indexes';
import { SourceSecret } from './login';
import { Artifact } from '../../../contract/component';
import { RenderError, TaskRequest } from '../generate/types';
import { AwsCredentials } from '../identity/aws';
import { failed } from '../result';

/** What a kind of source works with. All of it is the tenant's. */
export interface SourceContext {
  readonly namespace: string;
  /** Equal only for those who may see the same. Whatever is cached is kept under it. */
  readonly access: string;
  readonly web: Web;
  readonly secret?: SourceSecret;
  readonly indexes: HelmIndexes;
  /** The Component's `spec.digest`, if that is a hash of an archive's bytes. */
  readonly pin?: string;
  aws(region: string): Promise<AwsCredentials>;
  task<T>(request: Pick<TaskRequest, 'task' | 'input' | 'data'>): Promise<T>;
}

/** One version of a source. */
export interface SourceVersion {
  readonly artifact: Artifact;
  /** Set if the spec can lead to no other, so that there is nothing to poll for. */
  readonly fixed?: boolean;
  /** A tar.gz archive, checked against the artifact's digest where that can be done. */
  download(): Promise<Buffer>;
}

export interface SourceKind<Spec> {
  /** Whether it is entered with the tenant's AWS identity. */
  usesAws?(spec: Spec): boolean;
  resolve(spec: Spec, context: SourceContext): Promise<SourceVersion>;
}

/** Has the renderer read what a source sent. */
export async function parse<T>(context: SourceContext, origin: string, request: Parameters<SourceContext['task']>[0]): Promise<T> {
  try {
    return await context.task<T>(request);
  } catch (cause) {
    if (!(cause instanceof RenderError) || cause.reason === 'Unavailable') {
      throw cause;
    }
    throw failed(cause.reason === 'Invalid' ? 'InvalidSource' : 'SourceTooLarge', `${origin}: ${cause.message.replace(/\.?$/, '.')}`, { cause });
  }
}

/** The highest version in a range, by Helm's rules. */
export async function selectVersion(context: SourceContext, origin: string, range: string, versions: string[]): Promise<string> {
  const chosen = versions.includes(range) ? range : await parse<string>(context, origin, { task: 'selectVersion', input: { range, versions } });
  if (!chosen) {
    throw failed('SourceUnavailable', `${origin} has no version that matches '${range}', among ${versions.length}. Correct the range.`);
  }
  return chosen;
}

export function isExactVersion(range: string): boolean {
  return /^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$/.test(range);
}
