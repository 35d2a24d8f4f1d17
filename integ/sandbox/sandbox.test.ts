/** The unmodified cdk CLI against the sandbox. The tests are the steps of one story. */
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { SandboxSession } from './session';
import { REPOSITORY } from '../bed/tools/installer';

let sandbox;
const app = fs.mkdtempSync(path.join(os.tmpdir(), 'sandbox-app-'));

// What a user's shell may hold. The sandbox's file must override all of it.
const env = {
  PATH: `${path.join(REPOSITORY, 'node_modules/.bin')}:${process.env.PATH}`,
  AWS_PROFILE: 'production',
  AWS_ACCESS_KEY_ID: 'AKIAOFTHEUSER',
  AWS_SECRET_ACCESS_KEY: 'of the user',
  AWS_ENDPOINT_URL_STS: 'http://127.0.0.1:1',
};
const run = (script) => sandbox.run(script, app, env);
const attempt = (script) => sandbox.attempt(script, app, env);
const devMay = async (verb) => (await attempt(`kubectl --context dev auth can-i ${verb} configmaps -n shop`)).output.trim();
const DEPLOY = 'cdk deploy --require-approval never';

beforeAll(async () => {
  sandbox = await SandboxSession.start('--region', 'eu-west-1');
  const command = `tsx --tsconfig ${path.join(REPOSITORY, 'tsconfig.dev.json')} ${path.join(__dirname, 'app.ts')}`;
  fs.writeFileSync(path.join(app, 'cdk.json'), JSON.stringify({ app: command }));
});

afterAll(async () => {
  await sandbox?.interrupt();
  fs.rmSync(app, { recursive: true });
});

test('bootstrap, then lookups and a deployment onto a cluster that exists', async () => {
  expect(await run('sandbox add cluster shop; sandbox add role dev')).toContain('arn:aws:eks:eu-west-1:111122223333:cluster/shop');
  expect(await run('cdk bootstrap')).toContain('Environment aws://111122223333/eu-west-1 bootstrapped');
  const output = await run(DEPLOY);
  expect(output).toMatch(/CREATE_COMPLETE +\| AWS::EKS::AccessEntry/);
  expect(output).not.toContain('Proceeding anyway');

  const keys = Object.keys(JSON.parse(fs.readFileSync(path.join(app, 'cdk.context.json'), 'utf8')));
  expect(keys).toEqual(expect.arrayContaining([expect.stringMatching(/^cc-api-provider:.*AWS\S+EKS/), expect.stringMatching(/^vpc-provider:/)]));
  expect([await devMay('get'), await devMay('create')]).toEqual(['yes', 'no']);
  expect(await run('kubectl get namespace shop -o name')).toBe('namespace/shop\n');
});

test.each([['get', 'later-on', 'yes'], ['delete', 'later-on', 'no'], ['get', 'other', 'no']])(
  'a policy decides whether one may %s in the namespace %s, which does not exist',
  async (verb, namespace, answer) => {
    expect((await attempt(`kubectl --context dev auth can-i ${verb} configmaps -n ${namespace}`)).output.trim()).toBe(answer);
  },
);

test("the user's choice of context outlasts a new principal", async () => {
  expect(await run('kubectl config use-context dev >/dev/null; sandbox add user ann >/dev/null; kubectl config current-context')).toBe('dev\n');
});

test('eks-access runs as the principal of the profile', async () => {
  const report = `node ${path.join(REPOSITORY, 'assets/cli/index.js')} report --cluster shop`;
  expect(await run(report)).toContain('role/dev');
  expect((await attempt(`AWS_PROFILE=dev ${report}`)).output).toContain('eks:DescribeCluster');
});

test('diff reads a change set', async () => {
  const output = await run('cdk diff --method change-set -c variants=edit');
  expect(output.match(/^\[.\] AWS::\S+/gm)).toEqual(['[~] AWS::EKS::AccessEntry']);
  expect(output).not.toMatch(/replacement\)| replace$/m);
});

test('a failed deployment names its cause, and can be left as it is until cdk rollback', async () => {
  const { status, output } = await attempt(`${DEPLOY} --no-rollback -c variants=edit,missing`);
  expect([status, await devMay('create')]).toEqual([1, 'yes']);
  expect(output).toContain('The specified principalArn is invalid');
  await run('cdk rollback --app cdk.out');
  expect(await devMay('create')).toBe('no');
});

test('import takes over a role that exists', async () => {
  fs.writeFileSync(path.join(app, 'mapping.json'), JSON.stringify({ Stray: { RoleName: 'stray' } }));
  expect(await run('sandbox add role stray; cdk import -c variants=import --resource-mapping mapping.json')).toContain('IMPORT_COMPLETE');
});

test('a type with no model is named before anything changes, and deploys as a placeholder on request', async () => {
  const { status, output } = await attempt(`${DEPLOY} -c variants=import,table`);
  expect(status).toBe(1);
  expect(output).toContain('does not model AWS::DynamoDB::Table (Table)');
  const advice = /run: (sandbox placeholder [\w:]+)/.exec(output)[1];
  expect(await run(`${advice}; ${DEPLOY} --app cdk.out`)).toMatch(/CREATE_COMPLETE +\| AWS::DynamoDB::Table/);
});

test('destroy takes the access away, and what was imported', async () => {
  expect(await run('cdk destroy --force --app cdk.out')).toContain('Grants: destroyed');
  expect(await devMay('get')).toContain('Unauthorized');
  expect(await run('sandbox list')).not.toContain('stray');
});

test('a lookup in an account that may be real is refused, since the CDK would keep the answer', async () => {
  const script = `sandbox add role ops --account 210987654321 --admin
    cd ${REPOSITORY}
    AWS_PROFILE=ops.210987654321 node -e "
      const { EC2Client, DescribeVpcsCommand } = require('@aws-sdk/client-ec2');
      new EC2Client().send(new DescribeVpcsCommand({})).catch((error) => console.log(error.message));"`;
  expect(await run(script)).toContain('answers no lookup for the account 210987654321');
});

test.each([
  ['add role dev', 'already exists'],
  ['add group x', "'add' takes role, user or cluster"],
  ['add role x --account 12', "--account is '12'. Give 12 digits."],
  ['add cluster x --mode api', "--mode is 'api'. Give one of CONFIG_MAP"],
  ['placeholder Queue', 'such as AWS::SQS::Queue'],
  ['forward web', "'web' is no ADDRESS:PORT"],
  ['docker run image', "has no 'run'"],
])('sandbox %s is refused', async (args, message) => {
  expect(await attempt(`sandbox ${args}`)).toEqual({ status: 1, output: expect.stringContaining(message) });
});

test('the table was the only thing without a model, and Ctrl-C leaves nothing', async () => {
  expect(new Set(sandbox.output.match(/does not model [^(.]+/g))).toEqual(new Set(['does not model AWS::DynamoDB::Table ']));
  expect(await sandbox.interrupt()).toEqual({ status: 130, left: [] });
});
