import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { buildSync } from 'esbuild';

const CHECKOUT = path.join(__dirname, '../..');
const APPS = process.env.APPS!;
if (!APPS) {
  throw new Error('Run this suite with `npm run integ:package`, which installs the apps that it checks.');
}

function run(cwd: string, command: string, args: string[], env = {}) {
  const { status, stdout, stderr, error } = spawnSync(command, args, { cwd, env: { ...process.env, ...env }, encoding: 'utf8' });
  return { status, output: `${error ?? ''}${stdout}${stderr}` };
}

/** Writes a TypeScript app of the checkout as a CommonJS one that loads the installed package. */
function install(app: string, source: string, name: string) {
  const outfile = path.join(app, name);
  buildSync({ entryPoints: [path.join(CHECKOUT, source)], outfile, bundle: true, platform: 'node', packages: 'external', tsconfigRaw: '{}' });
  fs.cpSync(path.join(CHECKOUT, 'examples/web'), path.join(app, 'web'), { recursive: true });
}

const templatesIn = (folder: string) => fs.readdirSync(folder).filter((name) => name.endsWith('.template.json')).map((name) => path.join(folder, name));

describe.each(['packed', 'git'])('the %s package', (kind) => {
  const app = path.join(APPS, kind);

  test('synthesizes the examples with the cdk CLI', () => {
    install(app, 'examples/app.ts', 'app.js');
    const cdk = path.join(CHECKOUT, 'node_modules/.bin/cdk');
    expect(run(app, cdk, ['synth', '--app', 'node app.js', '--quiet', '--no-notices', '--no-lookups'])).toMatchObject({ status: 0 });
    expect(templatesIn(path.join(app, 'cdk.out')).map((file) => path.basename(file).split('.')[0])).toEqual(['Access', 'AwsAuth', 'Platform']);
    const assets = fs.readdirSync(path.join(app, 'cdk.out')).filter((name) => name.startsWith('asset.'));
    expect(assets.map((name) => fs.readdirSync(path.join(app, 'cdk.out', name)).join(' ')).sort())
      .toEqual(['Dockerfile index.js', 'Dockerfile index.js render', 'index.js']);
  });

  test.each(['eks-access', 'eks-access-operator', 'eks-access-xds'])('has the command %s', (command) => {
    expect(run(app, path.join(app, 'node_modules/.bin', command), ['--help'])).toEqual({ status: 0, output: expect.stringContaining(`Usage: ${command}`) });
  });

  test('loads no Kubernetes or AWS client, and has a handler of at most 3 MB', () => {
    const { output } = run(app, process.execPath, ['--print', "require('cdk-eks-access'); Object.keys(require.cache).join('\\n')"]);
    expect(output).toContain('cdk-eks-access/lib/index.js');
    expect(output).not.toMatch(/@kubernetes|@aws-sdk|cdk-eks-access\/assets/);
    expect(fs.statSync(path.join(app, 'node_modules/cdk-eks-access/assets/handler/index.js')).size).toBeLessThan(3_000_000);
  });
});

describe('the templates', () => {
  const app = path.join(APPS, 'packed');
  const strict = { CDK_VALIDATION: 'true', CDK_CONTEXT_JSON: JSON.stringify({ '@aws-cdk/core:strictCfnValidateErrors': true }) };
  const cfnLint = (files: string[]) => run(app, path.join(APPS, 'python/bin/cfn-lint'), ['--region', 'eu-west-1', ...LINT_OPTIONS, '--', ...files]);
  // The CDK writes out a DependsOn even where a reference implies it.
  const LINT_OPTIONS = ['--ignore-checks', 'W3005'];

  test.each([['examples/app.ts', 'examples'], ['integ/package/every-option.ts', 'options']])('of %s pass strict validation and cfn-lint', (source, out) => {
    install(app, source, `${out}.js`);
    expect(run(app, process.execPath, [`${out}.js`], { ...strict, CDK_OUTDIR: out })).toMatchObject({ status: 0 });
    expect(cfnLint(templatesIn(path.join(app, out)))).toEqual({ status: 0, output: '' });
  });

  test('of an eksctl file pass both, and the cdk CLI reads their assembly', () => {
    const file = path.join(CHECKOUT, 'examples/cluster.yaml');
    expect(run(app, 'node_modules/.bin/eks-access', ['synth', file, '--out', 'eksctl'], strict)).toMatchObject({ status: 0 });
    expect(cfnLint(templatesIn(path.join(app, 'eksctl')))).toEqual({ status: 0, output: '' });
    expect(run(app, path.join(CHECKOUT, 'node_modules/.bin/cdk'), ['list', '--app', 'eksctl', '--no-notices', '--no-lookups']))
      .toEqual({ status: 0, output: expect.stringContaining('eks-access-cluster-shop') });
  });

  test('of a wrong app fail both', () => {
    fs.writeFileSync(path.join(app, 'wrong.js'), `const cdk = require('aws-cdk-lib');
      const app = new cdk.App();
      new cdk.CfnResource(new cdk.Stack(app, 'Wrong'), 'Entry', { type: 'AWS::EKS::AccessEntry', properties: { ClusterName: 'a', Principal: 'b' } });
      app.synth();`);
    expect(run(app, process.execPath, ['wrong.js'], { ...strict, CDK_OUTDIR: 'wrong' }).status).not.toBe(0);
    expect(cfnLint(templatesIn(path.join(app, 'wrong'))).output).toContain('PrincipalArn');
  });
});
