import { setImmediate as turn } from 'node:timers/promises';
import { deserialize, serialize } from 'node:v8';
import { LRUCache } from 'lru-cache';
import { Inputs } from './inputs';
import { LookupRecord, capabilitiesOf, lookupsOf } from './lookups';
import { Pass } from './pass';
import { ObservedVersion, Watches } from './watches';
import { RenderedObject, Renderer, Values, mergeValues, parseValues } from '../generate';
import { Connection } from '../identity/connections';

const CACHE_BYTES = 32 * 1024 * 1024;

export interface Rendered {
  readonly objects: RenderedObject[];
  /** All that came from Secrets, and may therefore be in the objects. */
  readonly secrets: readonly unknown[];
}

interface Rendering {
  readonly identity: string;
  readonly lookups: readonly ObservedVersion[];
  /** Serialized: it takes less room, and each pass gets a copy of its own. */
  readonly rendered: Buffer;
}

/**
 * A Component's objects. They are rendered again when an input or a looked-up object changes, and at each interval.
 *
 * In between the last result stands, which spares the renderer and lets a template with a random value settle.
 */
export class Manifests {
  private readonly recent = new LRUCache<string, Rendering>({ maxSize: CACHE_BYTES, sizeCalculation: ({ rendered }) => rendered.length });

  public constructor(private readonly renderer: Renderer, private readonly watches: Watches) {}

  public async of(pass: Pass, inputs: Inputs, revision: number, local: Connection, target: Connection): Promise<Rendered> {
    const identity = [inputs.digest, revision, local.id, target.id].join(' ');
    const last = this.recent.get(pass.key);
    if (!pass.resync && last?.identity === identity && last.lookups.every((lookup) => this.watches.showsUnchanged(lookup))) {
      pass.observed.push(...last.lookups);
      return deserialize(last.rendered);
    }
    this.forget(pass.key);
    const record: LookupRecord = { observed: [], secrets: [] };
    try {
      const rendered = await this.render(pass, inputs, revision, local, target, record);
      this.recent.set(pass.key, { identity, lookups: record.observed, rendered: serialize(rendered) });
      return rendered;
    } finally {
      // A failed render is watched too: the object that it missed may appear.
      pass.observed.push(...record.observed);
    }
  }

  public forget(key: string): void {
    this.recent.delete(key);
  }

  private async render(pass: Pass, inputs: Inputs, revision: number, local: Connection, target: Connection, record: LookupRecord):
  Promise<Rendered> {
    const { component, signal } = pass;
    const { metadata, spec } = component;
    const secretValues: Values[] = [];
    for (const { bytes, origin } of inputs.valuesFrom) {
      secretValues.push(parseValues(bytes, origin));
      // Lets other tenants' passes, the probes and the lease go on between large files.
      await turn();
    }
    const secretVariables = Object.fromEntries(inputs.substituteFrom
      .flatMap(({ data }) => Object.entries(data))
      .map(([name, value]) => [name, Buffer.from(value ?? '', 'base64').toString()]));
    const { substitute, patches, images } = spec.postBuild ?? {};
    const objects = await this.renderer.render({
      source: await inputs.offer.load(),
      path: spec.path,
      values: mergeValues(...secretValues, spec.values ?? {}),
      release: {
        name: spec.name || metadata.name,
        namespace: spec.namespace || metadata.namespace,
        revision,
        component,
        componentDigest: inputs.digest,
      },
      postBuild: { substitute: { ...secretVariables, ...substitute }, patches, images },
      secrets: [secretValues, secretVariables],
      target: lookupsOf(target, record, signal),
      local: lookupsOf(local, record, signal),
      capabilities: () => capabilitiesOf(target.client),
      tenant: metadata.namespace,
      signal,
    });
    return { objects, secrets: [secretValues, secretVariables, record.secrets] };
  }
}
