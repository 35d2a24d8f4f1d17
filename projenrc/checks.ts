import { JsonFile, awscdk } from 'projen';

const CONSTRUCT_FOLDERS = ['cluster', 'handler', 'access', 'manifests', 'nodes', 'workloads', 'operator', 'gateway', 'teams', 'eksctl', 'assertions'];
const CONSTRUCTS = [...CONSTRUCT_FOLDERS, 'private'].map((folder) => `./src/${folder}`);
const PROGRAMS = ['handler', 'operator', 'xds'];
/** What integ-runner writes, which can hold copies of assets. */
const SNAPSHOTS = 'integ/aws/*.snapshot/';
const NETWORK_MODULES = [
  '@aws-sdk/*',
  '@kubernetes/*',
  ...['http', 'https', 'http2', 'net', 'tls', 'dgram', 'dns', 'child_process'].flatMap((name) => [`/${name}`, `node:${name}`]),
];
const ESM_ONLY = ['@kubernetes/client-node', 'openid-client', 'oauth4webapi', 'jose', 'asn1js', '@peculiar/[^/]+'];

/** Sets up jest, the type check and ESLint, with the import rules that keep the two wings apart. */
export function addChecks(project: awscdk.AwsCdkConstructLibrary): void {
  addJest(project);
  addTypeCheck(project);
  addImportRules(project);
}

function addJest(project: awscdk.AwsCdkConstructLibrary): void {
  project.deps.removeDependency('ts-jest');
  const shared = {
    transform: { '^.+\\.[tj]s$': ['@swc/jest', { jsc: { target: 'es2022', transform: { useDefineForClassFields: false } } }] },
    transformIgnorePatterns: [`/node_modules/(?!(${ESM_ONLY.join('|')})/)`, '<rootDir>/(assets|lib|\\.tools)/'],
    moduleNameMapper: { '^cdk-eks-access$': '<rootDir>/src/index.ts' },
    setupFiles: ['<rootDir>/test/environment.ts'],
  };
  Object.assign(project.jest!.config, shared, { roots: ['<rootDir>/src', '<rootDir>/test'], testTimeout: 60_000, maxWorkers: '100%' });
  new JsonFile(project, 'integ/jest.config.json', {
    marker: false,
    obj: {
      ...shared,
      rootDir: '..',
      roots: ['<rootDir>/src', '<rootDir>/integ'],
      testMatch: ['<rootDir>/integ/**/*.test.ts'],
      testPathIgnorePatterns: ['/node_modules/', '<rootDir>/integ/(package|images)/'],
      testTimeout: 180_000,
      // The files share one network namespace.
      maxWorkers: 1,
    },
  });
}

function addTypeCheck(project: awscdk.AwsCdkConstructLibrary): void {
  // Editors and ESLint look for the nearest file named tsconfig.json.
  for (const folder of ['src/runtime', 'src/cli', 'test', 'integ', 'examples']) {
    const up = '../'.repeat(folder.split('/').length);
    new JsonFile(project, `${folder}/tsconfig.json`, { obj: { extends: `${up}tsconfig.dev.json`, include: ['**/*.ts'] } });
  }
  new JsonFile(project, 'tsconfig.check.json', {
    obj: {
      extends: './tsconfig.dev.json',
      compilerOptions: { noEmit: true, incremental: true },
      include: ['src/**/*.ts', 'integ/**/*.ts', 'examples/**/*.ts', 'projenrc/**/*.ts', '.projenrc.ts'],
      exclude: ['**/*.test.ts', `${SNAPSHOTS}**/*`],
    },
  });
  project.tsconfigDev.addExclude(`${SNAPSHOTS}**/*`);
  project.testTask.spawn(project.addTask('typecheck', { description: 'Check the types of the source', exec: 'tsc -p tsconfig.check.json' }));
}

function addImportRules(project: awscdk.AwsCdkConstructLibrary): void {
  const eslint = project.eslint!;
  eslint.addIgnorePattern('src/runtime/xds/gen/');
  eslint.addIgnorePattern(SNAPSHOTS);
  eslint.addRules({
    // The examples import the library by its name, which the type check resolves.
    'import/no-unresolved': ['error', { ignore: ['^cdk-eks-access$'] }],
    'import/no-restricted-paths': ['error', {
      zones: [
        { target: [...CONSTRUCTS, './src/index.ts'], from: ['./src/runtime', './src/cli'], message: 'Constructs reach programs by asset path alone.' },
        { target: './src/runtime', from: './src', except: ['./runtime', './contract'], message: 'The two wings meet only in contract/.' },
        { target: './src/review', from: './src', except: ['./review', './contract'], message: 'review/ knows an app by its assembly alone.' },
        { target: './src/contract', from: './src', except: ['./contract'], message: 'contract/ depends on neither wing.' },
        ...[...CONSTRUCT_FOLDERS, 'review', 'cli'].map((folder) => ({
          target: [`./src/!(${folder})/**`, './src/*.ts'],
          from: `./src/${folder}/private`,
          message: "No folder reaches into another's private/.",
        })),
        ...PROGRAMS.map((program) => ({
          target: `./src/runtime/!(${program})/**`,
          from: `./src/runtime/${program}`,
          message: 'Nothing else in runtime/ imports a program.',
        })),
      ],
    }],
  });
  // An import that is marked as type-only does not count. Every other one does, since a later edit could use it at run time.
  eslint.addOverride({ files: ['src/**'], rules: { 'import/no-cycle': ['error', { ignoreExternal: true, disableScc: true }] } });
  // review/ reads files and computes. Whoever calls it does the network and the printing.
  eslint.addOverride({
    files: ['src/review/**'],
    rules: {
      'no-restricted-imports': ['error', { patterns: NETWORK_MODULES }],
      'no-restricted-globals': ['error', 'fetch', 'WebSocket', 'console', 'process'],
    },
  });
  eslint.addOverride({
    files: ['src/runtime/**', 'src/contract/**'],
    rules: { 'no-restricted-imports': ['error', { patterns: ['aws-cdk-lib', 'aws-cdk-lib/*', 'constructs'] }] },
  });
}
