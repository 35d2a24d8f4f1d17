import { parseManifests } from '../../contract/manifest-yaml';
import { readAwsAuth } from '../../contract/aws-auth';
import { CliError } from '../errors';
import { readText, sourceName } from './files';
import { ClusterAccess } from '../model/access';
import { inWords } from '../model/rights';

export type AwsAuthLists = Pick<ClusterAccess, 'rows' | 'accounts' | 'faults'>;

export interface ConfigMap {
  readonly kind?: string;
  readonly metadata?: { readonly name?: string; readonly annotations?: Record<string, string> };
  readonly data?: Record<string, string>;
  readonly items?: ConfigMap[];
}

/** A ConfigMap holds 1 MiB, and a dump of it repeats that in an annotation. */
const LARGEST_FILE_MIB = 4;
const DEEPEST_NESTING = 100;

export function awsAuthLists(data: Record<string, unknown> | undefined): AwsAuthLists {
  const { rows, accounts, problems } = readAwsAuth(data);
  return {
    rows: rows.map(({ key, index, arn, username, groups, status, reason = '' }) => ({
      arn,
      username,
      groups,
      place: `${key}[${index}]`,
      unused: status === 'effective' ? undefined : { status: status === 'dead' ? 'dead' : 'duplicated', reason },
    })),
    accounts: accounts.map((id) => ({ id })),
    faults: problems,
  };
}

/** The same for the `data` in a template, whose ARNs may hold placeholders. */
export function templatedLists(data: Record<string, unknown> | undefined): AwsAuthLists {
  // The reader judges ARNs, so each placeholder passes through it as twelve digits, which are valid as an account and as a name.
  const originals: string[] = [];
  const hide = (found: string): string => String(999999000000 + (originals.includes(found) ? originals.indexOf(found) : originals.push(found) - 1));
  const lists = awsAuthLists(JSON.parse(JSON.stringify(data ?? {}).replace(/\$\{[^}]*\}/g, hide)));
  // Nothing can be said against an ARN of which nothing is known.
  const rows = lists.rows.map((row) => (/^999999\d{6}$/.test(row.arn) ? { ...row, unused: undefined } : row));
  return JSON.parse(JSON.stringify({ ...lists, rows }).replace(/999999(\d{6})/g, (digits, index) => originals[Number(index)] ?? digits));
}

/** Finds aws-auth in a manifest or in kubectl's output. It refuses a list that cannot be read, because rows would be missing. */
export function readAwsAuthFile(location: string): ConfigMap {
  const [file, text] = [sourceName(location), readText(location, LARGEST_FILE_MIB)];
  if (new RegExp(`(?:[[{]\\s*|- ){${DEEPEST_NESTING}}`).test(text)) {
    throw new CliError(`${file} has values that are nested more than ${DEEPEST_NESTING} deep. Give the aws-auth ConfigMap.`);
  }
  let documents: ConfigMap[];
  try {
    documents = text.trim() === '' ? [] : parseManifests(Buffer.from(text), file) as ConfigMap[];
  } catch (cause) {
    throw new CliError(`${(cause as Error).message}.`, undefined, { cause });
  }
  const objects = documents.flatMap((document) => (Array.isArray(document?.items) ? document.items : document));
  const maps = objects.filter((object) => object?.kind === 'ConfigMap' && (object.metadata?.name ?? 'aws-auth') === 'aws-auth');
  if (maps.length !== 1) {
    const found = objects.map((object) => JSON.stringify({ kind: object?.kind ?? null, name: object?.metadata?.name }));
    const instead = maps.length === 0 && found.length > 0 ? `, only ${inWords(found, 3)}` : '';
    throw new CliError(`${file} holds ${maps.length === 0 ? 'no ConfigMap' : `${maps.length} ConfigMaps`} named aws-auth${instead}. `
      + 'Save it with "kubectl get configmap aws-auth -n kube-system -o yaml".');
  }
  const data = maps[0].data ?? {};
  const stray = Object.keys(maps[0]).find((key) => /^map(Roles|Users|Accounts)$/.test(key));
  if (stray || typeof data !== 'object' || Array.isArray(data)) {
    throw new CliError(`In ${file}, ${stray ?? 'mapRoles, mapUsers and mapAccounts'} must stand under "data:". Check the indentation.`);
  }
  const unreadable = readAwsAuth(data).problems.filter(({ kind }) => kind === 'unreadable');
  if (unreadable.length > 0) {
    throw new CliError(`In ${file}, ${unreadable.map(({ message }) => message).join('. Also, ')}.`);
  }
  return maps[0];
}
