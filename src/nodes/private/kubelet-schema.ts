/** What the kubelet takes as flags and in its configuration file. integ/access/user-data.test.ts gives all of it to the real one. */
import { Token } from 'aws-cdk-lib';

type Kind = keyof typeof KINDS;

const DURATION = /^(0|-?((\d+\.?\d*|\.\d+)(ns|us|ms|s|m|h))+)$/;
const QUANTITY = /^(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|e\d+)?$/;
const RESERVABLE = ['cpu', 'memory', 'ephemeral-storage', 'pid'];
const SIGNAL = /^((allocatableM|m)emory|pid)\.available$|^(node|image|container)fs\.(available|inodesFree)$/;

const isText = (value: unknown): value is string => typeof value === 'string';
const isMap = (value: unknown): value is object => typeof value === 'object' && !Array.isArray(value);
const fits = (value: unknown, pattern: RegExp): boolean => isText(value) && (Token.isUnresolved(value) || pattern.test(value));
const mapOf = (test: (value: unknown, key: string) => boolean) => (value: unknown): boolean =>
  isMap(value) && Object.entries(value).every(([key, each]) => test(each, key));

const KINDS = {
  flag: { wanted: 'true or false', test: (value: unknown) => typeof value === 'boolean' },
  count: { wanted: 'a whole number from 0, without quotes', test: (value: unknown) => Number.isInteger(value) && Number(value) >= 0 },
  integer: { wanted: 'a whole number, without quotes', test: Number.isInteger },
  percent: { wanted: 'a whole number from 0 to 100', test: (value: unknown) => Number.isInteger(value) && Number(value) >= 0 && Number(value) <= 100 },
  number: { wanted: 'a number, without quotes', test: (value: unknown) => typeof value === 'number' },
  duration: { wanted: "a duration, such as '1m30s'", test: (value: unknown) => fits(value, DURATION) },
  text: { wanted: 'a string', test: isText },
  texts: { wanted: 'a list of strings', test: (value: unknown) => Array.isArray(value) && value.every(isText) },
  list: { wanted: 'a list', test: Array.isArray },
  map: { wanted: 'a map', test: isMap },
  textMap: { wanted: 'a map whose values are strings, in quotes', test: mapOf(isText) },
  flagMap: { wanted: 'a map whose values are true or false', test: mapOf((value) => typeof value === 'boolean') },
  reserved: {
    wanted: `a map from ${RESERVABLE.join(', ')} to quantities in quotes, such as '1' or '300Mi'`,
    test: mapOf((value, key) => RESERVABLE.includes(key) && fits(value, QUANTITY)),
  },
  thresholds: {
    wanted: "a map from signals such as memory.available to strings such as '200Mi' or '10%'",
    test: mapOf((value, key) => SIGNAL.test(key) && (fits(value, QUANTITY) || fits(value, /^(100|\d\d?(\.\d+)?)%$/))),
  },
  periods: {
    wanted: "a map from signals such as memory.available to durations such as '1m'",
    test: mapOf((value, key) => SIGNAL.test(key) && fits(value, DURATION)),
  },
};

function table(names: Partial<Record<Kind, string>>): Map<string, Kind> {
  return new Map(Object.entries(names).flatMap(([kind, list]) => list.trim().split(/\s+/).map((name): [string, Kind] => [name, kind as Kind])));
}

export const CONFIG_FIELDS = table({
  flag: `cgroupsPerQOS cpuCFSQuota enableContentionProfiling enableControllerAttachDetach enableDebugFlagsHandler enableDebuggingHandlers
    enableProfilingHandler enableServer enableSystemLogHandler enableSystemLogQuery failCgroupV1 failSwapOn kernelMemcgNotification
    localStorageCapacityIsolation makeIPTablesUtilChains mergeDefaultEvictionSettings protectKernelDefaults registerNode rotateCertificates
    runOnce seccompDefault serializeImagePulls serverTLSBootstrap singleProcessOOMKill`,
  count: `containerLogMaxFiles containerLogMaxWorkers eventBurst eventRecordQPS healthzPort iptablesDropBit iptablesMasqueradeBit kubeAPIBurst
    kubeAPIQPS maxOpenFiles maxParallelImagePulls maxPods nodeLeaseDurationSeconds podsPerCore port readOnlyPort registryBurst registryPullQPS`,
  integer: 'evictionMaxPodGracePeriod nodeStatusMaxImages oomScoreAdj podPidsLimit',
  percent: 'imageGCHighThresholdPercent imageGCLowThresholdPercent',
  number: 'memoryThrottlingFactor',
  duration: `containerLogMonitorInterval cpuCFSQuotaPeriod cpuManagerReconcilePeriod evictionPressureTransitionPeriod fileCheckFrequency
    httpCheckFrequency imageMaximumGCAge imageMinimumGCAge nodeStatusReportFrequency nodeStatusUpdateFrequency runtimeRequestTimeout
    shutdownGracePeriod shutdownGracePeriodCriticalPods streamingConnectionIdleTimeout syncFrequency volumeStatsAggPeriod`,
  text: `address apiVersion cgroupDriver cgroupRoot clusterDomain configMapAndSecretChangeDetectionStrategy containerLogMaxSize
    containerRuntimeEndpoint contentType cpuManagerPolicy hairpinMode healthzBindAddress imagePullCredentialsVerificationPolicy
    imageServiceEndpoint kind kubeReservedCgroup kubeletCgroups memoryManagerPolicy memoryReservationPolicy podCIDR podLogsDir providerID
    reservedSystemCPUs resolvConf showHiddenMetricsForVersion staticPodPath staticPodURL systemCgroups systemReservedCgroup tlsCertFile
    tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy topologyManagerScope volumePluginDir`,
  texts: 'allowedUnsafeSysctls clusterDNS enforceNodeAllocatable preloadedImagesVerificationAllowlist tlsCipherSuites',
  list: 'registerWithTaints reservedMemory shutdownGracePeriodByPodPriority tlsCurvePreferences',
  map: 'authentication authorization crashLoopBackOff logging memorySwap staticPodURLHeader tracing userNamespaces',
  textMap: 'cpuManagerPolicyOptions qosReserved topologyManagerPolicyOptions',
  flagMap: 'featureGates',
  reserved: 'kubeReserved systemReserved',
  thresholds: 'evictionHard evictionMinimumReclaim evictionSoft',
  periods: 'evictionSoftGracePeriod',
});

export const FLAGS = table({
  flag: `anonymous-auth authentication-token-webhook cgroups-per-qos contention-profiling cpu-cfs-quota enable-controller-attach-detach
    enable-debugging-handlers enable-load-reader enable-server exit-on-lock-contention experimental-allocatable-ignore-eviction fail-cgroupv1
    fail-swap-on kernel-memcg-notification local-storage-capacity-isolation log-cadvisor-usage log-json-split-stream log-text-split-stream
    make-iptables-util-chains protect-kernel-defaults register-node rotate-certificates rotate-server-certificates runonce seccomp-default
    serialize-image-pulls storage-driver-secure`,
  count: `application-metrics-count-limit container-log-max-files event-burst event-qps healthz-port kube-api-burst kube-api-qps max-open-files
    max-pods pods-per-core port read-only-port registry-burst registry-qps v`,
  integer: 'eviction-max-pod-grace-period maximum-dead-containers maximum-dead-containers-per-container node-status-max-images oom-score-adj pod-max-pids',
  percent: 'image-gc-high-threshold image-gc-low-threshold',
  duration: `authentication-token-webhook-cache-ttl authorization-webhook-cache-authorized-ttl authorization-webhook-cache-unauthorized-ttl
    cpu-cfs-quota-period cpu-manager-reconcile-period eviction-pressure-transition-period file-check-frequency global-housekeeping-interval
    housekeeping-interval http-check-frequency log-flush-frequency minimum-container-ttl-duration minimum-image-ttl-duration
    node-status-update-frequency runtime-request-timeout storage-driver-buffer-duration streaming-connection-idle-timeout sync-frequency
    volume-stats-agg-period`,
  text: `address allowed-unsafe-sysctls authorization-mode boot-id-file bootstrap-kubeconfig cert-dir cgroup-driver cgroup-root client-ca-file
    cloud-provider cluster-dns cluster-domain config config-dir container-hints container-log-max-size container-runtime-endpoint containerd
    containerd-namespace cpu-manager-policy enforce-node-allocatable event-storage-age-limit event-storage-event-limit
    experimental-mounter-path hairpin-mode healthz-bind-address hostname-override image-credential-provider-bin-dir
    image-credential-provider-config image-service-endpoint kube-api-content-type kube-reserved-cgroup kubeconfig kubelet-cgroups lock-file
    log-json-info-buffer-size log-text-info-buffer-size logging-format machine-id-file manifest-url manifest-url-header memory-manager-policy
    node-ip pod-cidr pod-infra-container-image pod-manifest-path provider-id reserved-cpus reserved-memory resolv-conf root-dir runtime-cgroups
    storage-driver-db storage-driver-host storage-driver-password storage-driver-table storage-driver-user system-cgroups
    system-reserved-cgroup tls-cert-file tls-cipher-suites tls-min-version tls-private-key-file topology-manager-policy
    topology-manager-scope vmodule volume-plugin-dir`,
  textMap: 'cpu-manager-policy-options qos-reserved topology-manager-policy-options',
  flagMap: 'feature-gates',
  reserved: 'kube-reserved system-reserved',
  thresholds: 'eviction-hard eviction-minimum-reclaim eviction-soft',
  periods: 'eviction-soft-grace-period',
});

/** The minor version of Kubernetes 1 in which each flag went. */
const REMOVED_FLAGS = new Map(Object.entries({
  'container-runtime': 27,
  'azure-container-registry-config': 31,
  'keep-terminated-pod-volumes': 31,
  'cloud-config': 34,
  'register-schedulable': 34,
  'pod-infra-container-image': 35,
}));
const WINDOWS_FLAG = /^windows-(service|priorityclass)$/;

/** The fields that are one of some words. */
const WORDS = new Map(Object.entries({
  cgroupDriver: ['systemd', 'cgroupfs'],
  configMapAndSecretChangeDetectionStrategy: ['Get', 'Cache', 'Watch'],
  cpuManagerPolicy: ['none', 'static'],
  hairpinMode: ['promiscuous-bridge', 'hairpin-veth', 'none'],
  memoryManagerPolicy: ['None', 'Static'],
  topologyManagerPolicy: ['none', 'best-effort', 'restricted', 'single-numa-node'],
  topologyManagerScope: ['container', 'pod'],
}));

/** Why the kubelet would not start with this configuration, if synth can tell. */
export function configProblem(config: Record<string, any>): string | undefined {
  for (const [field, value] of Object.entries(config).filter(([, each]) => each !== undefined)) {
    const wanted = unmet(field, CONFIG_FIELDS.get(field), value);
    if (wanted) {
      return `the kubelet will not start with ${field}: ${JSON.stringify(value).slice(0, 200)}. Give ${wanted}`;
    }
  }
  const { imageGCLowThresholdPercent: low = 80, imageGCHighThresholdPercent: high = 85 } = config;
  if (low >= high) {
    return `the kubelet will not start unless imageGCLowThresholdPercent, ${low}, is below imageGCHighThresholdPercent, ${high}. Give both`;
  }
  const graceless = Object.keys(config.evictionSoft ?? {}).find((signal) => !config.evictionSoftGracePeriod?.[signal]);
  if (graceless) {
    return `the kubelet will not start with evictionSoft for ${graceless} and no evictionSoftGracePeriod for it. Give one`;
  }
  if (config.maxParallelImagePulls > 1 && config.serializeImagePulls === true) {
    return 'the kubelet will not start with serializeImagePulls and more than one of maxParallelImagePulls. Remove one';
  }
  return undefined;
}

/** Why the kubelet of a minor version would not start with this flag, if synth can tell. */
export function flagProblem(flag: string, minor: number = Infinity): string | undefined {
  const [, name, value] = /^--([^=]+)(?:=(.*))?$/s.exec(flag)!;
  const removedIn = REMOVED_FLAGS.get(name);
  if (removedIn !== undefined && minor >= removedIn) {
    return `the kubelet will not start with the flag --${name}, which went in Kubernetes 1.${removedIn}. Remove it`;
  }
  const kind = FLAGS.get(name);
  if (!kind) {
    return removedIn !== undefined || WINDOWS_FLAG.test(name) ? undefined : `the kubelet has no flag --${name}, and will not start with it. Remove it`;
  }
  if (value === undefined) {
    return kind === 'flag' ? undefined : `the kubelet flag --${name} needs a value. Write --${name}=VALUE`;
  }
  const field = name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
  const wanted = Token.isUnresolved(value) ? undefined : unmet(field, kind, parseFlag(kind, value));
  return wanted && `the kubelet will not start with ${flag}. Give ${wanted.replace(/,? (without|in) quotes/, '')}`;
}

/** What a value should have been, if it is not. */
function unmet(field: string, kind: Kind | undefined, value: unknown): string | undefined {
  const words = WORDS.get(field);
  if (words && !words.includes(value as string) && !Token.isUnresolved(value)) {
    return `one of ${words.join(', ')}`;
  }
  return kind && !KINDS[kind].test(value) ? KINDS[kind].wanted : undefined;
}

/** A flag's text as the value that the configuration file would hold. */
function parseFlag(kind: Kind, text: string): unknown {
  const pairs = (): string[][] => text.split(',').filter(Boolean).map((pair) => pair.split(/[=<]/));
  switch (kind) {
    case 'flag':
      return /^(1|0|t|f|true|false)$/i.test(text) || text;
    case 'count':
    case 'integer':
    case 'percent':
      return /^-?\d+$/.test(text) ? Number(text) : text;
    case 'flagMap':
      return Object.fromEntries(pairs().map(([key, value]) => [key, parseFlag('flag', value ?? '')]));
    case 'duration':
    case 'text':
      return text;
    default:
      return Object.fromEntries(pairs().map(([key, value]) => [key, value]));
  }
}
