/**
 * What a set of manifests sends to the handler.
 *
 * Deployed stacks store these properties, and the cluster keeps a copy for rollbacks: add, never change.
 */
import { Policies } from './apply';
import { CommonProperties } from './resources';

export interface KubernetesResourcesProperties extends CommonProperties {
  /** The SHA-256 of the document, in hex. */
  readonly Digest: string;
  /** The document: a JSON list of `DocumentNode`. A large one is in S3 instead. */
  readonly Document?: string;
  readonly DocumentLocation?: { readonly Bucket: string; readonly Key: string };
  /** The values that only CloudFormation knows. The document refers to them by position. */
  readonly Tokens?: { readonly Value?: unknown }[];
  /** More manifests, in YAML files that the handler fetches. */
  readonly Downloads?: { readonly Url: string; readonly Sha256: string }[];
  readonly Namespace: string;
  readonly AdoptionPolicy: NonNullable<Policies['adoptionPolicy']>;
  readonly DeletePolicy: NonNullable<Policies['deletePolicy']>;
  /** `Applied` and `Ready` say what to wait for. `IfMissing` creates what is not there, and never updates or deletes. */
  readonly Mode: 'Applied' | 'Ready' | 'IfMissing';
  /** What must go, in this order, before the set is deleted for good. */
  readonly Sweeps?: SweepProperties[];
}

/** Every object of a kind that depends on the set, whoever made it, unless it is older than the set. */
export interface SweepProperties {
  readonly ApiVersion: string;
  readonly Kind: string;
  readonly Namespace?: string;
  /** A dotted path. Only objects that have `Value` there are meant. */
  readonly Field?: string;
  readonly Value?: string;
}

/**
 * Manifests travel as JSON text, because CloudFormation would turn their numbers and booleans into strings.
 * An object with one of these as its only key stands for something else:
 */
export interface DocumentNode {
  /** A string: text, and positions in `Tokens`, joined. */
  readonly $join?: (string | number)[];
  /** The token at this position, as a number. */
  readonly $number?: number;
  /** The token at this position, as it arrives. */
  readonly $token?: number;
  /** A whole number beyond 2^53. */
  readonly $integer?: string;
  /** An object, as pairs: its keys hold tokens, or it would be mistaken for one of these. */
  readonly $entries?: [unknown, unknown][];
}

/** Whether an object with these keys is a DocumentNode. */
export function isDocumentNode(keys: string[]): boolean {
  return keys.length === 1 && ['$join', '$number', '$token', '$integer', '$entries'].includes(keys[0]);
}

/** The manifests in a document, with the values of their tokens put in. */
export function decodeDocument(document: string, tokens: KubernetesResourcesProperties['Tokens'] = []): unknown[] {
  const decode = (value: unknown, path: string): unknown => {
    if (typeof value !== 'object' || value === null) {
      return value;
    }
    if (Array.isArray(value)) {
      // AWS::NoValue leaves a token with no value, and removes its place as it would in a template.
      return value.map((item, index) => decode(item, `${path}[${index}]`)).filter((item) => item !== undefined);
    }
    const node: DocumentNode = isDocumentNode(Object.keys(value)) ? value : { $entries: Object.entries(value) };
    if (node.$entries) {
      const entries = node.$entries.map(([key, field]) => [decode(key, path), decode(field, typeof key === 'string' ? `${path}.${key}` : path)]);
      return Object.fromEntries(entries.filter(([, field]) => field !== undefined));
    }
    if (node.$join) {
      return node.$join.map((part) => typeof part === 'number' ? tokenAt(part) ?? '' : part).join('');
    }
    if (node.$number !== undefined) {
      return toNumber(tokenAt(node.$number), path);
    }
    return node.$integer === undefined ? tokenAt(node.$token!) : BigInt(node.$integer);
  };
  // Each is wrapped, so that one that CloudFormation removes does not shift the others.
  const tokenAt = (position: number): unknown => tokens[position]?.Value;
  return decode(JSON.parse(document), 'manifests') as unknown[];
}

function toNumber(value: unknown, path: string): number | bigint | undefined {
  if (value === undefined) {
    return undefined;
  }
  const text = String(value).trim();
  if (!/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text)) {
    throw new Error(`${path} is declared as a number, but its deploy-time value is not one. Use the token as a string, or give it a number`);
  }
  return /^-?\d+$/.test(text) && !Number.isSafeInteger(Number(text)) ? BigInt(text) : Number(text);
}
