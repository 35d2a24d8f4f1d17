import * as fs from 'node:fs';
import * as path from 'node:path';
import { buildSync } from 'esbuild';
import { Identities } from './identities';
import { tool } from '../bed/tools/installer';

export interface ShellOptions {
  readonly folder: string;
  readonly endpoint: string;
  /** The path at the endpoint that takes the `sandbox` command's calls. */
  readonly control: string;
  readonly region: string;
  readonly identities: Identities;
}

/** Writes the programs and the file that a user's shell sources, and returns that file's path. */
export function writeShellEnvironment({ folder, endpoint, control, region, identities }: ShellOptions): string {
  const bin = path.join(folder, 'bin');
  fs.mkdirSync(bin);
  ['kubectl', 'helm'].forEach((program) => fs.symlinkSync(tool(program), path.join(bin, program)));
  const client = path.join(folder, 'client.js');
  const define = { SANDBOX_URL: JSON.stringify(endpoint + control) };
  buildSync({ entryPoints: [path.join(__dirname, 'client.ts')], outfile: client, bundle: true, platform: 'node', define });
  for (const [program, prefix] of Object.entries({ 'sandbox': '', 'sandbox-docker': 'docker' })) {
    fs.writeFileSync(path.join(bin, program), `#!/bin/sh\nexec ${quoted(process.execPath)} ${quoted(client)} ${prefix} "$@"\n`, { mode: 0o700 });
  }

  const variables = {
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: region,
    AWS_DEFAULT_REGION: region,
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: identities.credentialsFile,
    AWS_EC2_METADATA_DISABLED: 'true',
    CDK_DOCKER: path.join(bin, 'sandbox-docker'),
    CDK_HOME: path.join(folder, 'cdk'),
    CDK_NOTICES: 'false',
    CDK_DISABLE_CLI_TELEMETRY: 'true',
    CDK_DISABLE_VERSION_CHECK: 'true',
    KUBECONFIG: identities.kubeconfigFile,
    KUBECACHEDIR: path.join(folder, 'kube-cache'),
  };
  const file = path.join(folder, 'env');
  fs.writeFileSync(file, [
    '# Keys, a profile or another endpoint would take precedence over what follows.',
    "for name in $(env | sed -n 's/^\\(AWS_[A-Z0-9_]*\\)=.*/\\1/p'); do unset \"$name\"; done",
    ...Object.entries(variables).map(([name, value]) => `export ${name}=${quoted(value)}`),
    'export NO_PROXY="127.0.0.1,${NO_PROXY:-${no_proxy:-}}"',
    'export no_proxy="$NO_PROXY"',
    `export PATH=${quoted(bin)}:"$PATH"`,
    '',
  ].join('\n'));
  return file;
}

function quoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
