import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { parseAllDocuments } from 'yaml';
import { releasedLibrary, synth } from './app';
import { fieldsOf, lost } from './differences';
import { commandLineOf, runProgram } from './programs';
import { RELEASES } from './releases';
import { REPOSITORY } from '../bed/tools/installer';
import { builtRelease } from '../bed/tools/installers/releases';

const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'eks-access-upgrade-'));
afterAll(() => fs.rmSync(folder, { recursive: true }));

function run(program, ...args) {
  const { status, stdout, stderr } = spawnSync(path.join(REPOSITORY, 'node_modules/.bin', program), args, { cwd: REPOSITORY, encoding: 'utf8' });
  return { status, output: stdout + stderr };
}

/** What a schema accepts, and what it demands. */
function schemaOf({ properties = {}, items, additionalProperties, type, enum: choices, required = [] }, at) {
  const below = [...Object.entries(properties), ['[]', items], ['*', additionalProperties]]
    .filter(([, schema]) => typeof schema === 'object')
    .map(([name, schema]) => schemaOf(schema, `${at}.${name}`));
  return {
    accepts: [`${at}: ${type}`, ...(choices ?? []).map((choice) => `${at} = ${choice}`), ...below.flatMap(({ accepts }) => accepts)],
    demands: [...required.map((name) => `${at} needs ${name}`), ...below.flatMap(({ demands }) => demands)],
  };
}

async function crdsOf(root) {
  const crds = parseAllDocuments((await runProgram(root, 'operator', ['crds'])).stdout).map((document) => document.toJS());
  const schemas = crds.flatMap(({ metadata, spec }) => spec.versions.filter(({ served }) => served)
    .map(({ name, schema }) => schemaOf(schema.openAPIV3Schema, `${metadata.name}/${name}`)));
  return { accepts: schemas.flatMap(({ accepts }) => accepts), demands: schemas.flatMap(({ demands }) => demands) };
}

describe.each(RELEASES)('of the release %s', (release) => {
  const { root } = builtRelease(release);

  test('jsii-diff finds no break in the API', () => {
    expect(run('jsii', '--silence-warnings=reserved-word')).toMatchObject({ status: 0 });
    expect(run('jsii-diff', root, REPOSITORY, '--error-on', 'all')).toEqual({ status: 0, output: expect.not.stringMatching(/^(err|warn)/m) });
  }, 400_000);

  test.each([['cli', 'diff --format "json"'], ['operator', '--allow-user VALUE'], ['xds', '--listen VALUE']])(
    'the %s has every command, flag and choice', async (program, sample) => {
      const released = await commandLineOf(root, program);
      expect(released).toContain(sample);
      expect(lost(released, await commandLineOf(REPOSITORY, program))).toEqual([]);
    });

  test('the CRDs have every field and value, and demand nothing more of an object that was valid', async () => {
    const [released, current] = [await crdsOf(root), await crdsOf(REPOSITORY)];
    expect(released.accepts).toContainEqual(expect.stringMatching(/\.spec\.adoptionPolicy = Never$/));
    expect(lost(released.accepts, current.accepts)).toEqual([]);
    const existed = (demand) => released.accepts.some((field) => field.startsWith(`${demand.split(' ')[0]}:`));
    expect(lost(current.demands.filter(existed), released.demands)).toEqual([]);
  });

  test("the CLI prints every JSON field for the release's assemblies and for aws-auth", async () => {
    const [first, second] = ['first', 'second'].map((edition) => synth(releasedLibrary(release), folder, edition));
    const awsAuth = path.join(REPOSITORY, 'test/cli/fixtures/by-hand.yaml');
    const bare = fs.mkdtempSync(path.join(folder, 'bare-'));
    fs.cpSync(second, bare, { recursive: true });
    const manifest = JSON.parse(fs.readFileSync(path.join(bare, 'manifest.json'), 'utf8'));
    delete manifest.artifacts.Wrapped;
    fs.writeFileSync(path.join(bare, 'manifest.json'), JSON.stringify(manifest));

    const commands = [['report', first], ['diff', first, bare], ['report', '--aws-auth', awsAuth], ['migrate', '--aws-auth', awsAuth]];
    for (const args of commands) {
      const [released, current] = await Promise.all([root, REPOSITORY].map((each) => runProgram(each, 'cli', [...args, '--format', 'json'])));
      expect({ args, code: current.code, lost: lost(fieldsOf(JSON.parse(released.stdout)), fieldsOf(JSON.parse(current.stdout))) })
        .toEqual({ args, code: released.code, lost: [] });
    }
  });
});
