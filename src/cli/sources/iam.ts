import { GetUserCommand, IAMClient, paginateListRoles } from '@aws-sdk/client-iam';
import { parsePrincipalArn, principalKey } from '../../contract/arn';
import { ClusterAccess, isKnown, sortedSet } from '../../review/model/access';
import { IamLookup, IamPrincipal, NO_IAM_LOOKUP } from '../../review/model/iam';
import { AwsOptions, callAws, clientConfig, collect, concurrently } from '../aws';
import { CliError } from '../errors';
import { say } from '../output/terminal';

/** Looks up the roles and users that a cluster's entries and rows name. IAM answers only for the caller's account, which is the cluster's. */
export async function readIam({ account, entries, rows }: ClusterAccess, options: AwsOptions): Promise<IamLookup> {
  const client = new IAMClient(clientConfig(options));
  const parse = (arn: string): { kind: string; name: string } | undefined => {
    const parsed = parsePrincipalArn(arn.toLowerCase());
    return !isKnown(arn) || 'problem' in parsed || parsed.account !== account || parsed.kind === 'root' ? undefined : parsed;
  };
  const named = [...entries, ...rows].flatMap(({ arn }) => parse(arn) ?? []);
  const principals = await callAws(`look up the roles and users of ${account}`, async () => [
    // One listing, because IAM throttles a call for each of thousands of roles.
    ...named.some(({ kind }) => kind === 'role') ? await collect(paginateListRoles({ client, pageSize: 1000 }, {}), (page) => page.Roles) : [],
    ...await concurrently(sortedSet(named.filter(({ kind }) => kind === 'user').map(({ name }) => name)), (UserName) =>
      client.send(new GetUserCommand({ UserName })).then(({ User }) => User, (error: Error) => {
        if (!error.name.startsWith('NoSuchEntity')) {
          throw error;
        }
      })),
  ]);
  const found = new Map(principals.flatMap((each): [string, IamPrincipal][] =>
    (each ? [[principalKey(each.Arn!), { arn: each.Arn!, createdAt: each.CreateDate! }]] : [])));
  return (arn) => (parse(arn) ? found.get(principalKey(arn)) ?? 'gone' : undefined);
}

/** For a check that is still worth making without IAM. */
export function readIamOrWarn(cluster: ClusterAccess, options: AwsOptions): Promise<IamLookup> {
  return readIam(cluster, options).catch((error) => {
    if (!(error instanceof CliError)) {
      throw error;
    }
    say(`warning: Deleted and recreated roles are not recognised. ${error.message}`);
    return NO_IAM_LOOKUP;
  });
}
