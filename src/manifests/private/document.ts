import { Stack, Token, Tokenization } from 'aws-cdk-lib';
import { DocumentNode, isDocumentNode } from '../../contract/kubernetes-resources';
import { sortedEntries } from '../../private/key-order';

export interface EncodedManifests {
  /** JSON in plain ASCII, with no token in it. */
  readonly document: string;
  readonly tokens: { readonly Value: unknown }[];
  /** The manifests as far as synth knows them: lazy values are in, and deploy-time tokens are still tokens. */
  readonly settled: unknown[];
}

/** Splits manifests into a document that is known at synth, and the tokens that only CloudFormation can resolve. */
export function encodeManifests(stack: Stack, manifests: unknown[]): EncodedManifests {
  const tokens: { Value: unknown }[] = [];
  const positions = new Map<unknown, number>();
  const positionOf = (token: unknown): number => {
    if (!positions.has(token)) {
      positions.set(token, tokens.push({ Value: token }) - 1);
    }
    return positions.get(token)!;
  };

  const encode = (value: unknown): unknown => {
    if (typeof value === 'bigint') {
      return { $integer: String(value) } satisfies DocumentNode;
    }
    if (typeof value === 'string' && Token.isUnresolved(value)) {
      return { $join: fragmentsOf(value).map((part) => Token.isUnresolved(part) ? positionOf(part) : part) } satisfies DocumentNode;
    }
    if (Token.isUnresolved(value)) {
      return (typeof value === 'number' ? { $number: positionOf(value) } : { $token: positionOf(value) }) satisfies DocumentNode;
    }
    if (typeof value !== 'object' || value === null) {
      return value;
    }
    if (Array.isArray(value)) {
      return value.map(encode);
    }
    const keys = Object.keys(value);
    const entries = sortedEntries(value as Record<string, unknown>).map(([key, field]): [unknown, unknown] => [encode(key), encode(field)]);
    return isDocumentNode(keys) || keys.some((key) => Token.isUnresolved(key)) ? { $entries: entries } : Object.fromEntries(entries);
  };

  const settled = manifests.map((manifest) => settle(stack, manifest));
  // CloudFormation mangles other characters, and would read '{{resolve:' in a manifest's own text as a dynamic reference.
  const document = JSON.stringify(settled.map(encode))
    .replace(/[\u007f-\uffff]|(?<=\{)\{(?=resolve:)/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return { document, tokens, settled };
}

/** A deep copy that keeps tokens as they are, so that the caller's later changes do not count. */
export function snapshot(value: unknown): unknown {
  return rebuild(value, (token) => token);
}

/** Replaces each token whose value is known at synth with that value, which keeps its type. */
function settle(stack: Stack, manifest: unknown): unknown {
  const known = (token: unknown): unknown => {
    const resolved = stack.resolve(token);
    return /"(Ref|Fn::\w+)":|\{\{resolve:/.test(JSON.stringify(resolved) ?? '') ? token : resolved;
  };
  return rebuild(manifest, (token) => {
    const parts = typeof token === 'string' ? fragmentsOf(token) : [token];
    const values = parts.map((part) => Token.isUnresolved(part) ? known(part) : part);
    return values.length === 1 ? values[0] : values.join('');
  });
}

function rebuild(value: unknown, onToken: (token: unknown) => unknown): unknown {
  if (Token.isUnresolved(value)) {
    return onToken(value);
  }
  if (typeof value !== 'object' || value === null) {
    return value;
  }
  if (value instanceof Date) {
    return value.toISOString();
  }
  if (Array.isArray(value)) {
    return value.map((item) => rebuild(item, onToken)).filter((item) => item !== undefined);
  }
  const entries = Object.entries(value).map(([key, field]) => [rebuild(key, onToken), rebuild(field, onToken)]);
  return Object.fromEntries(entries.filter(([, field]) => field !== undefined));
}

/** A string's literal runs, and each of its tokens as a string of its own. */
function fragmentsOf(text: string): string[] {
  const fragments = Tokenization.reverseString(text).mapTokens({ mapToken: (token) => Token.asString(token) });
  return [fragments.join({ join: (left, right) => [left ?? [], right ?? []].flat() })].flat();
}
