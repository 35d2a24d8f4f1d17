import { createHash } from 'node:crypto';
import { Iam } from './iam';
import { AwsError } from './service';

const IMAGE_PARAMETER = /^\/aws\/service\/(eks\/optimized-ami|bottlerocket|ami-windows-latest)\/.+\/image_id$/;
const LATEST = /\/(recommended|latest)\/|ami-windows-latest/;
const AMAZON_LINUX_2 = /\/optimized-ami\/1\.(\d+)\/amazon-linux-2(-|\/)/;

export interface Subnet {
  readonly vpcId: string;
  readonly ipv6: boolean;
}

/** What Lambda makes for a function in a VPC. It deletes one with the function's role, some 20 minutes after the last use. */
export interface NetworkInterface {
  readonly functionName: string;
  readonly roleArn: string;
  readonly subnetIds: string[];
  readonly securityGroupIds: string[];
  state: 'in use' | 'unused' | 'stuck';
}

/** One version of a launch template, as `LaunchTemplateData` gives it. */
export type LaunchData = Record<string, any>;

/** Images, launch templates, the subnets that stacks made, and network interfaces. */
export class Ec2 {
  /** Each template's versions, by its id. */
  public readonly launchTemplates = new Map<string, LaunchData[]>();
  public readonly subnets = new Map<string, Subnet>();
  public interfaces: NetworkInterface[] = [];
  private imageReleases = 0;

  public constructor(private readonly iam: Iam) {}

  /** AWS publishes new images, as it does about weekly. */
  public releaseImages(): void {
    this.imageReleases++;
  }

  public latestImage(parameter: string): string | undefined {
    if (!IMAGE_PARAMETER.test(parameter) || Number(AMAZON_LINUX_2.exec(parameter)?.[1]) > 32) {
      return undefined;
    }
    const release = LATEST.test(parameter) ? this.imageReleases : 0;
    return `ami-${createHash('sha256').update(`${parameter} ${release}`).digest('hex').slice(0, 17)}`;
  }

  public launchData(templateId: string, version: string | number = '$Latest'): LaunchData {
    const versions = this.launchTemplates.get(templateId) ?? [];
    const index = { $Latest: versions.length, $Default: 1 }[version] ?? Number(version);
    if (!versions[index - 1]) {
      throw new AwsError('ValidationError', `The launch template ${templateId} has no version ${version}.`);
    }
    return versions[index - 1];
  }

  /** Lambda deletes the unused interfaces, if it still may. One that it may not delete stays for good. */
  public deleteUnusedInterfaces(): void {
    for (const unused of this.interfaces.filter(({ state }) => state === 'unused')) {
      const deletable = this.iam.find(unused.roleArn) && this.iam.permits(this.iam.signIn(unused.roleArn), 'ec2:DeleteNetworkInterface', '*');
      unused.state = 'stuck';
      this.interfaces = this.interfaces.filter((each) => each !== unused || !deletable);
    }
  }

  /** CloudFormation retries the deletion of a subnet or a group for long enough that Lambda has had its turn. */
  public checkDeletable(id: string): void {
    this.deleteUnusedInterfaces();
    const user = this.interfaces.find(({ subnetIds, securityGroupIds }) => [...subnetIds, ...securityGroupIds].includes(id));
    if (user) {
      throw new AwsError('DependencyViolation', `${id} has dependencies and cannot be deleted: a network interface of ${user.functionName}.`);
    }
  }

  public reset(): void {
    this.launchTemplates.clear();
    this.subnets.clear();
    this.interfaces = [];
    this.imageReleases = 0;
  }
}
