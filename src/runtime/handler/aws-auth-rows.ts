import { OwnerChange, ownerChange, revisionOf } from './owner';
import { abandon, inOrder } from './request-log';
import { ResourceHandler, ResourceRequest, ResourceResult, Superseded } from './resource';
import { writeAwsAuth } from './write-aws-auth';
import { awsAuthArn, isAccountId, parsePrincipalArn } from '../../contract/arn';
import { AwsAuthChange, AwsAuthContent, RowRequest, readAwsAuth, readOwnership } from '../../contract/aws-auth';
import { AwsAuthProperties, CLUSTER_ADMINS_GROUP } from '../../contract/resources';

export const awsAuthRows: ResourceHandler<AwsAuthProperties> = async (request, context) => {
  const { ClusterName, DeclaredMode } = request.properties;
  const change = ownerChange(request, contentOf(request.properties));
  const { physicalId } = change;
  const edit = editOf(request, change);
  const notes: string[] = [];
  let data: ResourceResult['data'];
  try {
    const cluster = await context.cluster();
    data = { AuthenticationMode: cluster.mode };
    const declared = DeclaredMode && DeclaredMode !== cluster.mode ? `, not ${DeclaredMode} as the app declares` : '';
    const mode = `The authentication mode of the cluster '${ClusterName}' is ${cluster.mode}${declared}`;
    if (cluster.mode === 'API') {
      const ignored = `${mode}, so it ignores aws-auth`;
      if (!change.leaves) {
        throw new Error(`${ignored}. Declare the mode API, and the same grants become access entries`);
      }
      return { physicalId, note: ignored };
    }
    if (declared) {
      notes.push(`${mode}. The rows work in both, but declare ${cluster.mode}`);
    }
    const client = await context.connect(cluster);
    const options = { signal: context.signal, willWrite: () => context.willWrite(physicalId) };
    // In the dual mode the creator has an access entry, which hides any row.
    const [adminArn] = cluster.mode === 'CONFIG_MAP' ? rowArn(context.adminRoleArn ?? '') : [];
    await inOrder(client, context, request, change, async ({ leaves, releases }) => {
      const own = leaves === change.leaves ? edit : {};
      const written = await context.retry(() => writeAwsAuth(client, { ...own, release: releases, adminArn }, options));
      const left = leaves ? leftBehind(request.properties, written) : [];
      if (left.length > 0) {
        notes.push(`Still in aws-auth, because someone else wrote or changed their rows, or removed the record of owners: ${left.join(', ')}`);
      }
    });
  } catch (error) {
    if (!change.unchanged || error instanceof Superseded) {
      throw error;
    }
    notes.push(`The rows have not changed, and could not be checked: ${(error as Error).message}`);
  }
  return { physicalId, data, note: notes.join('. ') };
};
awsAuthRows.abandon = abandon;

function contentOf({ ClusterName, Rows = [], Accounts = [] }: AwsAuthProperties): unknown {
  const rows = Rows.map(({ Arn, Username, Groups = [] }) => JSON.stringify([Arn, Username, [...Groups].sort()])).sort();
  return [ClusterName, rows, [...Accounts].sort()];
}

function editOf({ properties, oldProperties }: ResourceRequest<AwsAuthProperties>, change: OwnerChange): AwsAuthChange {
  const { leaves, owner, current, unchanged } = change;
  if (leaves) {
    const admins = (properties.Rows ?? []).filter(({ Groups }) => Groups?.includes(CLUSTER_ADMINS_GROUP));
    return { formerAdmins: admins.flatMap(({ Arn }) => rowArn(Arn)) };
  }
  const claim = { owner, rows: rowsOf(properties), accounts: accountsOf(properties) };
  const replaces = !unchanged && oldProperties?.ClusterName === properties.ClusterName && revisionOf(contentOf(oldProperties)) === current?.revision;
  return { claim, predecessor: replaces ? { owner: current!, rows: rowsOf(oldProperties) } : undefined };
}

/** What a deleted resource declared that is still there, and that no stack accounts for. Whoever revoked it would want to know. */
function leftBehind({ Rows = [], Accounts = [] }: AwsAuthProperties, { data, annotations }: AwsAuthContent): string[] {
  const owned = readOwnership(annotations);
  const { rows, accounts } = readAwsAuth(data);
  const live = new Map(rows.map((row) => [row.arn.toLowerCase(), row]));
  const principals = Rows.flatMap(({ Arn, Groups = [] }) => rowArn(Arn).flatMap((arn) => {
    const [row, claims] = [live.get(arn.toLowerCase()), owned.rows.get(arn.toLowerCase())?.claims];
    const groups = Groups.filter((group) => row?.groups.includes(group) && !claims?.some((claim) => claim.groups.includes(group)));
    if (groups.length > 0) {
      return [`${arn} (in ${groups.join(' and ')})`];
    }
    return row && !claims ? [arn] : [];
  }));
  return [...principals, ...Accounts.filter((id) => accounts.includes(id) && !owned.accounts.has(id))];
}

/** None if it is not a principal's. */
function rowArn(arn: string): string[] {
  const parsed = parsePrincipalArn(arn);
  return 'problem' in parsed ? [] : [awsAuthArn(parsed)];
}

/** Tokens have values by now, so two rows may turn out to be for one principal. */
function rowsOf({ Rows = [] }: AwsAuthProperties): RowRequest[] {
  const rows = new Map<string, RowRequest>();
  for (const { Arn, Username, Groups = [] } of Rows) {
    const parsed = parsePrincipalArn(Arn);
    if ('problem' in parsed) {
      throw new Error(`A row of aws-auth cannot be written: ${parsed.problem}`);
    }
    const arn = awsAuthArn(parsed);
    if (Username === '' || Groups.includes('')) {
      throw new Error(`${Arn} has an empty ${Username === '' ? 'username' : 'group'}. Give a name, or leave it out`);
    }
    const earlier = rows.get(arn.toLowerCase());
    if (Username && earlier?.username && Username !== earlier.username) {
      throw new Error(`${arn} is given the usernames '${earlier.username}' and '${Username}'. A principal has one: make them the same`);
    }
    rows.set(arn.toLowerCase(), { arn, username: Username ?? earlier?.username, groups: [...new Set([...earlier?.groups ?? [], ...Groups])] });
  }
  return [...rows.values()];
}

function accountsOf({ Accounts = [] }: AwsAuthProperties): string[] {
  const invalid = Accounts.find((account) => !isAccountId(account));
  if (invalid !== undefined) {
    throw new Error(`'${invalid}' is not an account id. Give all 12 digits`);
  }
  return Accounts;
}
