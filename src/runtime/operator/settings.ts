import { Command, InvalidArgumentError, Option } from 'commander';
import { HostAllowList } from './hosts';
import { IdentityPolicy, isServiceAccountName, parseGrant } from './identity/identity';
import { DownloadLimits } from './sources/download';
import { ADOPTION_POLICIES, ComponentSpec, DELETE_POLICIES, MISSING_NAMESPACES_POLICIES, UPDATE_POLICIES } from '../../contract/component';
import { durationMillis } from '../../contract/duration';
import { DEFAULT_MEMORY_MIB, MEMORY_LIMIT_VARIABLE, MIN_MEMORY_MIB } from '../../contract/operator';

type Policies = Pick<ComponentSpec, 'adoptionPolicy' | 'updatePolicy' | 'deletePolicy' | 'missingNamespacesPolicy'>;

export interface Settings {
  readonly identities: IdentityPolicy;
  readonly crossNamespace: boolean;
  readonly sourceHosts: HostAllowList;
  readonly fluxHosts: HostAllowList;
  readonly kubeconfigHosts: HostAllowList;
  readonly sourceLimits: DownloadLimits;
  readonly pollMs: number;
  readonly renderTimeoutMs: number;
  readonly engine: Policies & { readonly fieldOwner?: string; readonly finalizer?: string };
  readonly reapplyMs: number;
  readonly concurrency: number;
  readonly maxWatches: number;
  readonly memoryMiB: number;
  readonly renderNamespace?: string;
  readonly leaderElect: boolean;
  readonly leaderElectionNamespace?: string;
}

const FLUX_HOSTS = ['source-controller.flux-system.svc', 'source-controller.flux-system.svc.cluster.local'];
/** Node fires a longer timer at once. */
const MAX_DURATION_MS = 2 ** 31 - 1;

export function addSettings(command: Command): Command {
  const repeated = (flags: string, help: string): Option =>
    new Option(flags, `${help} (repeatable)`).argParser((value, earlier: string[] = []) => [...earlier, value]);
  const duration = (flags: string, help: string, text: string): Option =>
    new Option(flags, help).argParser(parseDuration).default(parseDuration(text), text);
  const count = (flags: string, help: string, value: number, least: number = 1): Option =>
    new Option(flags, help).argParser((text) => parseCount(text, least)).default(value);
  const policy = (name: string, values: readonly string[], value: string): Option =>
    new Option(`--${name}-policy <policy>`, 'for Components that set none').choices(values).default(value);
  return [
    new Option('--default-service-account <name>', "the account, in each Component's own namespace, to act as unless it names another")
      .argParser(parseAccount),
    repeated('--allow-user <namespace=user>', "let a namespace's Components, or all with *, act as a user"),
    repeated('--allow-group <namespace=group>', 'the same for a group'),
    new Option('--allow-cross-namespace-refs', 'let Components name sources and dependencies in other namespaces'),
    repeated('--allow-source-host <[namespace=]host[:port]>', 'where sources may come from: a host, *.suffix or *; default: nowhere'),
    repeated('--allow-flux-host <host[:port]>', `where Flux artifacts may come from; default: ${FLUX_HOSTS[0]}[.cluster.local]`),
    repeated('--allow-kubeconfig-host <host[:port]>', 'which API servers a kubeconfig may name; default: any'),
    count('--max-source-bytes <bytes>', 'the largest archive; it may unpack to four times as much', 16 * 1024 * 1024),
    duration('--source-timeout <duration>', 'the time limit of a download', '1m'),
    duration('--source-poll-interval <duration>', 'how often to ask whether a source has changed', '30s'),
    duration('--render-timeout <duration>', 'the time limit of a render', '30s'),
    policy('adoption', ADOPTION_POLICIES, 'IfUnowned'),
    policy('update', UPDATE_POLICIES, 'SsaOverride'),
    policy('delete', DELETE_POLICIES, 'Delete'),
    policy('missing-namespaces', MISSING_NAMESPACES_POLICIES, 'Create'),
    duration('--reapply-interval <duration>', 'how often to write unchanged objects again', '60m'),
    new Option('--field-owner <name>', "the field manager of applied objects; default: the program's name"),
    new Option('--finalizer <name>', "the finalizer on Components; default: the program's name"),
    count('--max-concurrent-reconciles <count>', 'how many Components are worked on at once', 16),
    count('--max-watches <count>', 'the most watches of applied and looked-up objects; 0 leaves only the interval', 2000, 0),
    count('--memory-limit-mib <count>', 'the memory that the operator may use, of which its renderers get half', DEFAULT_MEMORY_MIB, MIN_MEMORY_MIB)
      .env(MEMORY_LIMIT_VARIABLE),
    new Option('--render-namespace <name>', 'where renders are kept, as Secrets that no tenant may read; default: where the Lease is'),
    new Option('--leader-elect', 'work only while holding a Lease, so that several replicas can run'),
    new Option('--leader-election-namespace <name>', "where the Lease is; default: the program's own namespace"),
  ].reduce((each, option) => each.addOption(option), command);
}

/** Throws on a bad allow-list entry. */
export function settingsOf(command: Command): Settings {
  const flags = command.opts();
  const { adoptionPolicy, updatePolicy, deletePolicy, missingNamespacesPolicy, fieldOwner, finalizer } = flags;
  return {
    identities: {
      defaultServiceAccount: flags.defaultServiceAccount,
      users: (flags.allowUser ?? []).map((text: string) => parseGrant('--allow-user', text)),
      groups: (flags.allowGroup ?? []).map((text: string) => parseGrant('--allow-group', text)),
    },
    crossNamespace: flags.allowCrossNamespaceRefs ?? false,
    sourceHosts: new HostAllowList('--allow-source-host', flags.allowSourceHost ?? []),
    fluxHosts: new HostAllowList('--allow-flux-host', flags.allowFluxHost ?? FLUX_HOSTS),
    kubeconfigHosts: new HostAllowList('--allow-kubeconfig-host', flags.allowKubeconfigHost ?? ['*']),
    sourceLimits: { maxBytes: flags.maxSourceBytes, timeoutMs: flags.sourceTimeout },
    pollMs: flags.sourcePollInterval,
    renderTimeoutMs: flags.renderTimeout,
    engine: { adoptionPolicy, updatePolicy, deletePolicy, missingNamespacesPolicy, fieldOwner, finalizer },
    reapplyMs: flags.reapplyInterval,
    concurrency: flags.maxConcurrentReconciles,
    maxWatches: flags.maxWatches,
    memoryMiB: flags.memoryLimitMib,
    renderNamespace: flags.renderNamespace,
    leaderElect: flags.leaderElect ?? false,
    leaderElectionNamespace: flags.leaderElectionNamespace,
  };
}

/** An empty name, as an unset shell variable gives, is refused: it would switch confinement off in silence. */
function parseAccount(name: string): string {
  if (!isServiceAccountName(name)) {
    throw new InvalidArgumentError('Give the name of a service account, such as deployer, with no namespace.');
  }
  return name;
}

function parseDuration(text: string): number {
  const millis = durationMillis(text);
  if (!millis || millis < 1 || millis > MAX_DURATION_MS) {
    throw new InvalidArgumentError('Give a duration between 1ms and 596h, such as 30s or 1h30m.');
  }
  return millis;
}

function parseCount(text: string, least: number): number {
  if (!/^\d{1,9}$/.test(text) || Number(text) < least) {
    throw new InvalidArgumentError(`Give a whole number from ${least} to 999999999.`);
  }
  return Number(text);
}
