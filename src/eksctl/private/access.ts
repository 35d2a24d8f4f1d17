import { Construct } from 'constructs';
import { Findings, Location } from './findings';
import { ClusterConfig } from './schema';
import { AccessEntryGrant } from '../../access/grant';
import { AccessEntryOptions, AccessEntryType, GrantOptions } from '../../access/grant-options';
import { AccessPolicy } from '../../access/policy';
import { AccessPrincipal } from '../../access/principal';
import { IAccessManagedCluster } from '../../cluster/cluster-base';
import { ClusterHandle } from '../../cluster/handle';
import { AccessMechanism, AuthenticationMode } from '../../cluster/modes';
import { UNKNOWN, principalKey } from '../../contract/arn';
import { entryOnlyProblems, meaningProblems } from '../../contract/entries';
import { rowMeaning } from '../../contract/rows';

type Mapping = NonNullable<ClusterConfig['iamIdentityMappings']>[number];

/** Comes before anything is created, so that no other error hides it. */
export function checkEntriesEnabled({ accessConfig }: ClusterConfig, mode: string | undefined, findings: Findings): void {
  if (accessConfig?.accessEntries?.length && mode === AuthenticationMode.CONFIG_MAP) {
    findings.invalid(accessConfig.where('accessEntries'), 'the authentication mode is CONFIG_MAP, which has no access entries. '
      + "Enable access entries: change the cluster's authenticationMode to API_AND_CONFIG_MAP.");
  }
}

/** Turns a file's access entries and identity mappings into grants. */
export class FileAccess {
  constructor(
    private readonly scope: Construct,
    private readonly config: ClusterConfig,
    private readonly cluster: IAccessManagedCluster,
    private readonly findings: Findings,
    private readonly entryOptions: AccessEntryOptions,
  ) {}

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
    const policies = entry.accessPolicies ?? [];
    // An AccessPolicy cannot be wrong in these ways, so the grant would not see them.
    const problems = policies.flatMap(({ policyARN, accessScope: { type, namespaces }, at }) => meaningProblems({
      PrincipalArn: UNKNOWN,
      Type: 'STANDARD',
      AccessPolicies: [{ PolicyArn: policyARN.trim(), AccessScope: { Type: type, Namespaces: namespaces } }],
    }).map((problem) => this.findings.invalid(at, `${problem}.`)));
    if (problems.length === 0) {
      this.grant(entry.at, {
        principal: AccessPrincipal.fromArn(entry.principalARN.trim()),
        type: entry.type as AccessEntryType | undefined,
        username: entry.kubernetesUsername || undefined,
        kubernetesGroups: entry.kubernetesGroups,
        policies: policies.map(({ policyARN, accessScope: { type, namespaces } }) =>
          AccessPolicy.of(policyARN.trim(), { namespaces: type === 'cluster' ? undefined : namespaces })),
      });
    }
  }

  /** Deals with the mappings that are not for one role or user. */
  private isForPrincipal({ arn, account, serviceName, namespace, username, groups, at }: Mapping): boolean {
    if (account !== undefined) {
      if (arn || serviceName || namespace || username || groups?.length) {
        this.findings.invalid(at, `the account ${account} can have no other field. Remove the others.`);
      } else if (this.cluster.accessMechanism === AccessMechanism.ACCESS_ENTRIES) {
        this.findings.unsupported(at, `no access entry admits a whole account, such as ${account}. Map each role, or use the mechanism AWS_AUTH.`);
      } else {
        this.grant(at, { principal: AccessPrincipal.fromAccount(account.trim()) });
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
    const obstacles = handle.writesEntries ? entryOnlyProblems(entry, handle.context) : [];
    if (obstacles.length > 0) {
      this.findings.unsupported(at, `no access entry says the same: ${obstacles.join('. Also, ')}.`);
      return;
    }
    this.grant(at, {
      principal: AccessPrincipal.fromArn(entry.PrincipalArn),
      type: meaning.type as AccessEntryType,
      username: meaning.username,
      kubernetesGroups: meaning.groups,
      policies: meaning.clusterAdmin ? [AccessPolicy.clusterAdmin()] : [],
    });
  }

  private overridden(mapping: Mapping, by: Location): void {
    this.findings.note(mapping.at, `this has no effect, because line ${by.line} is for the same principal and overrides it.`);
  }

  private grant(at: Location, options: GrantOptions): void {
    const id = at.path.replace(/^accessConfig\./, '');
    const tags = (options.type ?? AccessEntryType.STANDARD) === AccessEntryType.STANDARD ? this.config.metadata.tags : undefined;
    this.findings.attempt(at, () => new AccessEntryGrant(this.scope, id, { ...this.entryOptions, ...options, tags, cluster: this.cluster }));
  }
}
