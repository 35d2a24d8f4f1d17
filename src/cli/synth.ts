import { Command, Option } from 'commander';

export interface SynthOptions {
  readonly out: string;
  readonly ignoreUnsupported?: boolean;
  readonly adminRole?: string;
  readonly accessMechanism?: string;
  readonly existing?: boolean;
  readonly adopt?: boolean;
  readonly retainEntries?: boolean;
  readonly admin?: string[];
  readonly adoptLogGroup?: boolean;
  readonly nodesFollowVersion?: boolean;
  readonly stackName?: string;
  readonly profile?: string;
}

export function addSynth(program: Command): void {
  program.command('synth')
    .description('Turn an eksctl file into a cloud assembly for cdk deploy')
    .argument('<file>', 'an eksctl ClusterConfig, in YAML or JSON')
    .option('-o, --out <dir>', 'where to write the assembly', 'cdk.out')
    .option('--ignore-unsupported', 'go on without the keys that are unsupported or misspelt')
    .option('--admin <arn>', 'make a role or a user a cluster admin; can be repeated', (arn, earlier: string[] = []) => [...earlier, arn])
    .option('--admin-role <arn>', 'a role that is already a cluster admin; CONFIG_MAP mode needs one')
    .addOption(new Option('--access-mechanism <mechanism>', 'how to write access in API_AND_CONFIG_MAP mode')
      .choices(['AWS_AUTH', 'BOTH', 'ACCESS_ENTRIES']))
    .option('--existing', "read the live cluster, and add only the file's nodegroups and access")
    .option('--adopt', 'take over the access entries that exist already')
    .option('--retain-entries', 'keep the access entries when they leave the stack, for another stack to adopt')
    .option('--adopt-log-group', "keep the cluster's log group, so that cdk deploy --import-existing-resources can take it over")
    .option('--no-nodes-follow-version', 'leave the version of managed nodegroups alone')
    .option('--stack-name <name>', "the stack's name, for a further file with --existing")
    .option('--profile <name>', 'the AWS profile, for --existing')
    .addHelpText('after', `
Examples:
  eks-access synth cluster.yaml --out cdk.out && npx cdk deploy --app cdk.out
  eks-access synth cluster.yaml --existing --admin-role arn:aws:iam::111122223333:role/admin`)
    // Loaded late, so that the other commands never pay for the CDK.
    .action(async (file: string, options: SynthOptions) => (await import('./synth-assembly')).synthAssembly(file, options));
}
