import { capabilitiesDigest, capabilitiesOf, serves, withCrds, withoutTypes } from './capabilities';
import { KeptRender } from './kept-render';
import { Layout, layoutOf } from './layout';
import { PacedParser } from './paced-parser';
import { Clients, Ownership, Reader } from './reads';
import { Decryption, refuseCiphertext } from './sops';
import { typeDefinedBy } from '../../apply';
import { KubeObject, ObjectRef, refOf } from '../../kube';
import { Access } from '../controller/access';
import { releaseOf } from '../controller/component';
import { Inputs } from '../controller/inputs';
import { Pass } from '../controller/pass';
import { ObservedVersion } from '../controller/watches';
import { Capabilities, Draws, RenderOutput, RenderRequest, RenderedObject, Renderer, Source, Values, mergeValues } from '../generate';
import { scalars } from '../generate/mask';
import { failed } from '../result';

export interface Order extends Clients {
  readonly inputs: Inputs;
  readonly revision: number;
  /** An earlier render of the same revision, whose random values are repeated. With the same inputs, so are its own lookups. */
  readonly earlier?: KeptRender;
  /** Sees to a chart's crds/, before its templates are rendered. A plan returns those that it would have written, to count as served. */
  installCrds(crds: KubeObject[]): Promise<KubeObject[] | void>;
}

export interface Generated {
  readonly render: KeptRender;
  /** The versions at which the lookups that are followed were seen. */
  readonly versions: Map<string, ObservedVersion>;
  readonly drawsShifted: boolean;
}

/** Turns a Component's inputs into a render. */
export class Generator {
  private readonly parser = new PacedParser();

  public constructor(private readonly parts: { readonly access: Access; readonly renderer: Renderer }) {}

  /** Takes the namespace's turn at heavy work. */
  public async open(pass: Pass, inputs: Inputs): Promise<Layout & { source: Source }> {
    await pass.turn.take();
    const source = await inputs.offer.load();
    return { source, ...layoutOf(source, pass.component.spec.path) };
  }

  public async generate(pass: Pass, order: Order): Promise<Generated> {
    const { inputs, target, earlier } = order;
    const { source, folder, isChart } = await this.open(pass, inputs);
    const replay = earlier?.inputsDigest === inputs.digest && earlier.server === target.server ? earlier : undefined;
    const reader = new Reader(order, pass.signal, replay && { reads: replay.reads, ownership: ownershipOf(pass, replay) });
    const hidden = replay?.capabilities?.newTypes ?? [];
    let shown: Capabilities | undefined;
    const decryption = new Decryption(pass, order.local, this.parts);
    const request: RenderRequest = {
      ...await this.settings(pass, order, decryption, earlier?.draws),
      source: await decryption.source(source, folder),
      path: folder,
      target: reader.lookups('target'),
      local: reader.lookups('local'),
      capabilities: async () => shown = withoutTypes(await capabilitiesOf(target.client), hidden),
    };
    const { output, crds } = await this.run(request, order).catch((error: unknown) => {
      pass.observed.push(...reader.observed);
      throw decryption.explain(error);
    });
    const { objects, hooks, draws, drawsShifted } = output;
    refuseCiphertext([...objects, ...hooks]);

    const content = { release: releaseOf(pass.component), crds, objects, hooks };
    const { reads, versions } = reader.record(ownershipOf(pass, content));
    const defined = [...objects, ...hooks].flatMap((object) => typeDefinedBy(object as KubeObject) ?? []);
    const render: KeptRender = {
      inputsDigest: inputs.digest,
      artifact: inputs.offer.artifact,
      server: target.server,
      isChart,
      ...content,
      reads,
      capabilities: shown && { digest: capabilitiesDigest(shown), newTypes: defined.filter((type) => !serves(shown!, type)) },
      draws,
      secrets: [...new Set(scalars([request.secrets, reader.secrets]))],
    };
    return { render, versions, drawsShifted };
  }

  private async run(request: RenderRequest, order: Order): Promise<{ output: RenderOutput; crds: ObjectRef[] }> {
    const first = await this.parts.renderer.render(request);
    if (!first.crdsFirst) {
      return { output: first, crds: [] };
    }
    const unwritten = await order.installCrds(first.objects as KubeObject[]) ?? [];
    const capabilities = async (): Promise<Capabilities> => withCrds(await request.capabilities(), unwritten);
    return { output: await this.parts.renderer.render({ ...request, capabilities, crdsDone: true }), crds: refsOf(first.objects) };
  }

  private async settings(pass: Pass, { inputs, revision }: Order, decryption: Decryption, draws: Draws | undefined):
  Promise<Omit<RenderRequest, 'source' | 'target' | 'local' | 'capabilities'>> {
    const { component, signal } = pass;
    const { metadata, spec } = component;
    const secretValues: Values[] = [];
    for (const { bytes, origin } of inputs.valuesFrom) {
      secretValues.push(await this.parser.parse(await decryption.values(bytes, origin), origin, signal));
    }
    if ((spec.values?.sops as { mac?: unknown } | undefined)?.mac) {
      throw failed('DecryptionFailed', 'spec.values is encrypted with SOPS, whose MAC needs the keys in an order that the API server does not keep. '
        + 'Put the encrypted file in a Secret, and name that in valuesFrom.');
    }
    const secretVariables = Object.fromEntries(inputs.substituteFrom
      .flatMap(({ data }) => Object.entries(data))
      .map(([name, value]) => [name, Buffer.from(value ?? '', 'base64').toString()]));
    const { substitute, patches, images } = spec.postBuild ?? {};
    return {
      untemplated: spec.templating === false,
      draws,
      values: mergeValues(...secretValues, spec.values ?? {}),
      release: { ...releaseOf(component), revision, component, componentDigest: inputs.digest },
      postBuild: { substitute: { ...secretVariables, ...substitute }, patches, images },
      secrets: [secretValues, secretVariables, decryption.secrets],
      tenant: metadata.namespace,
      signal,
    };
  }
}

export function ownershipOf(pass: Pass, render: Pick<KeptRender, 'release' | 'crds' | 'objects' | 'hooks'>): Ownership {
  return new Ownership(pass.owner, render.release.namespace, [...render.crds, ...refsOf([...render.objects, ...render.hooks])]);
}

function refsOf(objects: readonly RenderedObject[]): ObjectRef[] {
  return objects.map((object) => refOf(object as KubeObject));
}
