import { App, Stack } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { CloudAssembly } from 'aws-cdk-lib/cx-api';
import { CliError } from './errors';
import type { SynthOptions } from './synth';
import { importLiveCluster } from './synth-existing';
import { AccessPrincipal } from '../access/principal';
import { AccessMechanism } from '../cluster/modes';
import { parsePrincipalArn } from '../contract/arn';
import { Findings, readClusterConfig } from '../eksctl/config';
import { EksctlCluster } from '../eksctl/eksctl-cluster';
import { ConstructError } from '../private/diagnostics';

/** Writes the assembly of an eksctl file. It names a region and no account, and needs no lookup. */
export async function synthAssembly(file: string, options: SynthOptions): Promise<void> {
  // The stack's name and region must be known first. The construct reports what is wrong with the file.
  const config = readClusterConfig(file, new Findings(file));
  // Another name for an existing cluster, so that this can never update the stack that holds the cluster, and so delete it.
  const usualName = (kind: string): string => `eks-access-${kind}-${config?.metadata.name.replace(/_/g, '-') ?? 'unknown'}`;
  const stackName = options.stackName ?? usualName(options.existing ? 'on' : 'cluster');
  if (options.existing && stackName === usualName('cluster')) {
    throw new CliError(`${stackName} is the stack that holds the cluster, which this would delete. Give another --stack-name.`);
  }
  let assembly: CloudAssembly;
  try {
    const app = new App({ outdir: options.out, analyticsReporting: false, stackTraces: false });
    const stack = new Stack(app, stackName, { env: { region: config?.metadata.region }, description: 'From an eksctl file, by cdk-eks-access' });
    const access = { adminRole: adminRoleOf(stack, options), accessMechanism: options.accessMechanism as AccessMechanism | undefined };
    const target = options.existing && config ? { existingCluster: await importLiveCluster(stack, config, access, options) } : access;
    const { ignoreUnsupported, adopt, retainEntries, adoptLogGroup, nodesFollowVersion } = options;
    const admins = options.admin?.map((arn) => AccessPrincipal.fromArn(arn));
    // This id stays out of the logical ids.
    new EksctlCluster(stack, 'Default', { file, ignoreUnsupported, adopt, retainEntries, admins, adoptLogGroup, nodesFollowVersion, ...target });
    assembly = app.synth();
  } catch (error) {
    throw explain(error as Error, options);
  }

  const { messages, template } = assembly.getStackByName(stackName);
  const said = (level: string): string[] =>
    messages.filter((message) => message.level === level).map(({ entry }) => String(entry.data).replace(/ \[ack: [^\]]+\]$/, ''));
  said('warning').forEach((warning) => process.stderr.write(`warning: ${warning}\n`));
  if (said('error').length > 0) {
    throw new CliError(`${file} cannot be used as it is:\n  ${said('error').join('\n  ')}`);
  }
  const types = Object.values<{ Type: string }>(template.Resources ?? {}).map((resource) => resource.Type);
  if (types.length === 0) {
    throw new CliError(`${file} has no nodegroups and no access, so there is nothing to add to the existing cluster.`);
  }
  const count = (type: string): number => types.filter((other) => other === type).length;
  process.stdout.write(`${stackName}: ${types.length} resources (access entries: ${count('AWS::EKS::AccessEntry')}, `
    + `Lambda functions: ${count('AWS::Lambda::Function')})\n`);
  process.stderr.write(`Deploy it with: npx cdk deploy --app ${/^[\w./-]+$/.test(options.out) ? options.out : JSON.stringify(options.out)}\n`);
}

function adminRoleOf(stack: Stack, { adminRole }: SynthOptions): iam.IRole | undefined {
  if (adminRole === undefined) {
    return undefined;
  }
  const parsed = parsePrincipalArn(adminRole);
  if ('problem' in parsed || parsed.kind !== 'role') {
    throw new CliError(`--admin-role ${'problem' in parsed ? parsed.problem : `'${adminRole}' cannot be assumed. Give a role`}.`);
  }
  return iam.Role.fromRoleArn(stack, 'AdminRole', adminRole, { mutable: false });
}

/** Restates a construct's refusal in the command line's words. */
function explain(error: Error, { out }: SynthOptions): Error {
  if (error instanceof CliError || error instanceof TypeError || error instanceof RangeError) {
    return error;
  }
  if ('syscall' in error) {
    return new CliError(`Could not write the assembly to ${out}: ${error.message}. Give --out a folder that you can write to.`);
  }
  const message = error instanceof ConstructError ? error.problem : error.message;
  return new CliError(message.replace(/\badminRole\b/g, '--admin-role').replace(/\baccessMechanism\b/g, '--access-mechanism')
    .replace(/\badopt: true\b/g, '--adopt'));
}
