const MIB = 1024 * 1024;

/** A manifest may have 200 levels, and may stand in a `List`. */
export const MAX_YAML_DEPTH = 256;
/** What aliases may add to a text when they are written out, in characters. A dialect with larger texts may add that much. */
export const MAX_ALIASED_SIZE = 4 * MIB;

/** How one kind of file is read. With only a size, it is YAML 1.1 as Go's libraries read it. */
export interface YamlDialect {
  readonly maxBytes: number;
  /** For a tenant's text. Parsing holds the thread that serves every tenant, and its time goes by tokens, not by bytes. */
  readonly maxLines?: number;
  /** Aliases may add this much more, as long as the parser's own count finds that they do not multiply. */
  readonly maxRepeatedSize?: number;
  /** `yaml-1.2`: `no` and `1_000` are text, and `0644` is decimal. `text`: everything but null is text. */
  readonly scalars?: 'yaml-1.2' | 'text';
  /** Digits that a number would change stay text: an account id with a leading zero, or an integer beyond 2^53. */
  readonly idsAsText?: boolean;
  /** An integer beyond 2^53 is a bigint. Otherwise it is the nearest number. */
  readonly bigIntegers?: boolean;
  /** A key is read as a value is, so that the key `y` becomes `true`. Otherwise it stays as it was written. */
  readonly typedKeys?: boolean;
  /** Of two equal keys the last counts. Otherwise they are an error. */
  readonly lastKeyWins?: boolean;
  /** A merge key replaces the keys above it, as in the authenticator's parser. */
  readonly mergeOverrides?: boolean;
}

/** A set of manifests becomes one string, and Node holds none longer than 512 MiB. */
export const MANIFEST_YAML: YamlDialect = { maxBytes: 16 * MIB, maxRepeatedSize: 512 * MIB, bigIntegers: true };
export const EKSCTL_YAML: YamlDialect = { maxBytes: MIB, idsAsText: true };
/** An add-on's `configurationValues` are a string that eksctl hands to EKS unread, so `off` stays the word that a schema asks for. */
export const ADDON_VALUES_YAML: YamlDialect = { maxBytes: MIB, idsAsText: true, scalars: 'yaml-1.2' };
export const TEMPLATE_YAML: YamlDialect = { maxBytes: 16 * MIB, idsAsText: true };
export const AWS_AUTH_YAML: YamlDialect = { maxBytes: MIB, lastKeyWins: true, mergeOverrides: true };
export const HELM_VALUES_YAML: YamlDialect = { maxBytes: MIB, maxLines: 25_000, idsAsText: true, typedKeys: true, lastKeyWins: true };
export const KUBECONFIG_YAML: YamlDialect = { maxBytes: MIB / 4, maxLines: 2000, scalars: 'text' };
/** A stored format, whose version 1 reads an annotation's `yes` as text. */
export const PROXY_PARAMETERS_YAML: YamlDialect = { maxBytes: MIB / 8, maxLines: 5000, scalars: 'yaml-1.2' };
