import {
  Cluster, DescribeAccessEntryCommand, DescribeFargateProfileCommand, DescribeNodegroupCommand, EKSClient, paginateListAccessEntries,
  paginateListAssociatedAccessPolicies, paginateListFargateProfiles, paginateListNodegroups,
} from '@aws-sdk/client-eks';
import { STSClient } from '@aws-sdk/client-sts';
import { Depth, readLiveObjects } from './live-objects';
import { principalKey } from '../../contract/arn';
import { AWS_AUTH, Owner, Ownership, readOwnership, stackName } from '../../contract/aws-auth';
import { CLUSTER_NAME } from '../../contract/cluster-name';
import { policyName } from '../../contract/entries';
import { readEntryRecord } from '../../contract/entry-record';
import { Origin, emptyCluster, sortedSet } from '../../review/model/access';
import { ConfigMap, LiveAccess, LiveEntry } from '../../review/model/live';
import { awsAuthLists, readAwsAuthFile } from '../../review/read/aws-auth';
import { LiveCluster, connectToCluster, findCluster, ignoreMissing } from '../../runtime/eks';
import { KubeClient, isForbidden, isUnauthorized } from '../../runtime/kube';
import { callAws, clientConfig, collect, concurrently, describeCluster } from '../aws';
import { CliError, EXIT } from '../errors';
import type { LiveOptions } from '../options';
import { progress } from '../output/terminal';

export const STACK_TAG = 'aws:cloudformation:stack-name';

const KUBERNETES_TIMEOUT_MS = 30_000;

/** The stack that adopted an entry last, or else the one that made it. A damaged record is for the commands that need it to report. */
function holderOf(arn: string, tags: Record<string, string> = {}): string | undefined {
  try {
    const claim = readEntryRecord(arn, tags).claims.at(-1);
    return claim ? stackName(claim.owner) : tags[STACK_TAG];
  } catch {
    return tags[STACK_TAG];
  }
}

export interface DescribedCluster extends LiveCluster {
  readonly account: string;
  readonly region: string;
}

/** Reads a cluster from EKS and from its API server. It changes nothing. */
export class LiveSource {
  public readonly eks: EKSClient;
  private readonly file?: ConfigMap;
  private first?: Cluster;

  constructor(public readonly name: string, public readonly options: LiveOptions) {
    if (!CLUSTER_NAME.test(name)) {
      throw new CliError(`'${name}' is not a cluster's name. Give the name alone, as "aws eks list-clusters" shows it.`);
    }
    this.eks = new EKSClient(clientConfig(options));
    this.file = options.awsAuth === undefined ? undefined : readAwsAuthFile(options.awsAuth);
  }

  public async describe(): Promise<DescribedCluster> {
    const [, , , region, account] = (this.first ??= await describeCluster(this.eks, this.name)).arn!.split(':');
    const cluster = await callAws(`read the cluster ${this.name}`, () => findCluster(this.eks, this.name));
    if (!cluster) {
      throw new CliError(`The cluster ${this.name} has just been deleted.`, EXIT.failure);
    }
    return { ...cluster, account, region };
  }

  /** Without a depth, it reads who gets in, and no RBAC. */
  public async read(depth?: Depth): Promise<LiveAccess> {
    const cluster = await this.describe();
    const { mode } = cluster;
    const awsAuth = mode === 'API' ? undefined : this.file ?? await this.readAwsAuth(cluster);
    const entries = await callAws(`read the access entries of ${this.name}`, () => (mode === 'CONFIG_MAP' ? this.managedNodes() : this.entries()));
    const { rows, accounts, faults } = awsAuthLists(awsAuth?.data);
    const notes = mode === 'CONFIG_MAP' ? ['Whoever created the cluster is also an admin, unless it has a row. EKS does not say who that was.'] : [];
    let ownership: Ownership | undefined;
    try {
      ownership = readOwnership(awsAuth?.metadata?.annotations);
    } catch (error) {
      notes.push(`${(error as Error).message}.`);
    }
    const originOf = (owners: Owner[] = []): Origin => ({ stack: sortedSet(owners.map(stackName)).join(', ') || undefined });
    const connect = (): KubeClient => {
      if (this.file) {
        throw new Error('--aws-auth stands in for its API server');
      }
      return this.connect(cluster);
    };
    const { unread = [], ...objects } = depth ? await readLiveObjects(this.eks, this.name, depth, connect) : {};
    const { remoteNetworkConfig, version } = this.first!;
    return {
      ...emptyCluster(cluster),
      ...objects,
      unread: [
        ...unread,
        ...faults.filter(({ kind }) => kind === 'unreadable').map(({ key }) => ({ what: `${key} of aws-auth`, mayAdmit: true })),
        ...mode === 'CONFIG_MAP' ? [{ what: 'who created the cluster', mayAdmit: true, onlyAdmits: true }] : [],
      ],
      version,
      hasRemoteNetworks: (remoteNetworkConfig?.remoteNodeNetworks ?? []).length > 0,
      mode,
      entries,
      rows: rows.map((row) => ({ ...row, ...originOf(ownership?.rows.get(principalKey(row.arn))?.claims.map(({ owner }) => owner)) })),
      accounts: accounts.map(({ id }) => ({ id, ...originOf(ownership?.accounts.get(id)?.owners) })),
      faults,
      notes,
      awsAuth,
    };
  }

  /** The access entries alone, which takes no right in the cluster. */
  public async readEntries(): Promise<LiveAccess> {
    const cluster = await this.describe();
    const entries = cluster.mode === 'CONFIG_MAP' ? [] : await callAws(`read the access entries of ${this.name}`, () => this.entries());
    return { ...emptyCluster(cluster), mode: cluster.mode, entries };
  }

  /** Why EKS itself keeps an entry for a role, by the role's ARN. */
  public async servedRoles(): Promise<Map<string, string>> {
    await this.describe();
    const { roleArn, computeConfig } = this.first!;
    const managed = await callAws(`read the nodegroups of ${this.name}`, () => this.managedNodes());
    const reasons = [
      ...managed.map(({ arn, type }) => [arn, `it is the role of a ${type === 'FARGATE_LINUX' ? 'Fargate profile' : 'managed nodegroup'}`]),
      ...computeConfig?.nodeRoleArn ? [[computeConfig.nodeRoleArn, "it is the role of Auto Mode's built-in pools"]] : [],
      ...computeConfig?.enabled ? [[roleArn!, "it is the cluster's own role, which Auto Mode uses"]] : [],
    ];
    return new Map(reasons.map(([arn, reason]) => [arn, `${reason}, so EKS owns its entry`]));
  }

  private connect(cluster: LiveCluster, signal?: AbortSignal): KubeClient {
    const { roleArn } = this.options;
    const role = roleArn === undefined ? undefined : { arn: roleArn, sessionName: 'eks-access' };
    return connectToCluster(new STSClient(clientConfig(this.options)), cluster, { role, signal });
  }

  private async readAwsAuth(cluster: LiveCluster): Promise<ConfigMap | undefined> {
    const { roleArn } = this.options;
    const signal = AbortSignal.timeout(KUBERNETES_TIMEOUT_MS);
    let client: KubeClient | undefined;
    try {
      client = this.connect(cluster, signal);
      return await client.get<ConfigMap>(AWS_AUTH, { signal });
    } catch (cause) {
      const who = roleArn ?? 'you';
      let why = `${(cause as Error).message}${cluster.restricted ? '. Its endpoint is private or restricted' : ''}`;
      if (isUnauthorized(cause) || isForbidden(cause)) {
        why = isForbidden(cause) ? `the cluster does not let ${who} get kube-system/aws-auth` : `the cluster does not let ${who} in`;
      }
      throw new CliError(`Could not read aws-auth of ${this.name}: ${why}. Give --role-arn a role that may read it, or --aws-auth a copy of it.`,
        EXIT.failure, { cause });
    } finally {
      client?.close();
    }
  }

  private async entries(): Promise<LiveEntry[]> {
    const [client, clusterName] = [this.eks, this.name];
    const arns = await collect(paginateListAccessEntries({ client, pageSize: 100 }, { clusterName }), (page) => page.accessEntries);
    const tick = progress('Reading access entries', arns.length);
    const entries = await concurrently(arns, (arn) => this.entry(arn).catch(ignoreMissing).finally(tick));
    return entries.filter((entry) => entry !== undefined);
  }

  private async entry(principalArn: string): Promise<LiveEntry> {
    const id = { clusterName: this.name, principalArn };
    const { type, username, kubernetesGroups = [], tags, createdAt } = (await this.eks.send(new DescribeAccessEntryCommand(id))).accessEntry!;
    const associated = /_(LINUX|WINDOWS)$/.test(type ?? '')
      ? []
      : await collect(paginateListAssociatedAccessPolicies({ client: this.eks }, id), (page) => page.associatedAccessPolicies);
    const policies = associated.map(({ policyArn = '', accessScope }) =>
      ({ name: policyName(policyArn) ?? policyArn, ...accessScope?.type === 'namespace' && { namespaces: accessScope.namespaces ?? [] } }));
    return { arn: principalArn, type, username, groups: kubernetesGroups, policies, tags, createdAt, stack: holderOf(principalArn, tags) };
  }

  /** The entries that EKS will make once the mode allows any. */
  private async managedNodes(): Promise<LiveEntry[]> {
    const [client, clusterName] = [this.eks, this.name];
    const entry = (arn: string, type: string): LiveEntry => ({ arn, type, groups: [], policies: [], madeFor: 'managed nodes' });
    const groups = await collect(paginateListNodegroups({ client }, { clusterName }), (page) => page.nodegroups);
    const profiles = await collect(paginateListFargateProfiles({ client }, { clusterName }), (page) => page.fargateProfileNames);
    return [
      ...await concurrently(groups, async (nodegroupName) => {
        const { nodeRole, amiType } = (await client.send(new DescribeNodegroupCommand({ clusterName, nodegroupName }))).nodegroup!;
        return entry(nodeRole!, amiType?.startsWith('WINDOWS') ? 'EC2_WINDOWS' : 'EC2_LINUX');
      }),
      ...await concurrently(profiles, async (fargateProfileName) => {
        const { fargateProfile } = await client.send(new DescribeFargateProfileCommand({ clusterName, fargateProfileName }));
        return entry(fargateProfile!.podExecutionRoleArn!, 'FARGATE_LINUX');
      }),
    ];
  }
}
