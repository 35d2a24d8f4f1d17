import { readAssembly } from './sources/assembly';
import { principalKey } from '../contract/arn';
import { Command } from 'commander';
import { CliError } from './errors';
import { ClusterAccess, OWN_ACCOUNT, OWN_REGION, Origin, byPrincipal, emptyCluster } from '../review/model/access';
import { ReportedCluster, reportOf } from '../review/model/report';
import { LiveOptions, addLiveOptions, asJson, formatOption, liveSource } from './options';
import { reportHtml } from './output/report-html';
import { reportMarkdown, reportTable } from './output/report-text';
import { painter, say } from './output/terminal';
import { awsAuthLists, readAwsAuthFile } from '../review/read/aws-auth';
import { declaredAccess } from '../review/read/declared';
import { ResolvedApp } from '../review/read/resolve';

const FORMATS: Record<string, (clusters: ReportedCluster[]) => string> = {
  table: (clusters) => reportTable(clusters, painter(process.stdout)),
  json: (clusters) => asJson({ clusters }),
  markdown: reportMarkdown,
  html: reportHtml,
};

export function addReport(program: Command): void {
  addLiveOptions(program.command('report'))
    .description('Show who has what, where, by which mechanism and from which construct')
    .argument('[dir]', 'a cloud assembly, such as cdk.out; with --cluster, it only names the constructs')
    .addOption(formatOption(...Object.keys(FORMATS)))
    .addHelpText('after', `
Examples:
  eks-access report cdk.out
  eks-access report --cluster prod --format html > access.html
  eks-access report --aws-auth aws-auth.yaml --format json`)
    .action(async (directory: string | undefined, options: LiveOptions & { format: string }) => {
      const clusters = await read(directory, options);
      if (clusters.length === 0) {
        say(`${directory} declares no EKS cluster, and no access to one.`);
      }
      process.stdout.write(FORMATS[options.format](clusters.map(reportOf)));
    });
}

async function read(directory: string | undefined, options: LiveOptions): Promise<ClusterAccess[]> {
  const { cluster: name, awsAuth: file } = options;
  if (name !== undefined) {
    const live = await (await liveSource(name, options)).read();
    if (directory === undefined) {
      return [live];
    }
    const { wanted: { cluster } } = await (await import('./sources/deployed')).readAgainstDeployed(directory, live, options);
    return [{ ...live, entries: withConstructs(live.entries, cluster.entries), rows: withConstructs(live.rows, cluster.rows) }];
  }
  if ((directory === undefined) === (file === undefined)) {
    throw new CliError('Give one thing to report on: a cloud assembly such as cdk.out, --cluster NAME or --aws-auth FILE.');
  }
  if (file !== undefined) {
    return [{ ...emptyCluster({ name: `in ${file}`, account: OWN_ACCOUNT, region: OWN_REGION }), ...awsAuthLists(readAwsAuthFile(file).data) }];
  }
  return declaredAccess(new ResolvedApp(readAssembly(directory!)));
}

function withConstructs<T extends Origin & { readonly arn: string }>(live: T[], declared: (Origin & { readonly arn: string })[]): T[] {
  const byKey = byPrincipal(declared);
  return live.map((item) => ({ ...item, constructs: byKey.get(principalKey(item.arn))?.flatMap(({ constructs }) => constructs ?? []) }));
}
