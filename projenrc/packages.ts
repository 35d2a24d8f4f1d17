import { awscdk } from 'projen';

/** All that the tarball holds, besides the README, the licence and the bundled dependencies. Every language's package embeds it. */
const SHIPPED = ['/lib/**/*.js', '/lib/**/*.d.ts', '/assets/*/**', '/.jsii', '/.jsii.tabl.json'];

/** Says what a package holds, and adds the tasks that build and check the package of each language. */
export function addPackages(project: awscdk.AwsCdkConstructLibrary): void {
  project.package.addField('files', SHIPPED);
  project.addDevDeps(
    'jsii-rosetta@6.0.17',
    // Each package asks for a jsii runtime as new as pacmak, and Maven and Go get theirs later than npm.
    'jsii-pacmak@1.139.0',
    // The Go module asks for the installed versions of these, so they are the ones that our oldest aws-cdk-lib names.
    '@aws-cdk/asset-node-proxy-agent-v6@2.1.1',
    '@aws-cdk/cloud-assembly-schema@53.25.0',
  );

  const rosetta = project.addTask('rosetta', {
    description: "Compile the README's and the API's examples, and translate them into each language",
    exec: 'jsii-rosetta extract --strict',
  });
  project.postCompileTask.spawn(rosetta);

  const contents = project.addTask('contents', { description: 'Build all that a package holds: the programs, the library and the translations' });
  [project.preCompileTask, project.compileTask, rosetta].forEach((task) => contents.spawn(task));

  // Maven, pip and Go need their own toolchains, so `build` packs for npm alone.
  project.packageTask.reset();
  project.packageTask.spawn(project.tasks.tryFind('package:js')!);
  project.tasks.tryFind('package-all')!.prependSpawn(contents);
  for (const language of ['js', 'python', 'java', 'go', 'dotnet']) {
    const task = project.tasks.tryFind(`package:${language}`)!;
    task.reset(language === 'dotnet' ? 'tsx projenrc/package-dotnet.ts' : `jsii-pacmak --target ${language}`);
    // `npm pack` would otherwise run `prepare`, and compile once more for each language.
    task.env('npm_config_ignore_scripts', 'true');
  }

  const suite = project.addTask('integ:package', { description: 'Install the packages in new apps outside the checkout, and deploy them' });
  suite.spawn(project.tasks.tryFind('tools')!);
  suite.spawn(contents);
  suite.exec('bash integ/package/run.sh', { receiveArgs: true });
}
