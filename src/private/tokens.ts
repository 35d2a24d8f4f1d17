import { CfnResource, Reference, Token, Tokenization } from 'aws-cdk-lib';
import { UNKNOWN } from '../contract/arn';

const STRING_TOKEN = /\$\{Token\[[^\]]*\]\}/g;

/** A string as the rules in contract/ take it: each token is `UNKNOWN`. */
export function masked(value: string): string {
  return value.replace(STRING_TOKEN, UNKNOWN);
}

/** A list as the rules in contract/ take it. A list that is itself a token counts as one unknown item. */
export function maskedList(values: string[]): string[] {
  return Token.isUnresolved(values) ? [UNKNOWN] : values.map(masked);
}

/** The value, if it is known at synth. */
export function literal<T>(value: T | undefined): T | undefined {
  return Token.isUnresolved(value) ? undefined : value;
}

/** The resource in this app of which the whole string is the name or an attribute. */
export function referencedResource(value: string): CfnResource | undefined {
  const fragments = Tokenization.reverseString(value);
  const token = fragments.length === 1 ? fragments.firstToken : undefined;
  return token && Reference.isReference(token) && CfnResource.isCfnResource(token.target) ? token.target : undefined;
}

/** Orders by code unit, so that no template depends on the locale. */
export function compare(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}
