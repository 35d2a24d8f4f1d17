import { awscdk, javascript } from 'projen';
import { addChecks } from './projenrc/checks';
import { BUNDLED_DEPENDENCIES, DEV_DEPENDENCIES } from './projenrc/dependencies';
import { addExampleApps } from './projenrc/examples';
import { addPackages } from './projenrc/packages';
import { addTasks } from './projenrc/tasks';
import { WORKFLOW_OPTIONS, addWorkflows } from './projenrc/workflows';

const project = new awscdk.AwsCdkConstructLibrary({
  name: 'cdk-eks-access',
  description: 'AWS CDK constructs that control who and what enters an Amazon EKS cluster',
  keywords: ['eks', 'kubernetes', 'access-entries', 'aws-auth', 'eksctl'],
  author: 'The cdk-eks-access authors',
  authorAddress: 'https://github.com/cdk-eks-access',
  authorOrganization: true,
  repositoryUrl: 'https://github.com/cdk-eks-access/cdk-eks-access.git',
  defaultReleaseBranch: 'main',
  // The oldest release that has aws-eks-v2 and Validations, and that npm, PyPI, Maven and Go all serve.
  cdkVersion: '2.257.0',
  constructsVersion: '10.5.1',
  packageManager: javascript.NodePackageManager.NPM,
  projenrcTs: true,
  projenrcTsOptions: { swc: true },
  // projen 0.105 and jsii-rosetta 6.0.27 need Node 22.
  projenVersion: '0.104.9',
  jsiiVersion: '~6.0.0',
  typescriptVersion: '~6.0.0',
  minNodeVersion: '20.19.0',
  ...WORKFLOW_OPTIONS,
  depsUpgrade: false,
  sampleCode: false,
  lambdaAutoDiscover: false,
  edgeLambdaAutoDiscover: false,
  lambdaExtensionAutoDiscover: false,
  integrationTestAutoDiscover: false,
  excludeTypescript: ['src/runtime/**', 'src/cli/**'],
  tsconfigDevFile: 'tsconfig.dev.json',
  tsconfigDev: {
    // @kubernetes/client-node is ESM only, which the inherited node16 resolution refuses to import.
    compilerOptions: {
      module: 'preserve',
      moduleResolution: javascript.TypeScriptModuleResolution.BUNDLER,
      declaration: false,
      skipLibCheck: true,
      paths: { 'cdk-eks-access': ['./src/index.ts'] },
    },
    include: ['integ/**/*.ts', 'examples/**/*.ts'],
    exclude: ['lib', 'dist'],
  },
  eslintOptions: {
    dirs: ['src'],
    devdirs: ['src/runtime', 'src/cli', 'test', 'integ', 'examples'],
    commandOptions: { fix: false },
  },
  bin: {
    'eks-access': 'assets/cli/index.js',
    'eks-access-operator': 'assets/operator/index.js',
    'eks-access-xds': 'assets/xds/index.js',
  },
  bundledDeps: BUNDLED_DEPENDENCIES,
  devDeps: DEV_DEPENDENCIES,
  jestOptions: {
    jestVersion: '^30',
    updateSnapshot: javascript.UpdateSnapshot.NEVER,
    junitReporting: false,
    jestConfig: { collectCoverage: false },
  },
  publishToPypi: { distName: 'cdk-eks-access', module: 'cdk_eks_access' },
  publishToMaven: { javaPackage: 'dev.eksaccess.cdk', mavenGroupId: 'dev.eks-access', mavenArtifactId: 'cdk-eks-access' },
  publishToGo: { moduleName: 'github.com/cdk-eks-access/cdk-eks-access-go', packageName: 'cdkeksaccess' },
  publishToNuget: { dotNetNamespace: 'EksAccess.Cdk', packageId: 'EksAccess.Cdk' },
});

project.npmrc.addConfig('omit-lockfile-registry-resolved', 'true');
project.gitignore.exclude('/assets/', '/.tools/', 'cdk.out/', '.jsii.tabl.json', '*.tsbuildinfo');

addChecks(project);
addTasks(project);
addExampleApps(project);
addPackages(project);
addWorkflows(project);
project.synth();
