import { Command } from 'commander';
import { CliError } from './errors';
import { LiveOptions, addFilterOptions, addLiveOptions, asJson, formatOption } from './options';
import { reportHtml } from './output/report-html';
import { reportMarkdown, reportTable } from './output/report-text';
import { painter, say } from './output/terminal';
import { readClusters } from './sources/clusters';
import { ClusterAccess, OWN_ACCOUNT, OWN_REGION, emptyCluster } from '../review/model/access';
import { awsAuthLists, readAwsAuthFile } from '../review/read/aws-auth';
import { ReportedCluster, SubjectFilter, reportOf } from '../review/report';
import { Authorizer } from '../review/rights/authorizer';

const FORMATS: Record<string, (clusters: ReportedCluster[], models: ClusterAccess[]) => string> = {
  table: (clusters) => reportTable(clusters, painter(process.stdout)),
  json: (clusters) => asJson({ clusters }),
  markdown: reportMarkdown,
  html: reportHtml,
};

export function addReport(program: Command): void {
  addFilterOptions(addLiveOptions(program.command('report')))
    .description('Show who has what, where, by which mechanism and from which construct')
    .argument('[dir]', 'a cloud assembly, such as cdk.out; with --cluster, it only names the constructs')
    .addOption(formatOption(...Object.keys(FORMATS)))
    .addHelpText('after', `
Examples:
  eks-access report cdk.out
  eks-access report cdk.out -n payments
  eks-access report --cluster prod --format html > access.html
  eks-access report --aws-auth aws-auth.yaml --format json`)
    .action(async (directory: string | undefined, options: LiveOptions & SubjectFilter & { format: string }) => {
      const clusters = await read(directory, options);
      if (clusters.length === 0) {
        say(`${directory} declares no EKS cluster, and no access to one.`);
      }
      process.stdout.write(FORMATS[options.format](clusters.map((cluster) => reportOf(new Authorizer(cluster), options)), clusters));
    });
}

async function read(directory: string | undefined, options: LiveOptions): Promise<ClusterAccess[]> {
  const { cluster: name, awsAuth: file } = options;
  if (name === undefined && (directory === undefined) === (file === undefined)) {
    throw new CliError('Give one thing to report on: a cloud assembly such as cdk.out, --cluster NAME or --aws-auth FILE.');
  }
  if (name !== undefined || file === undefined) {
    return readClusters(directory, options, 'paths');
  }
  return [{
    ...emptyCluster({ name: `in ${file}`, account: OWN_ACCOUNT, region: OWN_REGION }),
    ...awsAuthLists(readAwsAuthFile(file).data),
    unread: [{ what: "the cluster's access entries, roles and bindings, since only a file was given", mayAdmit: true }],
  }];
}
