import { readFileSync } from 'node:fs';
import { JsonFile, awscdk } from 'projen';

/** By folder, the command that runs the example app there. */
const APPS = {
  '.': 'tsx --tsconfig tsconfig.dev.json examples/app.ts',
  'examples/python': '.venv/bin/python app.py',
  'examples/java': 'mvn --quiet compile exec:java',
  'examples/go': 'go run .',
};

/** Writes each example app's cdk.json, and adds the task that checks the snippets of the docs. */
export function addExampleApps(project: awscdk.AwsCdkConstructLibrary): void {
  // The examples run with the flags that `cdk init` gives a new app.
  const context = JSON.parse(readFileSync('node_modules/aws-cdk-lib/recommended-feature-flags.json', 'utf8'));
  for (const [folder, app] of Object.entries(APPS)) {
    new JsonFile(project, folder === '.' ? 'cdk.json' : `${folder}/cdk.json`, { obj: { app, context } });
  }
  // go.mod would name a package that exists only after a build.
  project.gitignore.exclude('/examples/python/.venv/', '/examples/java/target/', '/examples/go/go.*');

  project.testTask.spawn(project.addTask('snippets', {
    description: 'Check the types of the TypeScript snippets in the README and docs/',
    exec: 'tsx projenrc/check-snippets.ts',
    receiveArgs: true,
  }));
}
