import { awscdk } from 'projen';

/** Adds the commands that the README names. */
export function addTasks(project: awscdk.AwsCdkConstructLibrary): void {
  project.tasks.addEnvironment('JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION', '20');

  const bundle = project.addTask('bundle', {
    description: 'Bundle the programs into assets/',
    exec: 'tsx projenrc/bundle.ts',
    receiveArgs: true,
  });
  project.preCompileTask.spawn(bundle);
  project.compileTask.exec('tsx projenrc/defer-imports.ts');
  project.testTask.prependSpawn(bundle);
  // An install from a git URL runs this, and has nothing to load without it.
  project.setScript('prepare', 'projen bundle && projen compile');

  project.addTask('xds-types', { description: 'Regenerate the types of the xDS protocol', exec: 'tsx projenrc/xds-types.ts' });

  const demo = project.addTask('demo', {
    description: 'Synthesize the examples into cdk.out, offline, and print who may do what',
    // The cdk CLI asks STS for the default account whenever it finds credentials.
    env: {
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_ACCESS_KEY_ID: 'none',
      AWS_SECRET_ACCESS_KEY: 'none',
      AWS_ENDPOINT_URL: 'http://127.0.0.1:1',
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
      CDK_DISABLE_CLI_TELEMETRY: 'true',
      CDK_DISABLE_VERSION_CHECK: '1',
    },
  });
  demo.spawn(bundle);
  demo.exec('cdk synth --quiet --no-notices --no-lookups');
  demo.exec('node assets/cli/index.js report cdk.out');
  demo.exec('node assets/cli/index.js who-can get secrets cdk.out -n dev-web --in example');

  const tools = project.addTask('tools', {
    description: 'Install the pinned programs of the test bed into .tools/bin',
    exec: 'tsx integ/bed/tools/main.ts',
    receiveArgs: true,
  });
  const onTheBed = (name: string, description: string, command: string): void => {
    const task = project.addTask(name, { description });
    task.spawn(tools);
    task.spawn(bundle);
    task.exec(command, { receiveArgs: true });
  };
  onTheBed('integ', 'Run the integration suites on the test bed', 'bash integ/run.sh');
  onTheBed('integ:images', 'Check the two Dockerfiles with buildah, without an image registry',
    'jest --config integ/jest.config.json --testPathIgnorePatterns /node_modules/ --testPathPatterns integ/images/');
  onTheBed('conformance', 'Run the Gateway API conformance suite on the test bed', 'tsx integ/conformance/main.ts');
  onTheBed('bench', 'Run the benchmarks', 'tsx integ/bench/main.ts');
  onTheBed('sandbox', 'Start a stand-in for an AWS account, into which the cdk CLI can deploy any app', 'tsx integ/sandbox/main.ts');
  onTheBed('demo:cluster', 'Deploy the examples onto the test bed, and show them at work', 'tsx integ/demo/main.ts');

  const aws = project.addTask('integ:aws', { description: 'Run the integ-runner apps of integ/aws' });
  aws.spawn(bundle);
  aws.exec('bash integ/aws/run.sh', { receiveArgs: true });
}
