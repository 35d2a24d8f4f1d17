/** Plans of `migrate` are deployed, the cluster goes to API mode, and the API server's RBAC says whether anyone can do less, or more. */
import * as fs from 'node:fs';
import * as path from 'node:path';
import { transformSync } from '@swc/core';
import { parse } from 'yaml';
import { bindByName, rightsOf } from './rights';
import { Engineer, parsed } from './run';
import * as library from '../../src';
import { A, CALLS, CLUSTER, CREATOR, STAGES, Scenario, importCluster } from '../access/scenario';
import { eventually } from '../bed/eventually';

const world = Scenario.forEachTest();
const engineer = Engineer.forEachTest(world);
const fixture = (name: string) => path.join(__dirname, '../../test/cli/fixtures', name);
const NODE = { username: 'system:node:{{EC2PrivateDNSName}}', groups: ['system:bootstrappers', 'system:nodes'] };

const toMode = (mode: string, ...more: string[]) => engineer.live('update-authentication-mode', '--authentication-mode', mode, '--approve', ...more);
const rightsOfAll = (arns: string[]) => Promise.all(arns.map((arn) => rightsOf(world, arn)));

/** Synthesizes a plan in YAML for the live cluster. */
async function assemblyOf(plan: string): Promise<string> {
  const folder = fs.mkdtempSync(path.join(world.bed.folder, 'plan-'));
  fs.writeFileSync(`${folder}/plan.yaml`, plan);
  expect(await engineer.run('synth', `${folder}/plan.yaml`, '--existing', '--out', `${folder}/out`)).toEqual({ code: 0, stdout: expect.any(String), stderr: expect.stringMatching(/^Deploy it with/) });
  return `${folder}/out`;
}

function assemblyOfTypeScript(plan: string): string {
  const exported: any = {};
  new Function('exports', 'require', transformSync(plan, { jsc: { parser: { syntax: 'typescript' } }, module: { type: 'commonjs' } }).code)(exported, () => library);
  return world.synth((stack) => exported.grantMigratedAccess(importCluster(stack('Main'), STAGES.dualEntries)));
}

describe.each([
  ['by-hand.yaml', 'yaml', ['role/linux-nodes', 'role/windows-nodes', 'role/platform', 'role/release', 'user/team/dana'], [], ['release-bot', 'dana-111122223333']],
  ['terraform-dump.yaml', 'typescript', ['role/linux-nodes', 'role/aws-reserved/sso.amazonaws.com/AWSReservedSSO_Dev_0a1b2c3d4e5f6a7b'],
    ['role/retired/operator', 'role/platform'], ['sso:i-0123456789abcdef0']],
  ['one-line.json', 'yaml', ['role/platform', '444455556666:role/partner'], [], ['partner']],
])('%s', (name, format, admitted, refused, usernames) => {
  test(`its plan in ${format} leaves everyone the same rights`, async () => {
    const arns = [...admitted, ...refused].map((each) => world.principal(...each.split(':').reverse() as [string, string?]));
    const cluster = world.existingCluster('API_AND_CONFIG_MAP');
    await world.writeAwsAuth(parse(fs.readFileSync(fixture(name), 'utf8')).data);
    await Promise.all([...usernames.map((user) => bindByName(world, 'User', user)), bindByName(world, 'Group', 'auditors')]);
    const before = await eventually(async () => {
      const rights = await rightsOfAll(arns);
      usernames.forEach((user) => expect(rights.join()).toContain(Buffer.from(`User${user}`).toString('hex')));
      return rights;
    });
    expect(before.map(Boolean)).toEqual([...admitted.map(() => true), ...refused.map(() => false)]);

    const { code, stdout } = await engineer.run('migrate', '--aws-auth', fixture(name), '--name', CLUSTER, '--format', format);
    expect(code).toBe(0);
    await world.deploy(format === 'yaml' ? await assemblyOf(stdout) : assemblyOfTypeScript(stdout));
    cluster.changeMode('API');
    expect(await rightsOfAll(arns)).toEqual(before);
  });
});

test('a live cluster goes from CONFIG_MAP to API by the commands alone', async () => {
  const [managed, nodes, runner, bob] = ['role/managed', 'role/nodes', 'role/team/ci/runner', 'user/team/bob'].map((each) => world.principal(each));
  // A local role with the name of a partner's, which must not get the partner's rights.
  const [partner, namesake] = [world.principal('role/partner', '444455556666'), world.principal('role/other/partner')];
  const cluster = world.existingCluster('CONFIG_MAP');
  await world.writeAwsAuth({
    mapRoles: JSON.stringify([
      { rolearn: nodes, ...NODE },
      { rolearn: `${A}:role/Runner`, username: 'ci:{{SessionName}}', groups: ['developers'] },
      { rolearn: partner, username: 'partner', groups: ['developers'] },
      { rolearn: `${A}:role/deleted`, groups: ['system:masters'] },
      { rolearn: CREATOR, groups: ['system:masters'], username: 'deployer' },
    ]),
    mapUsers: JSON.stringify([{ userarn: bob, username: 'bob', groups: ['system:masters'] }]),
  });
  await world.bed.eks.addManagedCompute(cluster, 'managed', managed);
  const arns = [managed, nodes, runner, bob, partner, CREATOR, namesake];
  const before = await rightsOfAll(arns);
  expect(before.map(Boolean)).toEqual([true, true, true, true, true, true, false]);

  expect(await toMode('API')).toMatchObject({ code: 1, stderr: expect.stringContaining(`${nodes} would lose all access`) });
  expect(cluster.mode).toBe('CONFIG_MAP');
  const early = parsed(await engineer.live('migrate', '--format', 'json'));
  expect(early.needsNoEntry).toMatchObject([{ reason: 'the principal does not exist' }, { reason: expect.stringContaining('managed nodegroup') }]);
  expect(early.notes).toContainEqual(expect.stringContaining("EKS makes an entry for the cluster's creator"));

  expect(await toMode('API_AND_CONFIG_MAP')).toMatchObject({ code: 0 });
  world.bed.endpoint.calls.length = 0;
  const plan = await engineer.live('migrate');
  expect(world.bed.endpoint.calls.filter(({ action }) => !/:(Describe|List|Get)/.test(action))).toEqual([]);
  expect(parse(plan.stdout).accessConfig.accessEntries.map(({ principalARN }) => principalARN)).toEqual([nodes, runner, partner, bob]);
  expect(plan.stderr).toContain('API mode is safe once this plan is deployed');

  const assembly = await assemblyOf(plan.stdout);
  expect(await engineer.live('diff', assembly)).toMatchObject({ code: 0, stdout: expect.stringContaining(`Refused for a moment, because an entry hides a row before its policy arrives: ${bob}`) });
  await world.withNoRefusal([[managed, CALLS.node], [nodes, CALLS.node], [runner, CALLS.developer], [CREATOR, CALLS.admin]], async (watched) => {
    await world.deploy(assembly, watched);
    expect((await engineer.live('audit')).stdout).toContain('API mode is safe');
    expect(await toMode('API')).toMatchObject({ code: 0, stdout: expect.stringContaining('prod is now in API mode') });
  });
  expect([cluster.mode, await rightsOfAll(arns)]).toEqual(['API', before]);
  expect(await engineer.live('migrate')).toMatchObject({ code: 0, stderr: expect.stringContaining('nothing to migrate') });
});
