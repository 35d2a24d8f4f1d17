import { ownerChange } from './owner';
import { ResourceHandler, ResourceResult } from './resource';
import { awsAuthArn, isAccountId, parsePrincipalArn } from '../../contract/arn';
import { AwsAuthProperties } from '../../contract/resources';
import { writeAwsAuth } from './write-aws-auth';
import { AwsAuthContent, RowRequest, readAwsAuth, readOwnership } from '../../contract/aws-auth';

export const awsAuthRows: ResourceHandler<AwsAuthProperties> = async (request, context) => {
  const { ClusterName, DeclaredMode, Rows = [], Accounts = [] } = request.properties;
  const content = Rows.map(({ Arn, Username, Groups = [] }) => JSON.stringify([Arn, Username, [...Groups].sort()])).sort();
  const { owner, physicalId, unchanged, releases } = ownerChange(request, [ClusterName, content, [...Accounts].sort()]);
  const claim = request.type === 'Delete' ? undefined : { owner, rows: rowsOf(request.properties), accounts: accountsOf(request.properties) };
  const notes: string[] = [];
  let data: ResourceResult['data'];
  try {
    const cluster = await context.cluster();
    data = { AuthenticationMode: cluster.mode };
    const declared = DeclaredMode && DeclaredMode !== cluster.mode ? `, not ${DeclaredMode} as the app declares` : '';
    const mode = `The authentication mode of the cluster '${ClusterName}' is ${cluster.mode}${declared}`;
    if (cluster.mode === 'API') {
      const ignored = `${mode}, so it ignores aws-auth`;
      if (claim) {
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
    const written = await context.retry(() => writeAwsAuth(client, { claim, release: releases, adminArn }, options));
    const left = claim ? [] : leftBehind(request.properties, written);
    if (left.length > 0) {
      notes.push(`Still in aws-auth, because someone else wrote or changed their rows: ${left.join(', ')}`);
    }
  } catch (error) {
    if (!unchanged) {
      throw error;
    }
    notes.push(`The rows have not changed, and could not be checked: ${(error as Error).message}`);
  }
  return { physicalId, data, note: notes.join('. ') };
};

/** Those of a deleted resource who still have access that no stack accounts for. Whoever revoked it would want to know. */
function leftBehind({ Rows = [], Accounts = [] }: AwsAuthProperties, { data, annotations }: AwsAuthContent): string[] {
  const owned = readOwnership(annotations);
  const arns = Rows.flatMap(({ Arn }) => rowArn(Arn));
  const unowned = [...arns.filter((arn) => !owned.rows.has(arn.toLowerCase())), ...Accounts.filter((id) => !owned.accounts.has(id))];
  if (unowned.length === 0) {
    return [];
  }
  const { rows, accounts } = readAwsAuth(data);
  const mapped = new Set([...rows.map(({ arn }) => arn.toLowerCase()), ...accounts]);
  return unowned.filter((name) => mapped.has(name.toLowerCase()));
}

/** None if it is not a principal's. */
function rowArn(arn: string): string[] {
  const parsed = parsePrincipalArn(arn);
  return 'problem' in parsed ? [] : [awsAuthArn(parsed)];
}

/** Tokens have values by now, so two rows may change out to be for one principal. */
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
