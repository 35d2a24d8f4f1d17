import { JsonPatch, awscdk, github, release } from 'projen';

/** The options of the build and release workflows. */
export const WORKFLOW_OPTIONS: Partial<awscdk.AwsCdkConstructLibraryOptions> = {
  githubOptions: { mergify: false, pullRequestLint: false },
  pullRequestTemplate: false,
  workflowNodeVersion: '22',
  // A stale generated file fails the build. Committing the fix instead would take a personal token.
  buildWorkflowOptions: { mutableBuild: false },
  releaseTrigger: release.ReleaseTrigger.workflowDispatch(),
  // jsii-diff compares the API with the latest release on npm, and passes while there is none.
  postBuildSteps: [{ name: 'Check that the API is compatible with the last release', run: 'npx projen compat' }],
};

/** Adds the integration suites to the build workflow, and a task that lints what ESLint and Go's tools do not. */
export function addWorkflows(project: awscdk.AwsCdkConstructLibrary): void {
  project.github!.tryFindWorkflow('build')!.addJob('suites', {
    runsOn: ['ubuntu-latest'],
    permissions: { contents: github.workflows.JobPermission.READ },
    timeoutMinutes: 60,
    tools: { node: { version: '20' }, python: { version: '3.11' }, go: { version: '1.26' } },
    steps: [
      // The upgrade suite builds the releases from the history.
      github.WorkflowSteps.checkout({ with: { fetchDepth: 0 } }),
      // The test bed makes namespaces, which Ubuntu allows only to root. git then wants a clone that root owns.
      { name: 'Run .ci/run', run: 'sudo cp -r . /opt/clone\nsudo env "PATH=$PATH" CI=true bash /opt/clone/.ci/run' },
    ],
  });

  // It needs Node 22 and only a release runs it, which fetches it with npx.
  project.deps.removeDependency('commit-and-tag-version');
  // publib's default is the same registry.
  project.github!.tryFindWorkflow('release')!.file!.patch(JsonPatch.remove('/jobs/release_npm/steps/9/env/NPM_REGISTRY'));

  project.addTask('lint:delivery', { description: 'Lint the workflows, Dockerfiles, shell and Python', exec: 'tsx integ/package/lint.ts' });
}
