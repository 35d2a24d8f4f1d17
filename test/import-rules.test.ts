import { execFileSync } from 'node:child_process';
import * as path from 'node:path';

const CASES: [file: string, imported: string, refused: boolean][] = [
  ['src/access/grant.ts', '../runtime/kube', true],
  ['src/manifests/policies.ts', '../cli/errors', true],
  ['src/runtime/kube/client.ts', '../../cluster/modes', true],
  ['src/runtime/kube/client.ts', 'aws-cdk-lib/aws-iam', true],
  ['src/runtime/kube/client.ts', '../handler/owner', true],
  ['src/runtime/xds/model/route.ts', '../../operator/hosts', true],
  ['src/contract/arn.ts', '../runtime/kube', true],
  ['src/review/diff.ts', '../runtime/kube', true],
  ['src/review/diff.ts', '../cli/errors', true],
  ['src/review/diff.ts', 'node:https', true],
  ['src/contract/arn.ts', 'constructs', true],
  ['src/eksctl/private/nodegroups.ts', '../../nodes/private/role', true],
  ['src/cli/diff.ts', '../eksctl/private/schema', true],
  ['src/index.ts', './access/private/binding', true],
  ['src/handler/handler.ts', '../access/declare', true],
  ['src/contract/arn.ts', './entries', true],
  ['src/nodes/nodegroup.ts', './private/role', false],
  ['src/nodes/nodegroup.ts', '../private/tokens', false],
  ['src/access/grant.ts', '../contract/arn', false],
  ['src/runtime/xds/model/route.ts', '../../kube', false],
  ['src/runtime/xds/model/route.ts', '../options', false],
  ['src/cli/diff.ts', '../runtime/kube', false],
];

// In a process of its own, since ESLint's resolvers load native code. Without type information it is quick.
const LINT = `
const eslint = new (require('eslint/use-at-your-own-risk').LegacyESLint)({
  overrideConfig: {
    parserOptions: { projectService: false },
    rules: { '@typescript-eslint/no-floating-promises': 'off', '@typescript-eslint/return-await': 'off' },
  },
});
const lint = async ([filePath, imported]) => (await eslint.lintText("export * from '" + imported + "';\\n", { filePath }))[0].messages;
Promise.all(JSON.parse(process.argv[1]).map(lint)).then((results) => console.log(JSON.stringify(results)));
`;

let results;
beforeAll(() => {
  results = JSON.parse(execFileSync(process.execPath, ['-e', LINT, JSON.stringify(CASES)], { cwd: path.join(__dirname, '..'), encoding: 'utf8' }));
});

test.each(CASES.map((each, index) => [...each, index] as const))('%s imports %s: refused is %s', (_file, _imported, refused, index) => {
  const rules = results[index].map(({ ruleId }) => ruleId);
  expect(rules.filter((rule) => !/no-(restricted-paths|restricted-imports|cycle)$/.test(rule))).toEqual([]);
  expect(rules.length > 0).toBe(refused);
});
