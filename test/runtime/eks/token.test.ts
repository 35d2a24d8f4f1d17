import { STSClient } from '@aws-sdk/client-sts';
import { verifyBearerToken } from '../../../integ/bed/aws/bearer-token';
import { Iam } from '../../../integ/bed/aws/iam';
import { bearerToken } from '../../../src/runtime/eks';

test.each(['addRole', 'addUser'] as const)('a token is valid for its own cluster alone (%s)', async (add) => {
  const iam = new Iam();
  const session = iam.signIn(iam[add]({ name: 'dev' }).arn);
  const token = await bearerToken(new STSClient({ credentials: { ...session } }), 'prod');
  expect(verifyBearerToken(iam, token, 'prod')).toBe(session);
  expect(() => verifyBearerToken(iam, token, 'test')).toThrow('signature');
});

test.each([
  ['eu-west-1', 'sts.eu-west-1.amazonaws.com'],
  ['cn-north-1', 'sts.cn-north-1.amazonaws.com.cn'],
  ['us-gov-west-1', 'sts.us-gov-west-1.amazonaws.com'],
  ['us-iso-east-1', 'sts.us-iso-east-1.c2s.ic.gov'],
  ['eusc-de-east-1', 'sts.eusc-de-east-1.amazonaws.eu'],
])('a token for %s names %s, whatever endpoint is configured', async (region, host) => {
  const token = await bearerToken(new STSClient({ region, endpoint: 'http://127.0.0.1:1' }), 'prod');
  const url = new URL(Buffer.from(token.slice('k8s-aws-v1.'.length), 'base64url').toString());
  expect([url.origin, url.searchParams.get('X-Amz-Credential')]).toEqual([`https://${host}`, expect.stringContaining(`/${region}/sts/`)]);
});
