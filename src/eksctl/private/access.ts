import { Construct } from 'constructs';
import { FileContext, acknowledge } from './context';
import { Findings, Location } from './findings';
import { AccessPoliciesConfig, ClusterConfig } from './schema';
import { AccessEntryGrant } from '../../access/grant';
import { AccessEntryType, GrantOptions } from '../../access/grant-options';
import { AccessPolicy } from '../../access/policy';
import { AccessPrincipal } from '../../access/principal';
import { AccessManagedCluster } from '../../cluster/cluster';
import { IAccessManagedCluster } from '../../cluster/cluster-base';
import { ClusterHandle } from '../../cluster/handle';
import { AccessMechanism, AuthenticationMode } from '../../cluster/modes';
import { UNKNOWN, principalKey } from '../../contract/arn';
import { entryOnlyProblems, meaningProblems } from '../../contract/entries';
import { rowMeaning } from '../../contract/rows';
import { ClusterHandler } from '../../handler/handler';

/** aws-auth wants a role without its path, and an access entry wants the path, which for this role holds an unknown region. */
const SSO_ROLE_WITHOUT_PATH = /:role\/AWSReservedSSO_[^/]+$/;

type Mapping = NonNullable<ClusterConfig['iamIdentityMappings']>[number];

/** Comes before anything is created, so that no other error hides it. */
export function checkEntriesEnabled({ accessConfig }: ClusterConfig, mode: string | undefined, findings: Findings): void {
  if (accessConfig?.accessEntries?.length && mode === AuthenticationMode.CONFIG_MAP) {
    findings.invalid(accessConfig.where('accessEntries'), 'the authentication mode is CONFIG_MAP, which has no access entries. '
      + "Enable access entries: change the cluster's authenticationMode to API_AND_CONFIG_MAP.");
  }
}

/** Undefined if one of them is wrong. An `AccessPolicy` cannot be wrong in these ways, so a grant would not see it. */
export function accessPoliciesOf(policies: AccessPoliciesConfig | undefined, findings: Findings): AccessPolicy[] | undefined {
  const problems = (policies ?? []).flatMap(({ policyARN, accessScope: { type, namespaces }, at }) => meaningProblems({
    PrincipalArn: UNKNOWN,
    Type: 'STANDARD',
    AccessPolicies: [{ PolicyArn: policyARN.trim(), AccessScope: { Type: type, Namespaces: namespaces } }],
  }).map((problem) => findings.invalid(at, `${problem}.`)));
  return problems.length > 0 ? undefined : (policies ?? []).map(({ policyARN, accessScope: { type, namespaces } }) =>
    AccessPolicy.of(policyARN.trim(), { namespaces: type === 'cluster' ? undefined : namespaces }));
}

/** Turns a file's access entries and identity mappings into grants. */
export class FileAccess {
  private readonly config: ClusterConfig;
  private readonly cluster: IAccessManagedCluster;
  private readonly findings: Findings;
  private byRows?: IAccessManagedCluster;

  constructor(private readonly scope: Construct, private readonly context: FileContext) {
    this.config = context.config;
    this.cluster = context.cluster;
    this.findings = context.findings;
  }

  public add(): void {
    const { accessConfig, iamIdentityMappings = [] } = this.config;
    const entries = accessConfig?.accessEntries ?? [];
    if (this.cluster.authenticationMode !== AuthenticationMode.CONFIG_MAP) {
      entries.forEach((entry) => this.addEntry(entry));
    }

    // A principal has one row in force: the last, unless eksctl was told not to add it. Its access entry overrides that.
    const withEntry = new Map(entries.map((entry) => [principalKey(entry.principalARN.trim()), entry.at]));
    const inForce = new Map<string, Mapping>();
    for (const mapping of iamIdentityMappings.filter((candidate) => this.isForPrincipal(candidate))) {
      const key = principalKey(mapping.arn!.trim());
      const earlier = inForce.get(key);
      if (withEntry.has(key)) {
        this.overridden(mapping, withEntry.get(key)!);
      } else if (earlier && mapping.noDuplicateARNs) {
        this.overridden(mapping, earlier.at);
      } else {
        inForce.set(key, mapping);
        if (earlier) {
          this.overridden(earlier, mapping.at);
        }
      }
    }
    inForce.forEach((mapping) => this.addMapping(mapping));
  }

  private addEntry(entry: NonNullable<NonNullable<ClusterConfig['accessConfig']>['accessEntries']>[number]): void {
    const policies = accessPoliciesOf(entry.accessPolicies, this.findings);
    if (policies && !this.isAdmittedByEks(entry.principalARN, entry.type, entry.at)) {
      this.grant(entry.at, this.cluster, {
        principal: AccessPrincipal.fromArn(entry.principalARN.trim()),
        type: entry.type as AccessEntryType | undefined,
        username: entry.kubernetesUsername,
        kubernetesGroups: entry.kubernetesGroups,
        policies,
      });
    }
  }

  /** Deals with the mappings that are not for one role or user. */
  private isForPrincipal({ arn, account, serviceName, namespace, username, groups, at }: Mapping): boolean {
    if (account !== undefined) {
      if (arn || serviceName || namespace || username || groups?.length) {
        this.findings.invalid(at, `the account ${account} can have no other field. Remove the others.`);
      } else {
        this.grantRow(at, `no access entry admits a whole account, such as ${account}`, { principal: AccessPrincipal.fromAccount(account.trim()) });
      }
    } else if (serviceName !== undefined || namespace !== undefined) {
      this.findings.unsupported(at, `no access entry stands for the service ${serviceName ?? `of the namespace ${namespace}`}. `
        + 'With access entries enabled, an AWS service makes its own.');
    } else if (arn === undefined || !(username || groups?.length)) {
      this.findings.invalid(at, 'a mapping needs an arn, and a username or groups. Add what is missing.');
    } else {
      return true;
    }
    return false;
  }

  private addMapping({ arn, username, groups = [], at }: Mapping): void {
    const meaning = rowMeaning(username, groups);
    const handle = ClusterHandle.of(this.scope, this.cluster);
    const entry = { PrincipalArn: arn!.trim(), Type: meaning.type, Username: meaning.username, KubernetesGroups: meaning.groups };
    const options = {
      principal: AccessPrincipal.fromArn(entry.PrincipalArn),
      type: meaning.type as AccessEntryType,
      username: meaning.username,
      kubernetesGroups: meaning.groups,
      policies: meaning.clusterAdmin ? [AccessPolicy.clusterAdmin()] : [],
    };
    if (this.isAdmittedByEks(entry.PrincipalArn, meaning.type, at)) {
      return;
    }
    const obstacles = SSO_ROLE_WITHOUT_PATH.test(entry.PrincipalArn)
      ? ["it needs the role's ARN with its path, which aws iam get-role shows"]
      : entryOnlyProblems(entry, handle.context);
    if (handle.writesEntries && obstacles.length > 0) {
      this.grantRow(at, `no access entry says the same: ${obstacles.join('. Also, ')}`, options);
    } else {
      this.grant(at, this.cluster, options);
    }
  }

  /** Whether this is the node access of a role that a managed nodegroup or a Fargate profile of the file has. */
  private isAdmittedByEks(arn: string, type: string | undefined, at: Location): boolean {
    const { managedNodeGroups = [], fargateProfiles = [], iam } = this.config;
    const roles = [
      ...managedNodeGroups.map((group) => group.iam?.instanceRoleARN),
      ...fargateProfiles.map((profile) => profile.podExecutionRoleARN ?? iam?.fargatePodExecutionRoleARN),
    ];
    const isAdmitted = (type ?? 'STANDARD') !== 'STANDARD' && roles.some((role) => role && principalKey(role) === principalKey(arn.trim()));
    if (isAdmitted) {
      this.findings.note(at, 'EKS admits this role itself, for the managed nodegroup or the Fargate profile that has it, and that access serves.');
    }
    return isAdmitted;
  }

  /** What only aws-auth can say becomes a row, as under eksctl, for as long as the cluster reads aws-auth. */
  private grantRow(at: Location, why: string, options: GrantOptions): void {
    const { cluster } = this;
    if (cluster.authenticationMode === AuthenticationMode.API) {
      this.findings.unsupported(at, `${why}. The authentication mode API ignores aws-auth, so change the mapping or remove it.`);
    } else if (cluster.accessMechanism === AccessMechanism.AWS_AUTH) {
      this.grant(at, cluster, options);
    } else {
      this.findings.note(at, `this is written to aws-auth alone, and will end in API mode, since ${why}.`);
      this.grant(at, this.byRows ??= this.importByRows(), options);
    }
  }

  private importByRows(): IAccessManagedCluster {
    const { cluster, scope } = this;
    // The stack's one function takes its settings from the first handle that asks for it.
    ClusterHandler.of(scope, cluster);
    return AccessManagedCluster.fromClusterAttributes(scope, 'ByRows', {
      clusterName: cluster.clusterName,
      authenticationMode: cluster.authenticationMode,
      accessMechanism: AccessMechanism.AWS_AUTH,
      adminRole: ClusterHandle.of(scope, cluster).settings.adminRole,
    });
  }

  private overridden(mapping: Mapping, by: Location): void {
    this.findings.note(mapping.at, `this has no effect, because line ${by.line} is for the same principal and overrides it.`);
  }

  private grant(at: Location, cluster: IAccessManagedCluster, options: GrantOptions): void {
    const id = at.path.replace(/^accessConfig\./, '');
    const tags = (options.type ?? AccessEntryType.STANDARD) === AccessEntryType.STANDARD ? this.config.metadata.tags : undefined;
    const entryOptions = cluster.accessMechanism === AccessMechanism.AWS_AUTH ? {} : this.context.entryOptions;
    this.findings.attempt(at, () => {
      const grant = new AccessEntryGrant(this.scope, id, { ...entryOptions, ...options, tags, cluster });
      if (cluster === this.byRows) {
        acknowledge(grant, 'cannotMigrate');
      }
    });
  }
}
