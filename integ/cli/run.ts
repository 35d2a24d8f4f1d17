import { execFile } from 'node:child_process';
import * as path from 'node:path';
import { A, CLUSTER, Scenario } from '../access/scenario';
import { AWS_AUTH } from '../bed/aws/aws-auth';

const BUNDLE = path.join(__dirname, '../../assets/cli/index.js');

/** What docs/reference/cli.md says that the commands need in AWS. */
const READ_ACTIONS = [
  'eks:DescribeCluster', 'eks:ListAccessEntries', 'eks:DescribeAccessEntry', 'eks:ListAssociatedAccessPolicies', 'eks:ListNodegroups',
  'eks:DescribeNodegroup', 'eks:ListFargateProfiles', 'eks:DescribeFargateProfile', 'iam:ListRoles', 'iam:GetUser',
  'eks:ListPodIdentityAssociations', 'eks:DescribePodIdentityAssociation', 'cloudformation:DescribeStacks', 'cloudformation:GetTemplate', 'cloudformation:ListStackResources',
];
const MODE_ACTIONS = ['eks:UpdateClusterConfig', 'eks:DescribeUpdate'];

/** The role that runs the commands. */
export const ENGINEER = `${A}:role/engineer`;

export interface Result {
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs the shipped bundle with these variables and no others. */
export function runCli(args: string[], env: Record<string, string | undefined> = {}, input: string = ''): Promise<Result> {
  const options = { env: { AWS_EC2_METADATA_DISABLED: 'true', CDK_VALIDATION: 'false', ...env }, maxBuffer: 64 * 2 ** 20 };
  return new Promise((resolve) => {
    execFile(process.execPath, [BUNDLE, ...args], options, (error, stdout, stderr) =>
      resolve({ code: Number(error ? error.code ?? NaN : 0), stdout, stderr }))
      .stdin!.end(input);
  });
}

/** Someone at a terminal, with the documented permissions in AWS, and none in the cluster. */
export class Engineer {
  public static forEachTest(world: Scenario): Engineer {
    beforeEach(() => Engineer.addRole(world));
    return new Engineer(world);
  }

  public static addRole(world: Scenario): void {
    world.bed.iam.addRole({ name: 'engineer', allow: [...READ_ACTIONS, ...MODE_ACTIONS] });
  }

  private constructor(private readonly world: Scenario) {}

  public async run(...args: string[]): Promise<Result> {
    const result = await runCli(args, this.world.bed.environment(ENGINEER));
    this.world.bed.endpoint.throwFaults();
    return result;
  }

  /** Runs a command on the live cluster, with a copy of its aws-auth on standard input. */
  public async live(...args: string[]): Promise<Result> {
    const { bed } = this.world;
    const awsAuth = await bed.plane.admin.find(AWS_AUTH) ?? { kind: 'ConfigMap' };
    const result = await runCli([...args, '--cluster', [...bed.eks.clusters.keys()][0] ?? CLUSTER, '--aws-auth', '-'], bed.environment(ENGINEER), JSON.stringify(awsAuth));
    bed.endpoint.throwFaults();
    return result;
  }
}

/** What a command printed as JSON, with its exit code. */
export function parsed({ code, stdout, stderr }: Result): any {
  if (stdout === '') {
    throw new Error(`It exited with ${code}: ${stderr}`);
  }
  return { code, ...JSON.parse(stdout) };
}
