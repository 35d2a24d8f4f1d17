import * as fs from 'node:fs';
import * as path from 'node:path';
import { APPS, CHECKOUT, EXAMPLE_ASSETS, assetsIn, cdk, succeed } from './apps';

const LANGUAGES = process.env.PACKAGES!.split(' ').filter((kind) => kind !== 'npm');
const FILES = ['Access', 'Platform', 'AwsAuth'].flatMap((stack) => [`${stack}.template.json`, `${stack}.assets.json`]);

/** Synthesizes the app that a folder's cdk.json names. Version reporting is off, since it names the language. */
function synth(folder: string, name: string): string {
  const assembly = path.join(APPS, `${name}.out`);
  cdk(folder, 'synth', '--quiet', '--no-version-reporting', '--output', assembly);
  return assembly;
}

const read = (assembly: string, file: string) => JSON.parse(fs.readFileSync(path.join(assembly, file), 'utf8'));

let typescript: string;
beforeAll(() => {
  typescript = synth(CHECKOUT, 'typescript');
});

describe.each(LANGUAGES)('the %s app', (language) => {
  let assembly: string;
  beforeAll(() => {
    assembly = synth(path.join(APPS, language), language);
  });

  // The assets' ids are hashes of their contents.
  test.each(FILES)('gives the same %s as the TypeScript one', (file) => {
    expect(read(assembly, file)).toEqual(read(typescript, file));
  });

  test('stages the Lambda function and both images', () => {
    expect(assetsIn(assembly)).toEqual(EXAMPLE_ASSETS);
  });
});

if (LANGUAGES.includes('python')) {
  test('pip installs the eks-access command', () => {
    const assembly = path.join(APPS, 'typescript.out');
    expect(succeed(APPS, path.join(APPS, 'python/.venv/bin/eks-access'), ['report', assembly])).toContain('role/dev');
  });
}
