import { AssumeRoleCommand, STSClient } from '@aws-sdk/client-sts';
import { SignatureV4 } from '@smithy/signature-v4';

export interface AwsCredentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
}

/** Signing a token takes no permission, so the session gets none that matters, whatever the role itself may do in AWS. */
const SESSION_POLICY = { Version: '2012-10-17', Statement: [{ Effect: 'Allow', Action: 'sts:GetCallerIdentity', Resource: '*' }] };
const SHORTEST_SESSION_SECONDS = 900;

export interface TokenOptions {
  /** Default: those of the STS client. */
  readonly credentials?: AwsCredentials;
  readonly now?: Date;
}

/** Signs a token that EKS accepts for 15 minutes. It makes no call. */
export async function bearerToken(sts: STSClient, clusterName: string, { credentials, now }: TokenOptions = {}): Promise<string> {
  const region = await sts.config.region();
  // It is the authenticator that calls this address, and it accepts only STS's own, so a configured endpoint must not count.
  const { url } = sts.config.endpointProvider({ Region: region, UseFIPS: false, UseDualStack: false, UseGlobalEndpoint: false });
  const signer = new SignatureV4({ service: 'sts', region, sha256: sts.config.sha256, credentials: credentials ?? sts.config.credentials });
  const { query } = await signer.presign({
    method: 'GET',
    protocol: 'https:',
    hostname: url.hostname,
    path: '/',
    query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
    headers: { 'host': url.hostname, 'x-k8s-aws-id': clusterName },
  }, { expiresIn: 60, signingDate: now });
  const parameters = Object.entries(query!).map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`);
  return `k8s-aws-v1.${Buffer.from(`https://${url.hostname}/?${parameters.join('&')}`).toString('base64url')}`;
}

/** Credentials of the role that are good for signing tokens and for nothing else. */
export async function assumeForTokens(sts: STSClient, roleArn: string, sessionName: string, abortSignal?: AbortSignal): Promise<AwsCredentials> {
  const { Credentials: session } = await sts.send(new AssumeRoleCommand({
    RoleArn: roleArn,
    RoleSessionName: sessionName,
    DurationSeconds: SHORTEST_SESSION_SECONDS,
    Policy: JSON.stringify(SESSION_POLICY),
  }), { abortSignal });
  return { accessKeyId: session!.AccessKeyId!, secretAccessKey: session!.SecretAccessKey!, sessionToken: session!.SessionToken };
}
