import type { Connection } from './connections';
import { serviceAccountOf } from './identity';

export interface AwsCredentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
}

const ROLE_ANNOTATION = 'eks.amazonaws.com/role-arn';
const SESSION_SECONDS = 900;
const RENEW_AFTER_MS = 600_000;
const TIMEOUT_MS = 20_000;

/**
 * A tenant's own AWS identity, by IAM roles for service accounts.
 *
 * The service account asks for its own web identity token, the role's trust policy decides, and the operator's AWS credentials play no part.
 */
export class AwsIdentity {
  private session?: { readonly credentials: AwsCredentials; readonly madeAt: number };

  /** @param roleArn by default, the role in the service account's annotation */
  public constructor(private readonly local: Connection, private readonly region: string, private readonly roleArn?: string) {}

  /** They last for at least five minutes more. */
  public async credentials(): Promise<AwsCredentials> {
    if (!this.session || Date.now() - this.session.madeAt > RENEW_AFTER_MS) {
      this.session = { madeAt: Date.now(), credentials: await this.assume() };
    }
    return this.session.credentials;
  }

  private async assume(): Promise<AwsCredentials> {
    const { client, user } = this.local;
    const account = serviceAccountOf(user ?? '');
    if (!account) {
      throw new Error('only a service account can assume a role. Set spec.serviceAccountName');
    }
    const roleArn = this.roleArn ?? (await client.get({ apiVersion: 'v1', kind: 'ServiceAccount', ...account }))?.metadata.annotations?.[ROLE_ANNOTATION];
    if (!roleArn) {
      throw new Error(`${user} has no role. Give roleArn, or annotate the service account with ${ROLE_ANNOTATION}`);
    }
    const { status } = await client.request<{ status: { token: string } }>({
      method: 'POST',
      path: `/api/v1/namespaces/${account.namespace}/serviceaccounts/${account.name}/token`,
      body: { spec: { audiences: ['sts.amazonaws.com'], expirationSeconds: 600 } },
    });
    // Loaded on first use: most operators never need the AWS SDK in memory.
    const { AssumeRoleWithWebIdentityCommand, STSClient } = await import('@aws-sdk/client-sts');
    const credentials = (): Promise<never> => Promise.reject(new Error("The operator's own AWS credentials are never used."));
    const sts = new STSClient({ region: this.region, credentials });
    try {
      const { Credentials: session } = await sts.send(new AssumeRoleWithWebIdentityCommand({
        RoleArn: roleArn,
        RoleSessionName: `${account.namespace}.${account.name}`.slice(0, 64),
        WebIdentityToken: status.token,
        DurationSeconds: SESSION_SECONDS,
      }), { abortSignal: AbortSignal.timeout(TIMEOUT_MS) });
      return { accessKeyId: session!.AccessKeyId!, secretAccessKey: session!.SecretAccessKey!, sessionToken: session!.SessionToken };
    } finally {
      sts.destroy();
    }
  }
}
