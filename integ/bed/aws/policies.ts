import { NotModelled, onlyKnown } from './service';

type OneOrMore = string | string[];

export interface Statement {
  readonly Sid?: string;
  readonly Effect: 'Allow' | 'Deny';
  readonly Action?: OneOrMore;
  readonly NotAction?: OneOrMore;
  readonly Resource?: OneOrMore;
  readonly NotResource?: OneOrMore;
  readonly Principal?: '*' | { AWS?: OneOrMore; Service?: OneOrMore; Federated?: OneOrMore };
  readonly Condition?: Record<string, Record<string, OneOrMore>>;
}

export type ConditionKeys = Record<string, string | undefined>;

export function statementsOf(document: string | { Statement: Statement | Statement[] }): Statement[] {
  const statements: Statement[] = [(typeof document === 'string' ? JSON.parse(document) : document).Statement].flat();
  const fields = ['Sid', 'Effect', 'Action', 'NotAction', 'Resource', 'NotResource', 'Principal', 'Condition'];
  statements.forEach((each) => onlyKnown('a policy statement', each, fields));
  return statements;
}

/** Whether a statement that `concerns` picks allows the action, and none denies it. */
export function allows(statements: Statement[], action: string, keys: ConditionKeys, concerns: (statement: Statement) => boolean): boolean {
  const effects = statements
    .filter((each) => covers(each.Action, each.NotAction, action, 'i') && concerns(each) && conditionsHold(each, keys))
    .map((each) => each.Effect);
  return effects.includes('Allow') && !effects.includes('Deny');
}

/** Reads a field such as `Action` together with its `NotAction`. */
export function covers(patterns: OneOrMore | undefined, exceptions: OneOrMore | undefined, value: string, flags: string = ''): boolean {
  return exceptions === undefined ? matches(patterns, value, flags) : !matches(exceptions, value, flags);
}

/** Matches with `*` and `?`. */
export function matches(patterns: OneOrMore | undefined, value: string, flags: string = ''): boolean {
  return [patterns ?? []].flat().some((pattern) => {
    const source = pattern.replace(/[.+^${}()|[\]\\]/g, '\\$&').replace(/\*/g, '.*').replace(/\?/g, '.');
    return new RegExp(`^${source}$`, flags).test(value);
  });
}

function conditionsHold(statement: Statement, keys: ConditionKeys): boolean {
  return Object.entries(statement.Condition ?? {}).every(([operator, tests]) => Object.entries(tests).every(([key, wanted]) => {
    const known = Object.keys(keys).find((name) => name.toLowerCase() === key.toLowerCase());
    // A tag that is not set is simply absent.
    if (known === undefined && !/:(Principal|Resource|Request)Tag\//i.test(key)) {
      throw new NotModelled(`the condition key ${key} for ${statement.Action}`);
    }
    const value = keys[known ?? key];
    switch (operator) {
      case 'StringEquals':
        return value !== undefined && [wanted].flat().includes(value);
      case 'StringNotEquals':
        return value === undefined || ![wanted].flat().includes(value);
      case 'Null':
        return String(value === undefined) === String(wanted);
      case 'StringLike':
      case 'ArnLike':
      case 'ArnEquals':
        return value !== undefined && matches(wanted, value);
      default:
        throw new NotModelled(`the condition operator ${operator}`);
    }
  }));
}
