import * as fs from 'node:fs';
import * as path from 'node:path';
import { APPS, CHECKOUT, EXAMPLE_ASSETS, assetsIn, cdk, installExample, run, succeed, templatesIn } from './apps';

const filesIn = (folder: string) => fs.readdirSync(folder, { recursive: true, withFileTypes: true })
  .filter((entry) => entry.isFile()).map((entry) => path.relative(folder, path.join(entry.parentPath, entry.name))).sort();

describe.each(['packed', 'git'])('the %s package', (kind) => {
  const app = path.join(APPS, kind);

  test('synthesizes the examples with the cdk CLI', () => {
    installExample(app, 'examples/app.ts', 'app.js');
    cdk(app, 'synth', '--app', 'node app.js', '--quiet');
    expect(templatesIn(path.join(app, 'cdk.out')).map((file) => path.basename(file).split('.')[0])).toEqual(['Access', 'AwsAuth', 'Platform']);
    expect(assetsIn(path.join(app, 'cdk.out'))).toEqual(EXAMPLE_ASSETS);
  });

  test('holds the library, the programs and nothing else', () => {
    const files = filesIn(path.join(app, 'node_modules/cdk-eks-access'));
    const shipped = /^(lib\/(?!runtime|cli).*\.(js|d\.ts)|assets\/\w+\/.*|node_modules\/(yaml|smol-toml|encoding-japanese)\/.*)$/;
    // Only the packages of the other languages read the translations, and a git install makes none.
    expect(files.filter((file) => !shipped.test(file) && file !== '.jsii.tabl.json')).toEqual(['.jsii', 'LICENSE', 'README.md', 'package.json']);
    expect(files.filter((file) => /(\.test\.|_test\.go|testdata)/.test(file))).toEqual([]);
    expect(files).toEqual(expect.arrayContaining(['node_modules/yaml/package.json', 'assets/operator/render/go.sum', 'assets/licenses/handler.txt']));
  });

  test.each(['eks-access', 'eks-access-operator', 'eks-access-xds'])('has the command %s', (command) => {
    expect(run(app, path.join(app, 'node_modules/.bin', command), ['--help'])).toEqual({ status: 0, output: expect.stringContaining(`Usage: ${command}`) });
  });

  test('gives an ES module its names, and loads only the modules that an app uses', () => {
    const esm = "import { AccessPolicy, XdsGateway } from 'cdk-eks-access'; console.log(AccessPolicy.name, XdsGateway.name)";
    expect(succeed(app, process.execPath, ['--input-type=module', '--eval', esm])).toBe('AccessPolicy XdsGateway\n');
    const loaded = succeed(app, process.execPath, ['--print', "require('cdk-eks-access').AccessPolicy.view(); Object.keys(require.cache).join('\\n')"]);
    expect(loaded).toContain('cdk-eks-access/lib/access/policy.js');
    expect(loaded).not.toMatch(/cdk-eks-access\/lib\/(gateway|operator|eksctl|review)\//);
  });

  test('loads no YAML parser for inline manifests', () => {
    installExample(app, 'integ/bench/footprint/ours.ts', 'inline.js');
    const loaded = succeed(app, process.execPath, ['--print', "require('./inline.js'); Object.keys(require.cache).join('\\n')"], { CDK_OUTDIR: 'inline' });
    expect(loaded).toContain('cdk-eks-access/lib/manifests/kubernetes-resources.js');
    expect(loaded).not.toContain('cdk-eks-access/node_modules/yaml/');
  });

  test('loads no Kubernetes or AWS client, and has a handler of at most 3 MB', () => {
    const { output } = run(app, process.execPath, ['--print', "Object.values(require('cdk-eks-access')); Object.keys(require.cache).join('\\n')"]);
    expect(output).toContain('cdk-eks-access/lib/index.js');
    expect(output).not.toMatch(/@kubernetes|@aws-sdk|cdk-eks-access\/assets/);
    expect(fs.statSync(path.join(app, 'node_modules/cdk-eks-access/assets/handler/index.js')).size).toBeLessThan(3_000_000);
  });
});

describe('the templates', () => {
  const app = path.join(APPS, 'packed');
  const strict = { CDK_VALIDATION: 'true', CDK_CONTEXT_JSON: JSON.stringify({ '@aws-cdk/core:strictCfnValidateErrors': true }) };
  const cfnLint = (files: string[]) => run(app, path.join(APPS, 'cfn-lint/bin/cfn-lint'), ['--region', 'eu-west-1', ...LINT_OPTIONS, '--', ...files]);
  // The CDK writes out a DependsOn even where a reference implies it.
  const LINT_OPTIONS = ['--ignore-checks', 'W3005'];

  test.each([['examples/app.ts', 'examples'], ['integ/package/every-option.ts', 'options']])('of %s pass strict validation and cfn-lint', (source, out) => {
    installExample(app, source, `${out}.js`);
    succeed(app, process.execPath, [`${out}.js`], { ...strict, CDK_OUTDIR: out });
    expect(cfnLint(templatesIn(path.join(app, out)))).toEqual({ status: 0, output: '' });
  });

  test('of an eksctl file pass both, and the cdk CLI reads their assembly', () => {
    const file = path.join(CHECKOUT, 'examples/cluster.yaml');
    succeed(app, 'node_modules/.bin/eks-access', ['synth', file, '--out', 'eksctl'], strict);
    expect(cfnLint(templatesIn(path.join(app, 'eksctl')))).toEqual({ status: 0, output: '' });
    expect(cdk(app, 'list', '--app', 'eksctl')).toContain('eks-access-cluster-shop');
  });

  test('of a wrong app fail both', () => {
    fs.writeFileSync(path.join(app, 'wrong.js'), `const cdk = require('aws-cdk-lib');
      const app = new cdk.App();
      new cdk.CfnResource(new cdk.Stack(app, 'Wrong'), 'Entry', { type: 'AWS::EKS::AccessEntry', properties: { ClusterName: 'a', Principal: 'b' } });
      app.synth();`);
    expect(run(app, process.execPath, ['wrong.js'], { ...strict, CDK_OUTDIR: 'wrong' })).toEqual({ status: 1, output: expect.stringContaining('PrincipalArn') });
    expect(cfnLint(templatesIn(path.join(app, 'wrong'))).output).toContain('PrincipalArn');
  });
});
