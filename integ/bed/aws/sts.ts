import { Iam, Session, accessDenied, callerKeys } from './iam';
import { Statement, allows, statementsOf } from './policies';
import { AwsError, HttpRequest, NotModelled, Operation, onlyKnown, queryParameters, queryResult } from './service';

/** Serves GetCallerIdentity and AssumeRole. */
export class Sts {
  public constructor(private readonly iam: Iam) {}

  public route(request: HttpRequest, caller: Session): Operation {
    const { action, input } = queryParameters(request);
    switch (action) {
      case 'GetCallerIdentity': {
        const identity = { Arn: caller.arn, UserId: caller.principal.id, Account: caller.principal.account };
        return { action: 'sts:GetCallerIdentity', run: () => queryResult(action, identity) };
      }
      case 'AssumeRole':
        onlyKnown(action, input, ['RoleArn', 'RoleSessionName', 'DurationSeconds', 'ExternalId', 'Policy']);
        return { action: 'sts:AssumeRole', run: () => queryResult(action, this.assumeRole(caller, input)) };
      default:
        throw new NotModelled(`sts:${action}`);
    }
  }

  private assumeRole(caller: Session, input: Record<string, string>): object {
    const seconds = Number(input.DurationSeconds ?? 3600);
    if (!/^[\w+=,.@-]{2,64}$/.test(input.RoleSessionName) || seconds < 900 || seconds > 3600) {
      throw new AwsError('ValidationError', `Invalid roleSessionName '${input.RoleSessionName}' or durationSeconds '${seconds}'`);
    }
    const role = this.iam.find(input.RoleArn);
    const keys = { ...callerKeys(caller), 'sts:ExternalId': input.ExternalId, 'sts:RoleSessionName': input.RoleSessionName };
    const trusts = (...names: string[]): boolean => allows(role?.trust ?? [], 'sts:AssumeRole', keys, (each) => namesOneOf(each, names));
    const { arn, account } = caller.principal;
    // Trust in the principal itself is enough within an account. Trust in its account leaves the decision to its own policies.
    const allowed = (role?.account === account && trusts(arn, '*'))
      || (trusts(arn, '*', account, `arn:aws:iam::${account}:root`) && this.iam.permits(caller, 'sts:AssumeRole', input.RoleArn, keys));
    if (!allowed) {
      throw accessDenied(caller, 'sts:AssumeRole', input.RoleArn);
    }
    const session = this.iam.signIn(input.RoleArn, input.RoleSessionName, input.Policy ? statementsOf(JSON.parse(input.Policy)) : undefined);
    return {
      AssumedRoleUser: { Arn: session.arn, AssumedRoleId: `${session.principal.id}:${session.name}` },
      Credentials: {
        AccessKeyId: session.accessKeyId,
        SecretAccessKey: session.secretAccessKey,
        SessionToken: session.sessionToken,
        Expiration: new Date(Date.now() + seconds * 1000),
      },
    };
  }
}

function namesOneOf({ Principal }: Statement, names: string[]): boolean {
  return [Principal === '*' ? Principal : Principal?.AWS ?? []].flat().some((name) => names.includes(name));
}
