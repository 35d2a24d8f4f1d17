import { Artifact } from '../../../contract/component';
import { ManagedType } from '../../apply';
import { KubeObject, ObjectRef } from '../../kube';
import { Draws, GetQuery, ListQuery, RenderedObject } from '../generate/types';

/** The format of KeptRender. Within one version, add and never change. */
export const RENDER_VERSION = 1;

/** One lookup of a render. */
export interface Read {
  readonly client: 'target' | 'local';
  readonly query: GetQuery | ListQuery;
  /** A digest of what others have there. Absent for one of the Component's own objects, which is not followed. */
  readonly foreign?: string;
  /** The Component's own objects there, as the revision first saw them. */
  readonly own: KubeObject[];
}

/** What a revision applies, and all that is needed to render the same again. */
export interface KeptRender {
  /** `status.processingDigest`, as of the render. */
  readonly inputsDigest: string;
  readonly artifact: Artifact;
  /** The API server that it is for. Absent: this cluster. */
  readonly server?: string;
  readonly release: { readonly name: string; readonly namespace: string };
  readonly isChart: boolean;
  /** What the chart has in crds/. */
  readonly crds: ObjectRef[];
  readonly objects: RenderedObject[];
  readonly hooks: RenderedObject[];
  readonly reads: Read[];
  /** Set if the templates could see the API's capabilities. They are not shown the `newTypes`, which the objects bring. */
  readonly capabilities?: { readonly digest: string; readonly newTypes: ManagedType[] };
  readonly draws: Draws;
  /** All that came from Secrets and may therefore be in the objects, for masking. */
  readonly secrets: string[];
  /** Set if it was too large to store whole. It then lacks `objects` and `secrets`, which another render gives back. */
  readonly partial?: true;
}

/** JSON cannot hold an integer beyond 2^53 so that JavaScript reads it back. It is stored as an object with this one key. */
const BIG_INTEGER = 'eks-access.dev/integer';

export function encodeRender(render: KeptRender): string {
  try {
    return JSON.stringify(render);
  } catch {
    return JSON.stringify(render, (_, value: unknown) => typeof value === 'bigint' ? { [BIG_INTEGER]: String(value) } : value);
  }
}

export function decodeRender(text: string): KeptRender {
  const revive = (_: string, value: any): unknown => /^-?\d+$/.test(value?.[BIG_INTEGER] ?? '') ? BigInt(value[BIG_INTEGER]) : value;
  return JSON.parse(text, text.includes(BIG_INTEGER) ? revive : undefined);
}
