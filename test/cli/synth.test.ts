import { execFile } from 'node:child_process';
import * as fs from 'node:fs';
import * as http from 'node:http';
import { AddressInfo } from 'node:net';
import * as path from 'node:path';
import { HEAD, saved } from '../eksctl/file';

const CLI = path.join(__dirname, '../../assets/cli/index.js');
const A = 'arn:aws:iam::111122223333';
const BODY = `nodeGroups: [{name: ng, privateNetworking: true}]
iamIdentityMappings: [{arn: '${A}:role/ops', groups: [system:masters]}]
`;

async function synth(body: string, args: string[] = [], env = {}) {
  const file = saved(HEAD + body);
  const out = path.join(path.dirname(file), 'out');
  const result = await new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) => {
    execFile(process.execPath, [CLI, 'synth', file, '--out', out, ...args], { env: { ...process.env, ...env } },
      (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr }));
  });
  const json = (name: string) => JSON.parse(fs.readFileSync(path.join(out, name), 'utf8'));
  const ofType = (stack: string, type: string) =>
    Object.values<any>(json(`${stack}.template.json`).Resources).filter(({ Type }) => Type === type).map(({ Properties }) => Properties);
  return { ...result, json, ofType };
}

test('writes an assembly with no account and no lookup', async () => {
  const { code, stdout, stderr, json } = await synth(BODY);
  expect({ code, stdout }).toEqual({ code: 0, stdout: 'eks-access-cluster-shop: 37 resources (access entries: 2, Lambda functions: 0)\n' });
  expect(stderr).toMatch(/^Deploy it with: npx cdk deploy --app /m);
  const manifest = json('manifest.json');
  expect([manifest.missing, manifest.artifacts['eks-access-cluster-shop'].environment]).toEqual([undefined, 'aws://unknown-account/eu-west-1']);
});

test('lists what is unsupported, and goes on only when told to', async () => {
  const refused = await synth(`${BODY}gitops: {flux: {owner: a}}`);
  expect(refused).toMatchObject({ code: 2, stdout: '', stderr: expect.stringMatching(/cluster.yaml:8: gitops: [^]*--ignore-unsupported/) });
  expect(refused.stderr).not.toMatch(/\n\s+at /);
  expect(await synth(`${BODY}gitops: {flux: {owner: a}}`, ['--ignore-unsupported']))
    .toMatchObject({ code: 0, stderr: expect.stringMatching(/^warning: Ignored: .*cluster.yaml:8: gitops/) });
});

test.each([
  ['accessConfig: {authenticationMode: CONFIG_MAP}', [], /CONFIG_MAP needs an --admin-role/],
  ['', ['--admin-role', 'admin'], /--admin-role 'admin' is not an ARN/],
  ['accessConfig: {bootstrapClusterCreatorAdminPermissions: false}', [], /Nobody could administer/],
])('explains %j %j with no stack trace', async (body, args, message) => {
  const { code, stderr } = await synth(body, args);
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringMatching(message) });
  expect(stderr).not.toMatch(/\n\s+at /);
});

describe('--existing', () => {
  const subnet = (id: string, isPublic: boolean) =>
    `<item><subnetId>${id}</subnetId><availabilityZone>eu-west-1a</availabilityZone><mapPublicIpOnLaunch>${isPublic}</mapPublicIpOnLaunch></item>`;
  let mode: string | undefined;
  const server = http.createServer((request, response) => {
    if (request.method === 'POST') {
      response.end(`<DescribeSubnetsResponse><subnetSet>${subnet('subnet-p', true)}${subnet('subnet-a', false)}</subnetSet></DescribeSubnetsResponse>`);
    } else if (mode && request.url === '/clusters/shop') {
      response.end(JSON.stringify({
        cluster: {
          arn: 'arn:aws:eks:eu-west-1:111122223333:cluster/shop',
          version: '1.33',
          endpoint: 'https://shop.example.com',
          certificateAuthority: { data: 'Q0E=' },
          accessConfig: { authenticationMode: mode },
          kubernetesNetworkConfig: { serviceIpv4Cidr: '10.100.0.0/16' },
          resourcesVpcConfig: { vpcId: 'vpc-1', subnetIds: ['subnet-p', 'subnet-a'], clusterSecurityGroupId: 'sg-1', endpointPublicAccess: true },
        },
      }));
    } else {
      response.writeHead(404, { 'x-amzn-errortype': 'ResourceNotFoundException' }).end('{}');
    }
  });
  beforeAll((done) => void server.listen(0, '127.0.0.1', done));
  afterAll((done) => void server.close(done));
  const existing = (live: string | undefined, ...args: string[]) => {
    mode = live;
    const endpoint = { AWS_ENDPOINT_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
    return synth(`${BODY}addons: [{name: coredns}]`, ['--existing', ...args], endpoint);
  };
  const STACK = 'eks-access-on-shop';

  test("adds only nodes and access, as entries, in the cluster's own subnets", async () => {
    const { code, stderr, ofType } = await existing('API');
    expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining('addons: this is left alone') });
    expect([ofType(STACK, 'AWS::EKS::Cluster'), ofType(STACK, 'AWS::EKS::Addon')]).toEqual([[], []]);
    expect(ofType(STACK, 'AWS::EKS::AccessEntry').map(({ Type }) => Type)).toEqual(['EC2_LINUX', 'STANDARD']);
    expect(ofType(STACK, 'AWS::AutoScaling::AutoScalingGroup')[0].VPCZoneIdentifier).toEqual(['subnet-a']);
  });

  test('falls back to aws-auth if that is the live mode', async () => {
    const { ofType } = await existing('CONFIG_MAP', '--admin-role', `${A}:role/admin`);
    expect(ofType(STACK, 'AWS::EKS::AccessEntry')).toEqual([]);
    expect(ofType(STACK, 'Custom::EksAccessAwsAuth').map(({ DeclaredMode }) => DeclaredMode)).toEqual(['CONFIG_MAP', 'CONFIG_MAP']);
  });

  test('says so if there is no such cluster', async () => {
    expect(await existing(undefined)).toMatchObject({ code: 2, stderr: expect.stringContaining('There is no cluster shop in eu-west-1') });
  });
});
