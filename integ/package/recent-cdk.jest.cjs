// Runs the constructs' unit tests on the aws-cdk-lib of an app that run.sh has installed, in place of the oldest that the library takes.
const path = require('node:path');
const { jest } = require('../../package.json');

const modules = path.join(process.env.APPS, 'packed/node_modules');

module.exports = {
  ...jest,
  rootDir: '../..',
  moduleNameMapper: { ...jest.moduleNameMapper, '^(aws-cdk-lib|constructs)(/.*)?$': `${modules}/$1$2` },
  testPathIgnorePatterns: ['/node_modules/', '<rootDir>/test/(runtime/|cli/|contract/|review/|docs|import-rules)'],
};
