import type { PostBuildSpec } from '../../../contract/component';

/** The files of a source, by `/`-separated path from its root. */
export interface Source {
  /** Names this exact content. The renderer keeps parsed sources under it, so it must be a hash that we computed, never a tenant's claim. */
  readonly digest: string;
  readonly files: ReadonlyMap<string, Uint8Array | string>;
  /** Symbolic links that lead to no file, and that `files` therefore lacks. */
  readonly brokenLinks?: readonly string[];
}

/** What templates may know about the Component that they are rendered for. */
export interface Release {
  readonly name: string;
  readonly namespace: string;
  /** Counts from 1. Revision 1 is Helm's install, and every later one an upgrade. */
  readonly revision: number;
  /** The Component as the API server returned it, for Kustomize's `component`. */
  readonly component?: object;
  /** For Kustomize's `componentDigest`. */
  readonly componentDigest?: string;
}

/** Plain data. An integer beyond 2^53 is a BigInt. */
export interface RenderedObject {
  apiVersion: string;
  kind: string;
  metadata: { name?: string; namespace?: string; labels?: Record<string, string>; annotations?: Record<string, string>; [field: string]: unknown };
  [field: string]: unknown;
}

export interface GetQuery {
  readonly apiVersion: string;
  readonly kind: string;
  /** Empty for a cluster-scoped kind. A template's own text: escape it in URLs. */
  readonly namespace: string;
  readonly name: string;
}

export interface ListQuery {
  readonly apiVersion: string;
  readonly kind: string;
  /** Empty for every namespace. */
  readonly namespace: string;
  /** Empty for every object. */
  readonly labelSelector: string;
}

/** Reads for templates. A rejection, such as a 403 or an unknown kind, fails the render and becomes its error's `cause`. */
export interface Lookups {
  /** Resolves to `undefined` on a 404. */
  get(query: GetQuery): Promise<object | undefined>;
  list(query: ListQuery): Promise<readonly object[]>;
}

export interface ApiResourceList {
  readonly groupVersion: string;
  readonly resources: readonly { readonly name: string; readonly kind: string; readonly namespaced: boolean }[];
}

/** The target cluster's discovery data. */
export interface Capabilities {
  /** The body of `GET /version`. */
  readonly version: { readonly major: string; readonly minor: string; readonly gitVersion: string };
  /** Every group version that answered. Leave out those that did not. */
  readonly apiResources: readonly ApiResourceList[];
}

/** `substitute` holds all variables, those of `substituteFrom` too. With none, substitution is skipped. */
export type PostBuild = Omit<PostBuildSpec, 'substituteFrom'>;

/** What a render's random functions returned. Given to another render, the same calls return the same. */
export type Draws = Record<string, unknown[]>;

export interface RenderOutput {
  /** Set if `objects` are those of a chart's crds/ alone. See to them, and ask again with `crdsDone`. */
  readonly crdsFirst: boolean;
  readonly objects: RenderedObject[];
  /** A chart's hooks, in the order in which they run. */
  readonly hooks: RenderedObject[];
  readonly draws: Draws;
  /** Whether equal random calls were added or dropped, so that a repeated result may have gone to another's place. */
  readonly drawsShifted: boolean;
}

interface Turn {
  /** Whose share of the processes it takes. */
  readonly tenant: string;
  readonly signal?: AbortSignal;
}

/** A data key as SOPS stores it for AWS KMS. */
export interface KmsKey {
  readonly arn: string;
  readonly role?: string;
  readonly context?: Record<string, string>;
  readonly enc: string;
}

/** Other work for the renderer: reading bytes that came from outside. render/tasks.go has the inputs and the results. */
export interface TaskRequest extends Turn {
  readonly task: 'helmIndex' | 'helmRelease' | 'selectVersion' | 'gitPack' | 'zip' | 'decrypt';
  readonly input?: object;
  readonly data?: Uint8Array;
  /** Answers with the data key in base64, or says why it cannot. */
  readonly kms?: (key: KmsKey) => Promise<{ key: string } | { problem: string }>;
}

export interface RenderRequest extends Turn {
  readonly source: Source;
  /** Takes the files of a kustomization as they are. */
  readonly untemplated?: boolean;
  readonly crdsDone?: boolean;
  readonly draws?: Draws;
  /** A folder of the source; the root by default. A `Chart.yaml` there selects Helm, anything else Kustomize. */
  readonly path?: string;
  /** `valuesFrom` and `values`, already merged. */
  readonly values?: object;
  readonly release: Release;
  readonly postBuild?: PostBuild;
  /** Whatever came from Secrets (parsed `valuesFrom`, `substituteFrom`). Every scalar in it is masked in errors, as are looked-up Secrets. */
  readonly secrets?: readonly unknown[];
  /** Serves `lookup`, `mustLookup` and `lookupList`. */
  readonly target: Lookups;
  /** Serves `localLookup`, `mustLocalLookup` and `localLookupList`. */
  readonly local: Lookups;
  /** Called only if the source asks for discovery data. Return the same object while nothing changed: it is then sent only once. */
  readonly capabilities: () => Promise<Capabilities>;
}

/**
 * - `Invalid`: the source, the values or the post-build step is wrong.
 * - `LookupFailed`: a callback rejected; see `cause`.
 * - `LimitExceeded`: the render ran out of time, memory, depth or output.
 * - `Unavailable`: the program is missing or died, or the renderer is closed.
 */
export type RenderFailure = 'Invalid' | 'LookupFailed' | 'LimitExceeded' | 'Unavailable';

/** Its message is safe for a status, an event or a log. */
export class RenderError extends Error {
  constructor(public readonly reason: RenderFailure, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.name = 'RenderError';
  }
}
