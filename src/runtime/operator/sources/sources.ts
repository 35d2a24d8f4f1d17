import { ResolvedSource } from './archives';
import { Blueprints } from './blueprints';
import { FluxSources, WatchedRead } from './flux';
import { HttpSources, httpSourceKey } from './http';
import { FLUX_SOURCES, FluxSourceField, NamedReference } from '../../../contract/component';
import { Component, permitted, resolved } from '../controller/component';
import { failed, pending } from '../result';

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
  const { httpRepository } = component.spec.sourceRef;
  if (httpRepository) {
    return httpSourceKey(httpRepository);
  }
  const { kind, reference } = objectSource(component);
  const { namespace, name } = resolved(component, reference);
  return `${kind} ${namespace}/${name}`;
}

/** Finds a Component's artifact, whatever kind of source it has. */
export class Sources {
  public constructor(
    private readonly kinds: { readonly blueprints: Blueprints; readonly http: HttpSources; readonly flux: FluxSources },
    private readonly crossNamespace: boolean,
  ) {}

  /** Waits while the source is not at the digest and the revision that the Component is pinned to. */
  public async offer(component: Component, read: WatchedRead): Promise<ResolvedSource> {
    const offer = await this.current(component, read);
    for (const field of ['digest', 'revision'] as const) {
      const pin = component.spec[field];
      if (pin && pin !== offer.artifact[field]) {
        throw pending('SourceNotReady', `Waiting for the source to have ${field} ${pin}. It has ${offer.artifact[field]}.`);
      }
    }
    return offer;
  }

  private current(component: Component, read: WatchedRead): Promise<ResolvedSource> {
    const { sourceRef: { httpRepository }, digest } = component.spec;
    if (httpRepository) {
      return this.kinds.http.offer(httpRepository, digest);
    }
    const { kind, reference } = objectSource(component);
    const allowed = permitted(component, kind, reference, this.crossNamespace);
    return kind === 'Blueprint' ? this.kinds.blueprints.offer(allowed) : this.kinds.flux.offer(kind, allowed, read);
  }
}
