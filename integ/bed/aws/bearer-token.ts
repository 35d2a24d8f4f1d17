import { Iam, Session } from './iam';
import { AwsError, HttpRequest, REGION } from './service';
import { signature } from './signature';

const PREFIX = 'k8s-aws-v1.';
const LIFETIME_MS = 15 * 60_000;
const SIGNED_HEADERS = 'host;x-k8s-aws-id';
const PARAMETERS = /^(Action|Version|X-Amz-(Algorithm|Credential|Date|Expires|Security-Token|Signature|SignedHeaders))$/;

/** What `aws eks get-token` prints. */
export function bearerToken(session: Session, clusterName: string, now: Date = new Date()): string {
  const date = now.toISOString().replace(/[-:]|\.\d+/g, '');
  const scope = `${date.slice(0, 8)}/${REGION}/sts/aws4_request`;
  const url = new URL(`https://sts.${REGION}.amazonaws.com/`);
  url.search = new URLSearchParams({
    'Action': 'GetCallerIdentity',
    'Version': '2011-06-15',
    'X-Amz-Algorithm': 'AWS4-HMAC-SHA256',
    'X-Amz-Credential': `${session.accessKeyId}/${scope}`,
    'X-Amz-Date': date,
    'X-Amz-Expires': '60',
    'X-Amz-SignedHeaders': SIGNED_HEADERS,
    ...session.sessionToken ? { 'X-Amz-Security-Token': session.sessionToken } : {},
  }).toString();
  url.searchParams.set('X-Amz-Signature', signature(requestTo(url, clusterName), SIGNED_HEADERS, date, scope, session.secretAccessKey));
  return PREFIX + Buffer.from(url.href).toString('base64url');
}

/** Whose token this is. Throws an `AwsError` that says what is wrong with it. */
export function verifyBearerToken(iam: Iam, token: string, clusterName: string): Session {
  const encoded = token.slice(PREFIX.length);
  const text = Buffer.from(encoded, 'base64url').toString();
  check(token.length <= 4096, 'is over 4,096 bytes');
  check(token.startsWith(PREFIX) && /^[\w-]+$/.test(encoded) && URL.canParse(text), 'is not the prefix and a URL in base64url without padding');
  const url = new URL(text);
  const host = /^https:\/\/sts\.(?:([a-z\d-]+)\.)?amazonaws\.com\/$/.exec(url.origin + url.pathname);
  check(host !== null, 'does not name STS');
  const names = [...url.searchParams.keys()];
  check(names.every((name) => PARAMETERS.test(name)) && new Set(names).size === names.length, 'has an unknown or repeated parameter');
  const query = Object.fromEntries(url.searchParams);
  check(query.Action === 'GetCallerIdentity' && query.Version === '2011-06-15', 'is not for GetCallerIdentity');
  check(query['X-Amz-SignedHeaders'] === SIGNED_HEADERS, `does not sign exactly ${SIGNED_HEADERS}`);
  check(/^\d+$/.test(query['X-Amz-Expires']) && Number(query['X-Amz-Expires']) <= 900, 'has no X-Amz-Expires from 0 to 900');
  check(query['X-Amz-Credential']?.endsWith(`/${host![1] ?? 'us-east-1'}/sts/aws4_request`), 'is signed for another region or service');
  const date = query['X-Amz-Date'] ?? '';
  const signedAt = Date.parse(date.replace(/^(....)(..)(..)T(..)(..)(..)Z$/, '$1-$2-$3T$4:$5:$6Z'));
  check(Math.abs(Date.now() - signedAt) <= LIFETIME_MS, 'has expired');
  return iam.verify(requestTo(url, clusterName), {
    credential: query['X-Amz-Credential'],
    signedHeaders: SIGNED_HEADERS,
    signature: query['X-Amz-Signature'],
    sessionToken: query['X-Amz-Security-Token'],
    date,
  });
}

function requestTo(url: URL, clusterName: string): HttpRequest {
  return { method: 'GET', url, headers: { 'host': url.host, 'x-k8s-aws-id': clusterName }, body: Buffer.alloc(0) };
}

function check(holds: boolean, problem: string): void {
  if (!holds) {
    throw new AwsError('InvalidToken', `The token ${problem}.`, 401);
  }
}
