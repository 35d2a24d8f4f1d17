import { YamlDialect } from './dialects';

export type ScalarValue = string | number | bigint | boolean | null;

interface Grammar {
  readonly yes: RegExp;
  readonly no: RegExp;
  readonly integer: RegExp;
  readonly leadingZeroIsOctal: boolean;
  readonly underscores: boolean;
}

/** As Go's libraries read it, with no dates and no base 60. */
const YAML_1_1: Grammar = {
  yes: /^(y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/,
  no: /^(n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/,
  integer: /^[-+]?(\d+|0x[\da-fA-F]+|0o[0-7]+|0b[01]+)$/,
  leadingZeroIsOctal: true,
  underscores: true,
};

const YAML_1_2: Grammar = {
  yes: /^(true|True|TRUE)$/,
  no: /^(false|False|FALSE)$/,
  integer: /^([-+]?\d+|0x[\da-fA-F]+|0o[0-7]+)$/,
  leadingZeroIsOctal: false,
  underscores: false,
};

const NULL = /^(|~|null|Null|NULL)$/;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$/;
const INFINITY = /^[-+]?\.(inf|Inf|INF)$/;
const NOT_A_NUMBER = /^\.(nan|NaN|NAN)$/;
const ID_WITH_LEADING_ZERO = /^0\d{9,}$/;

/** What text without quotes means. */
export function plainScalar(text: string, dialect: Pick<YamlDialect, 'scalars' | 'idsAsText' | 'bigIntegers'> = {}): ScalarValue {
  if (NULL.test(text)) {
    return null;
  }
  if (dialect.scalars === 'text') {
    return text;
  }
  const grammar = dialect.scalars === 'yaml-1.2' ? YAML_1_2 : YAML_1_1;
  if (grammar.yes.test(text)) {
    return true;
  }
  if (grammar.no.test(text)) {
    return false;
  }
  const value = numberOf(text, grammar);
  if (dialect.idsAsText && (typeof value === 'bigint' || ID_WITH_LEADING_ZERO.test(text))) {
    return text;
  }
  if (typeof value === 'bigint' && !dialect.bigIntegers) {
    return Number(value);
  }
  return value ?? text;
}

function numberOf(text: string, grammar: Grammar): number | bigint | undefined {
  if (!/^[-+.\d]/.test(text)) {
    return undefined;
  }
  const digits = grammar.underscores ? text.replaceAll('_', '') : text;
  const sign = text.startsWith('-') ? -1 : 1;
  if (grammar.integer.test(digits)) {
    const unsigned = digits.replace(/^[-+]/, '');
    const isOctal = grammar.leadingZeroIsOctal && /^0[0-7]+$/.test(unsigned);
    const exact = BigInt(sign) * BigInt(isOctal ? `0o${unsigned}` : unsigned);
    return Number.isSafeInteger(Number(exact)) ? Number(exact) : exact;
  }
  if (FLOAT.test(digits)) {
    // Go takes a number that is out of range, such as the commit 12e4567, for text.
    return Number.isFinite(Number(digits)) ? Number(digits) : undefined;
  }
  if (INFINITY.test(text)) {
    return sign * Infinity;
  }
  return NOT_A_NUMBER.test(text) ? NaN : undefined;
}
