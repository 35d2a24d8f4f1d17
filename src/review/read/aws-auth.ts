import { readAwsAuth } from '../../contract/aws-auth';
import { parseManifests } from '../../contract/manifest-yaml';
import { InputError } from '../errors';
import { ConfigMap } from '../model/live';
import { inWords } from '../words';
import { readText, sourceName } from './files';
import { ClusterAccess } from '../model/access';

export type AwsAuthLists = Pick<ClusterAccess, 'rows' | 'accounts' | 'faults'>;

/** A ConfigMap holds 1 MiB, and a dump of it repeats that in an annotation. */
const MAX_FILE_MIB = 4;

/** Braces mean something in YAML, so a placeholder is written with other brackets while aws-auth is read. */
const BRACKETED = /«([^»]*)»/g;

export function awsAuthLists(data: Record<string, unknown> | undefined, placeholders?: RegExp): AwsAuthLists {
  const { rows, accounts, problems } = readAwsAuth(data, placeholders);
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
  const bracketed = JSON.stringify(data ?? {}).replace(/\$\{([^}]*)\}/g, '«$1»');
  const lists = awsAuthLists(JSON.parse(bracketed), BRACKETED);
  return JSON.parse(JSON.stringify(lists).replace(BRACKETED, '${$1}'));
}

/** Finds aws-auth in a manifest or in kubectl's output. It refuses a list that cannot be read, because rows would be missing. */
export function readAwsAuthFile(location: string): ConfigMap {
  const [file, text] = [sourceName(location), readText(location, MAX_FILE_MIB)];
  let documents: ConfigMap[];
  try {
    documents = text.trim() === '' ? [] : parseManifests(Buffer.from(text), file) as ConfigMap[];
  } catch (cause) {
    throw new InputError(`${(cause as Error).message}.`, { cause });
  }
  const objects = documents.flatMap((document) => (Array.isArray(document?.items) ? document.items : document));
  const maps = objects.filter((object) => object?.kind === 'ConfigMap' && (object.metadata?.name ?? 'aws-auth') === 'aws-auth');
  if (maps.length !== 1) {
    const found = objects.map((object) => JSON.stringify({ kind: object?.kind ?? null, name: object?.metadata?.name }));
    const instead = maps.length === 0 && found.length > 0 ? `, only ${inWords(found, 3)}` : '';
    throw new InputError(`${file} holds ${maps.length === 0 ? 'no ConfigMap' : `${maps.length} ConfigMaps`} named aws-auth${instead}. `
      + 'Save it with "kubectl get configmap aws-auth -n kube-system -o yaml".');
  }
  const data = maps[0].data ?? {};
  const stray = Object.keys(maps[0]).find((key) => /^map(Roles|Users|Accounts)$/.test(key));
  if (stray || typeof data !== 'object' || Array.isArray(data)) {
    throw new InputError(`In ${file}, ${stray ?? 'mapRoles, mapUsers and mapAccounts'} must stand under "data:". Check the indentation.`);
  }
  const unreadable = readAwsAuth(data).problems.filter(({ kind }) => kind === 'unreadable');
  if (unreadable.length > 0) {
    throw new InputError(`In ${file}, ${unreadable.map(({ message }) => message).join('. Also, ')}.`);
  }
  return maps[0];
}
