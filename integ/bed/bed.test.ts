import * as fs from 'node:fs';
import * as path from 'node:path';
import { DescribeClusterCommand, EKSClient, ListAccessEntriesCommand, paginateListAccessEntries } from '@aws-sdk/client-eks';
import { GetRoleCommand, IAMClient, paginateListRoles } from '@aws-sdk/client-iam';
import { AssumeRoleCommand, STSClient } from '@aws-sdk/client-sts';
import * as cdk from 'aws-cdk-lib';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import * as ssm from 'aws-cdk-lib/aws-ssm';
import { POLICY_PREFIX } from './aws/access-policies';
import { bearerToken } from './aws/bearer-token';
import { Bed } from './bed';
import { eventually } from './eventually';
import { BedProcess } from './processes';

// The other suites are only as strict as these models, so these tests show that the models refuse what they should.

let bed: Bed;
beforeAll(async () => { bed = await Bed.start(); });
afterEach(() => bed.reset());
afterAll(() => bed?.stop());

describe('the programs', () => {
  const script = (name: string, code: string) => new BedProcess(process.execPath, ['--require', 'tsx/cjs', '--eval', code],
    { logFile: path.join(bed.folder, name), cwd: __dirname, env: { PATH: '/none' } });

  test('end when the test run is killed', async () => {
    const run = script('killed.log', `const { BedProcess } = require('./processes');
      console.log(new BedProcess(process.execPath, ['--eval', 'setTimeout(() => {}, 120000)'], { logFile: '/dev/null' }).child.pid);`);
    const pid = await eventually(() => /^\d+$/m.exec(run.log())![0], { signal: run.signal });
    const running = () => fs.existsSync(`/proc/${pid}`) && !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, 'utf8'));
    expect(running()).toBe(true);
    await run.stop('SIGKILL');
    await eventually(() => !running());
  });

  test('cannot be installed without a conda client, and the error says how to get one', async () => {
    const run = script('conda.log', "require('./tools/conda').condaCreate('/none', ['etcd=3.4.16'])");
    expect([await run.exited, run.log()]).toEqual([1, expect.stringMatching(/one of micromamba, mamba, conda on PATH.*brew install micromamba/)]);
  });
});

describe('CloudFormation', () => {
  const RECORDER = `exports.handler = async (event) => {
    const { Id, Value } = event.ResourceProperties;
    const words = [event.RequestType, event.LogicalResourceId, event.PhysicalResourceId, event.OldResourceProperties?.Value, JSON.stringify(Value)];
    require('fs').appendFileSync(process.env.LOG, words.filter(Boolean).join(' ') + '\\n');
    const Data = { Value: Value === 'huge' ? 'x'.repeat(5000) : Value };
    const answer = { ...event, Status: 'SUCCESS', PhysicalResourceId: event.RequestType === 'Delete' ? event.PhysicalResourceId : Id, Data };
    if (Value !== 'silent' || event.RequestType === 'Delete') await fetch(event.ResponseURL, { method: 'PUT', body: JSON.stringify(answer) });
  };`;
  const log = () => path.join(bed.folder, 'requests.log');
  const requests = () => {
    const lines = fs.readFileSync(log(), 'utf8').trim().split('\n');
    fs.rmSync(log());
    return lines;
  };
  const synth = (build, context = {}) => {
    const app = new cdk.App({ outdir: fs.mkdtempSync(path.join(bed.folder, 'assembly-')), context });
    build(app);
    return app.synth().directory;
  };

  /** Custom resources that each depend on the one before. */
  const chain = (resources, nested = false) => synth((app) => {
    const code = path.join(bed.folder, 'recorder');
    fs.mkdirSync(code, { recursive: true });
    fs.writeFileSync(path.join(code, 'index.js'), RECORDER);
    const stack = new cdk.Stack(app, 'Chain');
    const { functionArn } = new lambda.Function(stack, 'Recorder', {
      runtime: lambda.Runtime.NODEJS_22_X,
      handler: 'index.handler',
      code: lambda.Code.fromAsset(code),
      timeout: cdk.Duration.minutes(1),
      environment: { LOG: log() },
    });
    const scope = nested ? new cdk.NestedStack(stack, 'Inner') : stack;
    let previous;
    for (const [name, [Id, Value]] of Object.entries<any>(resources)) {
      const resource = new cdk.CustomResource(scope, name, { serviceToken: functionArn, properties: { Id, Value } });
      resource.node.addDependency(...previous ? [previous] : []);
      previous = resource;
    }
  });

  test.each([false, true])('replaces first and cleans up last (nested: %s)', async (nested) => {
    await bed.cloudFormation.deploy(chain({ A: ['a', 1], C: ['c', 1], B: ['b', true] }, nested), { order: 'backward' });
    expect(requests()).toEqual(['Create A "1"', 'Create C "1"', 'Create B "true"']);
    await bed.cloudFormation.deploy(chain({ A: ['a2', 2], B: ['b', true], D: ['d', 1] }, nested));
    expect(requests()).toEqual(['Update A a 1 "2"', 'Create D "1"', 'Delete C c "1"', 'Delete A a "1"']);
    await bed.cloudFormation.destroy('Chain');
    expect(requests()).toEqual(['Delete D d "1"', 'Delete B b "true"', 'Delete A a2 "2"']);
    expect(bed.lambda.functions.size).toBe(0);
  });

  test.each([false, true])('rolls back updates, replacements and a create that gave no answer (nested: %s)', async (nested) => {
    await bed.cloudFormation.deploy(chain({ A: ['a', 1], B: ['b', 1] }, nested));
    requests();
    await expect(bed.cloudFormation.deploy(chain({ A: ['a', 2], B: ['b2', 2], C: ['c', 'silent'] }, nested)))
      .rejects.toThrow(/UPDATE_ROLLBACK_COMPLETE\nC \(create\): CloudFormation did not receive a response/);
    expect(requests()).toEqual([
      'Update A a 1 "2"', 'Update B b 1 "2"', 'Create C "silent"',
      'Update A a 2 "1"', expect.stringMatching(/^Delete C Chain-\S+ "silent"$/), 'Delete B b2 "2"',
    ]);
  });

  test('reverses a failed update, and tries a clean-up three times', async () => {
    await bed.cloudFormation.deploy(chain({ A: ['a', 1], B: ['b', 1] }));
    requests();
    await expect(bed.cloudFormation.deploy(chain({ A: ['a', 'huge'] }))).rejects.toThrow('Response object is too long');
    expect(requests()).toEqual(['Update A a 1 "huge"', 'Update A a huge "1"']);
    await expect(bed.cloudFormation.deploy(chain({ A: ['a', 1] }), { fail: () => 'after' })).rejects.toMatchObject({ status: 'UPDATE_COMPLETE' });
    expect(requests()).toEqual(Array(3).fill('Delete B b "1"'));
  });

  test.each([['strong', true], ['weak', false]])('resolves a %s reference to another stack', async (strength, blocks) => {
    await bed.cloudFormation.deploy(synth((app) => {
      const consumer = new cdk.Stack(app, 'Consumer');
      const source = new ssm.StringParameter(new cdk.Stack(app, 'Producer'), 'Source', { stringValue: 'shared' });
      new ssm.StringParameter(consumer, 'Copy', { parameterName: 'copy', stringValue: source.stringValue });
      const never = new cdk.CfnCondition(consumer, 'Never', { expression: cdk.Fn.conditionEquals(cdk.Aws.REGION, 'eu-west-1') });
      new ssm.CfnParameter(consumer, 'Skipped', { name: 'skipped', type: 'String', value: 'x' }).cfnOptions.condition = never;
    }, { '@aws-cdk/core:defaultCrossStackReferences': strength }));
    expect([bed.parameters.get('copy'), bed.parameters.get('skipped')]).toEqual(['shared', undefined]);
    const outcome = await bed.cloudFormation.destroy('Producer').catch((error) => error.message);
    expect(/in use by Consumer/.test(outcome)).toBe(blocks);
  });

  test('throws on a type that it does not know', async () => {
    const directory = synth((app) => new cdk.CfnResource(new cdk.Stack(app, 'Stack'), 'Table', { type: 'AWS::DynamoDB::Table' }));
    await expect(bed.cloudFormation.deploy(directory)).rejects.toThrow('does not model AWS::DynamoDB::Table');
  });
});

describe('the AWS APIs', () => {
  const as = (principal) => ({ endpoint: bed.endpoint.url, credentials: { ...bed.iam.signIn(principal.arn) }, maxAttempts: 1 });

  test('allow only what the policies of a rightly signed caller allow', async () => {
    const reader = bed.iam.addRole({ name: 'reader', allow: ['eks:Describe*'] });
    bed.eks.addCluster({ name: 'prod', mode: 'API', creatorArn: reader.arn });
    const eks = new EKSClient(as(reader));
    expect((await eks.send(new DescribeClusterCommand({ name: 'prod' }))).cluster?.accessConfig).toEqual({ authenticationMode: 'API' });
    await expect(eks.send(new ListAccessEntriesCommand({ clusterName: 'prod' }))).rejects.toMatchObject({ name: 'AccessDeniedException' });
    const wrongKey = new EKSClient({ ...as(reader), credentials: { ...as(reader).credentials, secretAccessKey: 'wrong' } });
    await expect(wrongKey.send(new DescribeClusterCommand({ name: 'prod' }))).rejects.toMatchObject({ name: 'SignatureDoesNotMatch' });
  });

  test('assume a role by its trust policy', async () => {
    const [named, permitted, other] = [{ name: 'named' }, { name: 'permitted', allow: ['sts:AssumeRole'] }, { name: 'other' }]
      .map((options) => bed.iam.addRole(options));
    const Principal = { AWS: [named.arn, '111122223333'] };
    const target = bed.iam.addRole({ name: 'target', trust: [{ Effect: 'Allow', Action: 'sts:AssumeRole', Principal }] });
    const assume = (caller, { arn }) => new STSClient(as(caller)).send(new AssumeRoleCommand({ RoleArn: arn, RoleSessionName: 'test' }))
      .then(() => 'assumed', (error) => error.name);
    expect([await assume(named, target), await assume(permitted, target), await assume(other, target), await assume(permitted, other)])
      .toEqual(['assumed', 'assumed', 'AccessDenied', 'AccessDenied']);
  });

  test('page their lists, and make entries for the creator and managed roles on leaving CONFIG_MAP', async () => {
    const [creator, ...nodes] = ['creator', 'a', 'b', 'c', 'd'].map((name) => bed.iam.addRole({ name, path: '/team/', allow: ['*'] }));
    const cluster = bed.eks.addCluster({ name: 'prod', mode: 'CONFIG_MAP', creatorArn: creator.arn });
    for (const { name, arn } of nodes) {
      await bed.eks.addManagedCompute(cluster, name, arn);
    }
    expect(() => cluster.changeMode('API')).toThrow('Unsupported authentication mode update from CONFIG_MAP to API');
    cluster.changeMode('API_AND_CONFIG_MAP');
    const pages: string[][] = [];
    for await (const page of paginateListAccessEntries({ client: new EKSClient(as(creator)) }, { clusterName: 'prod' })) {
      pages.push(page.accessEntries!);
    }
    for await (const page of paginateListRoles({ client: new IAMClient(as(creator)) }, { PathPrefix: '/team/' })) {
      pages.push(page.Roles!.map((role) => role.Arn!));
    }
    const arns = [creator, ...nodes].map(({ arn }) => arn);
    expect(pages).toEqual([arns.slice(0, 3), arns.slice(3), arns.slice(0, 3), arns.slice(3)]);
    const { Role } = await new IAMClient(as(creator)).send(new GetRoleCommand({ RoleName: 'A' }));
    expect(Role).toMatchObject({ Path: '/team/', CreateDate: nodes[0].createdAt });
  });
});

describe('the authenticator', () => {
  const status = async (client, resource = 'namespaces/default/pods') => (await client.request('GET', `/api/v1/${resource}`)).status;

  test('refuses a token that is malformed, stale or for another cluster', async () => {
    const { arn } = bed.iam.addRole({ name: 'creator' });
    bed.eks.addCluster({ name: 'prod', mode: 'CONFIG_MAP', creatorArn: arn });
    const session = bed.iam.signIn(arn);
    const good = bearerToken(session, 'prod');
    const edited = (edit) => `k8s-aws-v1.${Buffer.from(edit(Buffer.from(good.slice(11), 'base64url').toString())).toString('base64url')}`;
    const bad = [
      [`${good}=`, /illegal base64/],
      [bearerToken(session, 'test'), /signature/],
      [bearerToken(session, 'prod', new Date(Date.now() - 16 * 60_000)), /expired/],
      [edited((url) => `${url}&x-id=GetCallerIdentity`), /non-whitelisted query parameter/],
      [edited((url) => url.replace('%3Bx-k8s-aws-id', '')), /did not sign/],
      [edited((url) => url.replace('sts.us-east-1.amazonaws.com', '127.0.0.1')), /hostname/],
    ] as const;
    for (const [token, reason] of bad) {
      expect(await status(bed.plane.admin.withToken(token))).toBe(401);
      expect(bed.authenticator.refusals.pop()).toMatch(reason);
    }
    expect(await status(bed.plane.admin.withToken(good))).toBe(200);
  });

  test('matches rows without a path, lets an entry hide a row, and forgets a recreated role', async () => {
    const role = bed.iam.addRole({ name: 'dev', path: '/team/' });
    const cluster = bed.eks.addCluster({ name: 'prod', mode: 'API_AND_CONFIG_MAP', creatorArn: role.arn, creatorIsAdmin: false });
    const dev = bed.kubeAs(role.arn);
    const map = (rolearn) => bed.plane.admin.apply({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { namespace: 'kube-system', name: 'aws-auth' },
      data: { mapRoles: JSON.stringify([{ rolearn, username: 'dev', groups: ['system:masters'] }]) },
    });
    await map(role.arn);
    expect(await status(dev)).toBe(401);
    await map('arn:aws:iam::111122223333:role/DEV');
    expect(await status(dev, 'secrets')).toBe(200);

    cluster.createEntry({ principalArn: role.arn });
    expect(await status(dev)).toBe(403);
    cluster.associate(role.arn, `${POLICY_PREFIX}AmazonEKSViewPolicy`, { type: 'namespace', namespaces: ['def*'] });
    expect([await status(dev), await status(dev, 'namespaces/default/secrets'), await status(dev, 'pods')]).toEqual([200, 403, 403]);

    cluster.changeMode('API');
    bed.iam.remove(role);
    bed.iam.addRole({ name: 'dev', path: '/team/' });
    expect(await status(dev)).toBe(401);
  });
});
