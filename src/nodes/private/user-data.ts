import { Token } from 'aws-cdk-lib';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { IConstruct } from 'constructs';
import { Kubelet, kubeletFlags } from './kubelet';
import { formatIpv4, parseIpv4Cidr } from '../../private/cidr';
import { fail } from '../../private/diagnostics';
import { withSortedKeys } from '../../private/key-order';
import { masked } from '../../private/tokens';
import { NodeImage } from '../image';
import { SelfManagedNodegroupProps } from '../nodegroup-props';

type Setting = 'kubeletConfig' | 'kubeletFlags' | 'preBootstrapCommands' | 'bottlerocketSettings';

interface Family {
  readonly takes: Setting[];
  /** Without `join`, it leaves out what EKS adds for a managed nodegroup. */
  readonly render: (scope: IConstruct, props: SelfManagedNodegroupProps, kubelet: Kubelet, join: boolean) => string;
}

const MAX_BYTES = 16_384;
/** What a CA certificate and an endpoint take once their tokens are resolved. */
const BYTES_FOR_TOKENS = 1_700;

const FAMILIES: Record<NodeImage['_family'], Family> = {
  AmazonLinux2023: { takes: ['kubeletConfig', 'kubeletFlags', 'preBootstrapCommands'], render: amazonLinux },
  Bottlerocket: { takes: ['bottlerocketSettings'], render: bottlerocket },
  Windows: { takes: ['kubeletFlags', 'preBootstrapCommands'], render: windows },
};

/** The user data that makes an instance of the image join the cluster. */
export function renderUserData(scope: IConstruct, image: NodeImage, props: SelfManagedNodegroupProps, kubelet: Kubelet): string {
  return checkAndRender(scope, image, props, kubelet, true);
}

/** The user's own settings and commands, if there are any, for EKS to merge into a managed nodegroup's user data. */
export function renderManagedUserData(
  scope: IConstruct, image: NodeImage, props: SelfManagedNodegroupProps, { maxPods }: Kubelet,
): string | undefined {
  if (image._family === 'Windows' && maxPods) {
    fail(scope, 'a managed Windows nodegroup cannot set the most pods on a node. Remove that.');
  }
  const needed = maxPods || props.preBootstrapCommands?.length || props.bottlerocketSettings;
  return needed ? checkAndRender(scope, image, props, { labels: [], taints: [], flags: [], maxPods }, false) : undefined;
}

function checkAndRender(scope: IConstruct, image: NodeImage, props: SelfManagedNodegroupProps, kubelet: Kubelet, join: boolean): string {
  const { takes, render } = FAMILIES[image._family];
  for (const setting of ['kubeletConfig', 'kubeletFlags', 'preBootstrapCommands', 'bottlerocketSettings'] as const) {
    if (!takes.includes(setting) && Object.keys(props[setting] ?? {}).length > 0) {
      fail(scope, `${image._family} has no use for ${setting}. Remove it; this image takes ${takes.join(', ')}.`);
    }
    checkPlain(scope, setting, props[setting]);
  }
  const userData = render(scope, props, kubelet, join);
  const bytes = Buffer.byteLength(masked(userData)) + (Token.isUnresolved(props.cluster.clusterCertificateAuthorityData) ? BYTES_FOR_TOKENS : 0);
  if (bytes > MAX_BYTES) {
    fail(scope, `the user data takes about ${bytes} bytes, and EC2 allows ${MAX_BYTES}. Put long scripts in S3, and download them.`);
  }
  return userData;
}

function amazonLinux(_: IConstruct, props: SelfManagedNodegroupProps, kubelet: Kubelet, join: boolean): string {
  const { cluster } = props;
  const config = { ...withSortedKeys(props.kubeletConfig), ...(kubelet.maxPods && { maxPods: kubelet.maxPods }) };
  const flags = kubeletFlags(kubelet);
  const nodeConfig = {
    apiVersion: 'node.eks.aws/v1alpha1',
    kind: 'NodeConfig',
    spec: {
      cluster: !join ? undefined : {
        name: cluster.clusterName,
        apiServerEndpoint: cluster.clusterEndpoint,
        certificateAuthority: cluster.clusterCertificateAuthorityData,
        cidr: cluster.serviceCidr,
      },
      kubelet: { config: Object.keys(config).length > 0 ? config : undefined, flags: flags.length > 0 ? flags : undefined },
    },
  };
  // JSON is YAML in which no string can be taken for anything else.
  const json = JSON.stringify(nodeConfig, undefined, 2).replace(/[^\n -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const parts = [`Content-Type: application/node.eks.aws\n\n${json}`];
  if (props.preBootstrapCommands?.length) {
    const script = ['#!/bin/bash', 'set -eo pipefail', ...props.preBootstrapCommands].join('\n').replace(/\r\n/g, '\n');
    // cloud-init garbles what is not ASCII in a plain part. A token cannot be encoded at synth.
    parts.push(/[^\t\n -~]/.test(script) && !Token.isUnresolved(script)
      ? `Content-Type: text/x-shellscript; charset="utf-8"\nContent-Transfer-Encoding: base64\n\n${base64Lines(script)}`
      : `Content-Type: text/x-shellscript; charset="utf-8"\n\n${script}`);
  }
  let boundary = 'EKS-NODE';
  while (parts.some((part) => part.includes(boundary))) {
    boundary += '-X';
  }
  const body = parts.map((part) => `--${boundary}\n${part}\n\n`).join('');
  return `MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="${boundary}"\n\n${body}--${boundary}--\n`;
}

function base64Lines(text: string): string {
  return Buffer.from(text).toString('base64').replace(/.{76}/g, '$&\n');
}

function bottlerocket(scope: IConstruct, props: SelfManagedNodegroupProps, { labels, taints, maxPods }: Kubelet, join: boolean): string {
  const { cluster } = props;
  const { kubernetes: theirs = {}, ...settings } = withSortedKeys(props.bottlerocketSettings ?? {});
  const taintsByKey = taints.map(({ key }) => [key, taints.filter((taint) => taint.key === key).map(({ value, effect }) => `${value}:${effect}`)]);
  const ours = Object.fromEntries(Object.entries({
    ...(join && {
      'cluster-name': cluster.clusterName,
      'api-server': cluster.clusterEndpoint,
      'cluster-certificate': cluster.clusterCertificateAuthorityData,
    }),
    'max-pods': maxPods,
    'node-labels': labels.length > 0 ? Object.fromEntries(labels) : undefined,
    'node-taints': taints.length > 0 ? Object.fromEntries(taintsByKey) : undefined,
  }).filter(([, value]) => value !== undefined));
  const clash = Object.keys(ours).find((key) => key in theirs);
  if (clash) {
    fail(scope, `bottlerocketSettings sets kubernetes.${clash}, which the cluster or a prop of the nodegroup sets too. Remove it there.`);
  }
  if ('settings' in settings) {
    fail(scope, "bottlerocketSettings has the key 'settings'. Give what goes under it.");
  }
  // The package has a CommonJS build, but types for its ES module alone, which jsii will not import.
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  const toToml: (table: object) => string = require('smol-toml').stringify;
  // Without the address, Bottlerocket asks EKS for the service range.
  return toToml({ settings: { ...settings, kubernetes: { 'cluster-dns-ip': join ? dnsAddress(props) : undefined, ...theirs, ...ours } } });
}

function windows(scope: IConstruct, props: SelfManagedNodegroupProps, kubelet: Kubelet, join: boolean): string {
  const { cluster, preBootstrapCommands: commands = [] } = props;
  if (cluster.ipFamily === eks.IpFamily.IP_V6) {
    fail(scope, 'Windows nodes cannot join an IPv6 cluster. Use IpFamily.IP_V4.');
  }
  const tag = commands.map((command) => /<\/?(powershell|script|persist)>/i.exec(command)?.[0]).find(Boolean);
  if (tag) {
    fail(scope, `preBootstrapCommands holds '${tag}', which EC2 would take for its own markup. Split it, as in '<' + '${tag.slice(1)}'.`);
  }
  const flags = [...kubeletFlags(kubelet), ...(kubelet.maxPods ? [`--max-pods=${kubelet.maxPods}`] : [])];
  const parameters = Object.entries({
    EKSClusterName: cluster.clusterName,
    APIServerEndpoint: cluster.clusterEndpoint,
    Base64ClusterCA: cluster.clusterCertificateAuthorityData,
    ServiceCIDR: cluster.serviceCidr,
    DNSClusterIP: dnsAddress(props),
    KubeletExtraArgs: flags.join(' '),
  }).flatMap(([name, value]) => (value ? [`-${name} ${powerShellString(value)}`] : []));
  const bootstrap = `& "$env:ProgramFiles\\Amazon\\EKS\\Start-EKSBootstrap.ps1" ${parameters.join(' ')} 3>&1 4>&1 5>&1 6>&1`;
  return ['<powershell>', ...commands, ...(join ? [bootstrap] : []), '</powershell>', ''].join('\n');
}

// PowerShell also takes the four typographic single quotes for a quote.
function powerShellString(text: string): string {
  return `'${text.replace(/['\u2018-\u201b]/g, '$&$&')}'`;
}

/** Where EKS puts CoreDNS, if the service range is IPv4 and known at synth. */
function dnsAddress({ cluster }: SelfManagedNodegroupProps): string | undefined {
  const range = parseIpv4Cidr(cluster.serviceCidr);
  return range && formatIpv4(range.first + 10);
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
