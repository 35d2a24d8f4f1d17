import { Command } from 'commander';
import { CliError, EXIT } from './errors';
import { LiveOptions, addLiveOptions, asJson, formatOption, liveSource, principalArn } from './options';
import { GRANT_FORMATS } from './output/grants';
import { planRemarks } from './output/plan';
import { say } from './output/terminal';
import { Plan, planMigration } from '../review/checks/migration';
import { ClusterAccess, OWN_ACCOUNT, emptyCluster } from '../review/model/access';
import { awsAuthLists, readAwsAuthFile } from '../review/read/aws-auth';

interface MigrateOptions extends LiveOptions {
  readonly format: string;
  readonly name: string;
  readonly hasEntry?: string[];
}

type Target = Pick<ClusterAccess, 'name' | 'region'>;

export function addMigrate(program: Command): void {
  addLiveOptions(program.command('migrate'))
    .description('Plan the access entries that replace aws-auth. It changes nothing')
    .addOption(formatOption(...Object.keys(GRANT_FORMATS), 'json'))
    .option('--name <name>', "the cluster's name in a plan that is made from a file alone", 'my-cluster')
    .option('--has-entry <arn>', 'a principal that has an entry, or gets one from EKS; repeat it for each',
      (arn, earlier: string[] = []) => [...earlier, principalArn(arn)])
    .addHelpText('after', `
Examples:
  eks-access migrate --cluster prod > access.yaml && eks-access synth access.yaml --existing
  eks-access migrate --aws-auth aws-auth.yaml --format typescript > lib/access.ts`)
    .action(async (options: MigrateOptions) => {
      const [plan, target] = await makePlan(options);
      const remarks = planRemarks(plan);
      const grants = { ...target, mode: 'API_AND_CONFIG_MAP', entries: plan.entries, remarks, purpose: 'Migrated' } as const;
      process.stdout.write(options.format === 'json' ? asJson(plan) : GRANT_FORMATS[options.format](grants));
      // The plan holds the same remarks, but nobody sees them when it goes to a file.
      if (!process.stdout.isTTY) {
        remarks.forEach(say);
      }
      process.exitCode = plan.cannotMove.some(({ invalid }) => invalid) ? EXIT.findings : EXIT.ok;
    });
}

async function makePlan(options: MigrateOptions): Promise<[Plan, Target]> {
  const withNamed = (cluster: ClusterAccess): ClusterAccess =>
    ({ ...cluster, entries: [...cluster.entries, ...(options.hasEntry ?? []).map((arn) => ({ arn, groups: [], policies: [] }))] });
  if (options.cluster !== undefined) {
    const live = await (await liveSource(options.cluster, options)).read();
    if (live.mode === 'API') {
      say(`${live.name} is in API mode, which ignores aws-auth, so there is nothing to migrate.`);
    }
    return [planMigration(withNamed(live), await (await import('./sources/iam')).readIam(live, options)), live];
  }
  if (options.awsAuth === undefined) {
    throw new CliError('Give what to migrate: --cluster NAME, or --aws-auth FILE.');
  }
  const lists = awsAuthLists(readAwsAuthFile(options.awsAuth).data);
  const region = options.region || process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION;
  const target = { name: options.name, region: region || 'us-east-1' };
  const plan = planMigration(withNamed({ ...emptyCluster({ ...target, account: OWN_ACCOUNT }), ...lists }));
  const guessed = options.format === 'yaml' && (!region || options.name === 'my-cluster');
  const note = `The plan is for ${target.name} in ${target.region}. If that is not the cluster, give --name and --region.`;
  return [guessed ? { ...plan, notes: [...plan.notes, note] } : plan, target];
}
