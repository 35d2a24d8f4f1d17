/** Relates JSON pointers to objects, and to the sets in which the API server records who owns which field. */
import { isDeepStrictEqual } from 'node:util';

/** `fieldsV1`: a tree whose keys are `f:NAME` for a field, `k:JSON` for an item of a list, and `.` for the node itself. */
export type FieldSet = { [key: string]: FieldSet };

export function stepsOf(pointer: string): string[] {
  return pointer.split('/').slice(1).map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

export function valueAt(object: any, steps: readonly string[]): unknown {
  return steps.reduce((value, step) => value && Object.hasOwn(value, step) ? value[step] : undefined, object);
}

/** A copy with another value. It makes no list longer. */
export function withValueAt(object: any, [step, ...rest]: readonly string[], value: unknown): any {
  if (step === undefined) {
    return value;
  }
  if (Array.isArray(object)) {
    return object.map((item, index) => String(index) === step ? withValueAt(item, rest, value) : item);
  }
  return object === undefined && /^\d+$/.test(step) ? undefined : { ...object, [step]: withValueAt(object?.[step], rest, value) };
}

/** Whether a key such as `k:{"name":"web"}` stands for an item of a list. */
function namesItem(key: string, item: any): boolean {
  if (key.startsWith('v:')) {
    return isDeepStrictEqual(JSON.parse(key.slice(2)), item);
  }
  // A manifest may leave out a key that has a default, such as a port's protocol.
  return key.startsWith('k:') && Object.entries(JSON.parse(key.slice(2))).every(([name, value]) => (item?.[name] ?? value) === value);
}

/** Divides a set into the part at a place in the live object, and the rest. A part with nothing in it is undefined. */
export function divide(fields: FieldSet, live: any, [step, ...deeper]: readonly string[]): { at?: FieldSet; rest?: FieldSet } {
  const isList = Array.isArray(live);
  const isAtomicList = isList && Object.keys(fields).length === 0;
  if (step === undefined || isAtomicList) {
    return { at: fields };
  }
  const value = valueAt(live, [step]);
  const key = isList ? Object.keys(fields).find((each) => value !== undefined && namesItem(each, value)) : `f:${step}`;
  if (key === undefined || !Object.hasOwn(fields, key)) {
    return { rest: fields };
  }
  const { [key]: inner, ...others } = fields;
  const { at, rest } = divide(inner, value, deeper);
  const remaining = rest ? { ...others, [key]: rest } : others;
  return { at: at && { [key]: at }, rest: Object.keys(remaining).length > 0 ? remaining : undefined };
}

export function unite(a: FieldSet, b: FieldSet): FieldSet {
  const union = { ...a };
  for (const [key, fields] of Object.entries(b)) {
    const other: FieldSet | undefined = union[key];
    // An empty set stands for the field itself, which beside children is written as '.'.
    const mixed = other && (Object.keys(other).length === 0) !== (Object.keys(fields).length === 0);
    union[key] = other ? { ...unite(other, fields), ...mixed && { '.': {} } } : fields;
  }
  return union;
}

/** A copy of the live value without the fields of the set that the manifest lacks. That is what an apply does to its owner's fields. */
export function withoutUnwanted(live: any, fields: FieldSet | undefined, manifest: any): any {
  if (!fields || typeof live !== 'object' || live === null) {
    return fields && manifest === undefined ? undefined : live;
  }
  if (manifest === undefined && ('.' in fields || Object.keys(fields).length === 0)) {
    return undefined;
  }
  if (Array.isArray(live)) {
    return live.flatMap((item) => {
      const key = Object.keys(fields).find((each) => namesItem(each, item));
      const kept = key ? withoutUnwanted(item, fields[key], manifest?.find?.((each: unknown) => namesItem(key, each))) : item;
      return kept === undefined ? [] : [kept];
    });
  }
  return Object.fromEntries(Object.entries(live).map(([name, value]) => [name, withoutUnwanted(value, fields[`f:${name}`], manifest?.[name])]));
}
