import { LineProgram } from './line-program';
import { AwsAuth, Mapping } from '../aws/aws-auth';
import { AwsError } from '../aws/service';
import { tool } from '../tools/installer';

interface Row {
  readonly arn: string;
  readonly username: string;
  readonly groups: string[] | null;
}

interface Answer {
  readonly roles?: Row[];
  readonly users?: Row[];
  readonly accounts?: string[];
  readonly accessKeyId?: string;
  readonly error?: string;
}

/** The real aws-iam-authenticator's parser of aws-auth, and its verifier of tokens. */
export class IamAuthenticator {
  private readonly program: LineProgram;

  /** The verifier's calls to STS go to `stsUrl`, with the presigned URL in the header `presigned-url`. */
  public constructor(stsUrl: () => string) {
    this.program = new LineProgram(() => [tool('iam-authenticator'), stsUrl()]);
  }

  /** As the authenticator does, it keeps whatever it could read beside an error. */
  public async parse(data: Record<string, string> = {}): Promise<{ awsAuth: AwsAuth; error?: string }> {
    const { roles, users, accounts, error } = await this.program.ask<Answer>({ data });
    return { awsAuth: { roles: byArn(roles), users: byArn(users), accounts: new Set(accounts) }, error };
  }

  /** The access key that signed the token. */
  public async verify(token: string, cluster: string, region: string): Promise<string> {
    const { accessKeyId, error } = await this.program.ask<Answer>({ token, cluster, region });
    if (error !== undefined) {
      throw new AwsError('InvalidToken', error, 401);
    }
    return accessKeyId!;
  }

  public stop(): void {
    this.program.stop();
  }
}

function byArn(rows: Row[] = []): Map<string, Mapping> {
  return new Map(rows.map(({ arn, username, groups }) => [arn.toLowerCase(), { username, groups: groups ?? [] }]));
}
