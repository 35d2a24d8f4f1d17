/** A plan as it is shown: field by field, and with no value that came from a Secret. */
import { isDeepStrictEqual } from 'node:util';
import type { Plan } from './planner';
import { ANNOTATIONS, OWNER_LABEL, PlannedChange, identityOf } from '../../apply';
import { KubeObject, ObjectRef, describeRef, toJson } from '../../kube';
import { masker } from '../generate/mask';

/** The format of Report. Within one version, add and never change. */
const PLAN_VERSION = 1;
const HIDDEN = '***';
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const MAX_SHOWN_LENGTH = 200;
const SIGNS: Record<PlannedChange['action'], string> = { Create: '+', Update: '~', Recreate: '!', Delete: '-', Orphan: '?' };

/** `before` is absent for a field that is added, and `after` for one that is removed. */
export interface FieldChange {
  /** A JSON pointer. */
  readonly path: string;
  readonly before?: unknown;
  readonly after?: unknown;
}

export interface Report extends Pick<Plan, 'component' | 'identity' | 'revision' | 'operation' | 'hooks'> {
  readonly version: number;
  readonly changes: { readonly action: PlannedChange['action']; readonly ref: ObjectRef; readonly fields: FieldChange[] }[];
}

export function reportOf({ changes, secrets, hasUnknownSecrets, ...plan }: Plan): Report {
  const mask = masker(secrets);
  const shown = (value: unknown, hidden: boolean): unknown => {
    if (value === undefined || (typeof value === 'object' && value !== null)) {
      return value;
    }
    const masked = hidden ? HIDDEN : mask(String(value));
    return masked === String(value) ? value : masked;
  };
  const reported = changes.flatMap(({ action, ref, before, after }) => {
    const all = after ? differences(content(before), content(after), '') : [];
    const fields = all.map((field) => {
      const isSecret = ref.kind === 'Secret' && /^\/(data|stringData)\//.test(field.path);
      return { path: field.path, before: shown(field.before, isSecret || hasUnknownSecrets), after: shown(field.after, isSecret) };
    });
    return action === 'Update' && fields.length === 0 ? [] : [{ action, ref, fields }];
  });
  return { version: PLAN_VERSION, ...plan, changes: reported.sort((a, b) => identityOf(a.ref) < identityOf(b.ref) ? -1 : 1) };
}

export function formatReport({ component, identity, revision, operation, changes, hooks }: Report): string {
  const text = (value: unknown): string => {
    const json = value === undefined ? '(none)' : toJson(value);
    return json.length > MAX_SHOWN_LENGTH ? `${json.slice(0, MAX_SHOWN_LENGTH)}...` : json;
  };
  const lines = [`Component ${component}, as ${identity ?? 'yourself'}: ${operation ? `${operation} to` : 'stays at'} revision ${revision}`];
  for (const { action, ref, fields } of changes) {
    lines.push(`${SIGNS[action]} ${action.toLowerCase()} ${describeRef(ref)}`);
    lines.push(...action === 'Create' ? [] : fields.map(({ path, before, after }) => `    ${path}: ${text(before)} -> ${text(after)}`));
  }
  lines.push(...hooks.map(({ event, ref }) => `> run the ${event} hook ${describeRef(ref)}`));
  return `${(lines.length > 1 ? lines : [...lines, 'No changes.']).join('\n')}\n`;
}

/** Without what the API server and the operator keep for themselves. */
function content(object: KubeObject | undefined): object | undefined {
  if (!object) {
    return undefined;
  }
  const { labels, annotations, finalizers, ownerReferences } = object.metadata;
  const own = [ANNOTATIONS.owner, ANNOTATIONS.digest, LAST_APPLIED];
  const metadata = { labels: without(labels, [OWNER_LABEL]), annotations: without(annotations, own), finalizers, ownerReferences };
  return { ...without(object, ['apiVersion', 'kind', 'status']), metadata };
}

function without(map: object | undefined, keys: string[]): object | undefined {
  const rest = Object.entries(map ?? {}).filter(([key]) => !keys.includes(key));
  return rest.length > 0 ? Object.fromEntries(rest) : undefined;
}

/** Each changed scalar, and each empty map or list that comes or goes. */
function differences(before: any, after: any, path: string): FieldChange[] {
  if (isDeepStrictEqual(before, after)) {
    return [];
  }
  const keysOf = (value: unknown): string[] => typeof value === 'object' && value !== null ? Object.keys(value) : [];
  const [old, wanted] = [keysOf(before), keysOf(after)];
  if (old.length + wanted.length === 0) {
    return [{ path, before, after }];
  }
  return [...new Set([...old, ...wanted])].flatMap((key) => {
    const step = key.replaceAll('~', '~0').replaceAll('/', '~1');
    return differences(old.length > 0 ? before[key] : undefined, wanted.length > 0 ? after[key] : undefined, `${path}/${step}`);
  });
}
