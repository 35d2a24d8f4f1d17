import { Token } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { Kubelet, checkKubeletConfig } from './kubelet';
import { bottlerocket } from './user-data-bottlerocket';
import { amazonLinux2, amazonLinux2023 } from './user-data-linux';
import { windows } from './user-data-windows';
import { certificateAuthorityFor } from '../../cluster/certificate-authority';
import { formatIpv4, parseIpv4Cidr } from '../../private/cidr';
import { fail } from '../../private/diagnostics';
import { masked } from '../../private/tokens';
import { NodeImage } from '../image';
import { NodegroupOptions } from '../nodegroup-options';

/** How a node finds its cluster. */
export interface ClusterDetails {
  readonly name: string;
  readonly endpoint: string;
  readonly certificateAuthority: string;
  readonly serviceCidr: string;
  /** Known if it was given, or if the service range is IPv4 and no token. */
  readonly dnsAddress?: string;
}

/** What a family's user data is made from. */
export interface Setup {
  readonly scope: IConstruct;
  readonly props: NodegroupOptions;
  readonly kubelet: Kubelet;
  /** Absent where EKS adds it, for a managed nodegroup. */
  readonly cluster?: ClusterDetails;
}

const SETTINGS = [
  'kubeletConfig', 'kubeletFlags', 'nodeConfig', 'preBootstrapCommands', 'preBootstrapScripts', 'bootstrapCommand', 'bottlerocketSettings',
] as const;

const MAX_BYTES = 16_384;
/** What a CA certificate and an endpoint take once their tokens are resolved. */
const BYTES_FOR_TOKENS = 1_700;

const FAMILIES: Record<NodeImage['_family'], { readonly takes: typeof SETTINGS[number][]; readonly render: (setup: Setup) => string }> = {
  AmazonLinux2023: { takes: ['kubeletConfig', 'kubeletFlags', 'nodeConfig', 'preBootstrapCommands', 'preBootstrapScripts'], render: amazonLinux2023 },
  AmazonLinux2: { takes: ['kubeletConfig', 'kubeletFlags', 'preBootstrapCommands', 'preBootstrapScripts', 'bootstrapCommand'], render: amazonLinux2 },
  Bottlerocket: { takes: ['bottlerocketSettings'], render: bottlerocket },
  Windows: { takes: ['kubeletFlags', 'preBootstrapCommands', 'bootstrapCommand'], render: windows },
};

/** The user data that makes an instance of the image join the cluster. */
export function renderUserData(scope: IConstruct, image: NodeImage, props: NodegroupOptions, kubelet: Kubelet): string {
  const { clusterName: name, clusterEndpoint: endpoint, serviceCidr } = props.cluster;
  const range = parseIpv4Cidr(serviceCidr);
  const dnsAddress = props.clusterDns ?? (range && formatIpv4(range.first + 10));
  const cluster = { name, endpoint, serviceCidr, dnsAddress, certificateAuthority: certificateAuthorityFor(scope, props.cluster) };
  return checkAndRender(image, { scope, props, kubelet, cluster });
}

/** The user's own settings and commands, if there are any, for EKS to merge into a managed nodegroup's user data. */
export function renderManagedUserData(scope: IConstruct, image: NodeImage, props: NodegroupOptions, { maxPods, flags }: Kubelet): string | undefined {
  const hasSettings = SETTINGS.some((setting) => Object.keys(props[setting] ?? {}).length > 0);
  if (image._family === 'Windows' && (maxPods || flags.length > 0 || props.clusterDns || props.bootstrapCommand)) {
    fail(scope, 'EKS bootstraps a managed Windows node itself, so its kubelet, its DNS and its most pods cannot be set. Remove that, or pin an AMI.');
  }
  const needed = hasSettings || maxPods || props.clusterDns;
  return needed ? checkAndRender(image, { scope, props, kubelet: { labels: [], taints: [], flags, maxPods } }) : undefined;
}

function checkAndRender(image: NodeImage, setup: Setup): string {
  const { scope, props, cluster } = setup;
  const { takes, render } = FAMILIES[image._family];
  for (const setting of SETTINGS) {
    if (!takes.includes(setting) && Object.keys(props[setting] ?? {}).length > 0) {
      fail(scope, `${image._family} has no use for ${setting}. Remove it; this image takes ${takes.join(', ')}.`);
    }
    checkPlain(scope, setting, props[setting]);
  }
  checkKubeletConfig(scope, { ...props.kubeletConfig, ...props.nodeConfig?.kubelet?.config });
  const userData = render(setup);
  const bytes = Buffer.byteLength(masked(userData)) + (Token.isUnresolved(cluster?.certificateAuthority) || !cluster ? BYTES_FOR_TOKENS : 0);
  if (bytes > MAX_BYTES) {
    fail(scope, `the user data takes about ${bytes} bytes, and EC2 allows ${MAX_BYTES}. Put long scripts in S3, and download them.`);
  }
  return userData;
}

/** Refuses what JSON or TOML would change or drop in silence. */
function checkPlain(scope: IConstruct, path: string, value: unknown, depth: number = 0): void {
  if (value === null || (typeof value === 'number' && (Token.isUnresolved(value) || !Number.isFinite(value)))) {
    fail(scope, `${path} is ${Token.isUnresolved(value) ? 'a number token' : value}, which user data cannot hold. Give a plain value, or leave it out.`);
  }
  if (typeof value === 'object') {
    if (Token.isUnresolved(value) || depth > 20) {
      fail(scope, `${path} is ${depth > 20 ? 'nested more than 20 deep' : 'a token'}, which user data cannot hold. Only strings may be tokens.`);
    }
    Object.entries(value).forEach(([key, item]) => checkPlain(scope, `${path}.${key}`, item, depth + 1));
  }
}
