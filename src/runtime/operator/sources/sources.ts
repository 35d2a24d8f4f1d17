import { Archives, ResolvedSource } from './archives';
import { Blueprints } from './blueprints';
import { Web, isContentDigest } from './download';
import { FluxSources } from './flux';
import { HelmIndexes } from './helm-indexes';
import { SourceContext, SourceKind } from './kind';
import { SOURCE_KINDS } from './kinds';
import { SourceSecret } from './login';
import { PolledSources } from './polled';
import { FLUX_SOURCES, FluxSourceField, NamedReference, RemoteSources, SourceLogin } from '../../../contract/component';
import { digestOf } from '../../apply';
import { Access } from '../controller/access';
import { Component, permitted, resolved } from '../controller/component';
import { Pass, observedVersion } from '../controller/pass';
import { Renderer } from '../generate';
import { AwsIdentity } from '../identity/aws';
import { Connection } from '../identity/connections';
import { failed, pending } from '../result';
import { Settings } from '../settings';
import { Shares } from '../shares';

export interface SourcesParts {
  readonly access: Access;
  readonly blueprints: Pick<Blueprints, 'offer'>;
  readonly renderer: Renderer;
  readonly settings: Settings;
  readonly signal: AbortSignal;
  /** Hears of each Component whose source has a new version. */
  readonly onChange: (component: string) => void;
}

/** How many of its sources one namespace may be asking about at once. */
const REQUESTS_PER_NAMESPACE = 4;

function remoteField({ spec: { sourceRef } }: Component): keyof RemoteSources | undefined {
  return (Object.keys(SOURCE_KINDS) as (keyof RemoteSources)[]).find((field) => sourceRef[field]);
}

/** The kind and name of a source that lives in the cluster. */
function objectSource({ spec: { sourceRef } }: Component): { kind: string; reference: NamedReference } {
  if (sourceRef.blueprint) {
    return { kind: 'Blueprint', reference: sourceRef.blueprint };
  }
  const field = (Object.keys(FLUX_SOURCES) as FluxSourceField[]).find((each) => sourceRef[each]);
  if (!field) {
    throw failed('InvalidSpec', 'spec.sourceRef names no source that this operator knows. Upgrade the operator.');
  }
  return { kind: FLUX_SOURCES[field].kind, reference: sourceRef[field]! };
}

/** Equal for Components that have the same source. */
export function sourceKey(component: Component): string {
  const field = remoteField(component);
  if (field) {
    return `${field} ${digestOf({ ...component.spec.sourceRef[field], secretRef: undefined, roleArn: undefined })}`;
  }
  const { kind, reference } = objectSource(component);
  const { namespace, name } = resolved(component, reference);
  return `${kind} ${namespace}/${name}`;
}

/** Finds a Component's artifact, whatever kind of source it has. */
export class Sources {
  private readonly polled: PolledSources;
  private readonly archives: Archives;
  private readonly indexes: HelmIndexes;
  private readonly flux: FluxSources;
  private readonly requests = new Shares(REQUESTS_PER_NAMESPACE);

  public constructor(private readonly parts: SourcesParts) {
    const { access, settings, signal } = parts;
    this.polled = new PolledSources(parts.onChange);
    this.archives = new Archives(settings.sourceLimits.maxBytes);
    this.indexes = new HelmIndexes(settings.pollMs / 2);
    this.flux = new FluxSources(access.connections.operator.client, this.archives, new Web(settings.fluxHosts, settings.sourceLimits, signal));
  }

  /** Waits while the source is not at the digest and the revision that the Component is pinned to. */
  public async offer(pass: Pass, local: Connection): Promise<ResolvedSource> {
    const field = remoteField(pass.component);
    const offer = await (field ? this.remote(pass, local, field) : this.inCluster(pass));
    for (const name of ['digest', 'revision'] as const) {
      const pin = pass.component.spec[name];
      if (pin && pin !== offer.artifact[name]) {
        throw pending('SourceNotReady', `Waiting for the source to have ${name} ${pin}. It has ${offer.artifact[name]}.`);
      }
    }
    return offer;
  }

  public poll(): void {
    this.polled.poll();
  }

  public forget(component: string): void {
    this.polled.forget(component);
  }

  private inCluster(pass: Pass): Promise<ResolvedSource> {
    const { access: { connections: { operator } }, blueprints, settings } = this.parts;
    this.forget(pass.key);
    const { kind, reference } = objectSource(pass.component);
    const allowed = permitted(pass.component, kind, reference, settings.crossNamespace);
    return kind === 'Blueprint' ? blueprints.offer(allowed) : this.flux.offer(kind, allowed, async (ref) => {
      const source = await operator.client.get(ref, { signal: pass.signal });
      pass.observed.push(observedVersion(operator, ref, source));
      return source;
    });
  }

  private async remote(pass: Pass, local: Connection, field: keyof RemoteSources): Promise<ResolvedSource> {
    const spec = pass.component.spec.sourceRef[field]!;
    const kind = SOURCE_KINDS[field] as SourceKind<typeof spec>;
    const context = await this.contextOf(pass, local, spec, kind.usesAws?.(spec) ?? false);
    const access = `${sourceKey(pass.component)} ${context.access}`;
    const key = `${context.namespace} ${access} ${context.pin}`;
    const inTurn = this.requests.of(context.namespace);
    const { artifact, download } = await this.polled.current(pass.key, key, () => inTurn(() => kind.resolve(spec, context)));
    const load: ResolvedSource['load'] = () => this.archives.load(access, artifact, download).catch((error: unknown) => {
      // The source may have moved on.
      void this.polled.refresh(key);
      throw error;
    });
    return { artifact, load };
  }

  private async contextOf(pass: Pass, local: Connection, { secretRef, roleArn }: SourceLogin, usesAws: boolean): Promise<SourceContext> {
    const { access, renderer, settings, signal } = this.parts;
    const { metadata: { namespace }, spec: { digest } } = pass.component;
    const data = secretRef && (await access.secret(pass, local, secretRef.name)).data;
    const secret = data && new SourceSecret(`Secret ${namespace}/${secretRef.name}`, data);
    const hosts = settings.sourceHosts.for(namespace);
    let identity: AwsIdentity | undefined;
    return {
      namespace,
      access: data || usesAws ? digestOf([namespace, data, usesAws && [local.id, roleArn]]) : `public ${hosts.scope}`,
      web: new Web(hosts, settings.sourceLimits, signal, secret?.ca),
      secret,
      indexes: this.indexes,
      pin: digest && isContentDigest(digest) ? digest : undefined,
      aws: (region) => (identity ??= new AwsIdentity(local, region, roleArn)).credentials().catch((cause: Error) => {
        const hint = 'syscall' in cause ? ' The operator needs a route to STS, such as a VPC endpoint.' : '';
        throw failed('LoginFailed', `The source needs the Component's AWS identity: ${cause.message}.${hint}`, { cause });
      }),
      // Others may wait for the same index or archive, so it does not queue behind the tenant's templates.
      task: (request) => renderer.task({ ...request, tenant: `${namespace}/sources`, signal }),
    };
  }
}
