import { Token } from 'aws-cdk-lib';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { kubeletFlags } from './kubelet';
import type { Setup } from './user-data';
import { fail } from '../../private/diagnostics';
import { withSortedKeys } from '../../private/key-order';
import { shellWord } from '../../private/shell';

const AMAZON_LINUX_2_CONFIG = '/etc/kubernetes/kubelet/kubelet-config.json';

export function amazonLinux2023(setup: Setup): string {
  const { props, kubelet, cluster } = setup;
  const config = kubeletConfig(setup);
  const flags = kubeletFlags(kubelet);
  const spec = {
    cluster: cluster && {
      name: cluster.name,
      apiServerEndpoint: cluster.endpoint,
      certificateAuthority: cluster.certificateAuthority,
      cidr: cluster.serviceCidr,
    },
    kubelet: { config, flags: flags.length > 0 ? flags : undefined },
  };
  const specs = props.nodeConfig ? [spec, withSortedKeys(props.nodeConfig)] : [spec];
  return multipart([...specs.map(nodeConfigPart), ...ownScripts(setup).map(scriptPart)]);
}

export function amazonLinux2(setup: Setup): string {
  const { scope, props, kubelet, cluster } = setup;
  if (!cluster && (kubelet.flags.length > 0 || props.bootstrapCommand)) {
    fail(scope, 'EKS bootstraps a managed Amazon Linux 2 node itself, so it takes no kubelet flags and no bootstrap command. Remove that, or pin an AMI.');
  }
  const bootstrap = props.bootstrapCommand === undefined ? bootstrapScript(setup) : withInterpreter(props.bootstrapCommand);
  return multipart([...ownScripts(setup), bootstrap].map(scriptPart));
}

/** bootstrap.sh rewrites some fields of the configuration, so the user's are merged in after it. A managed node's runs later than this. */
function bootstrapScript(setup: Setup): string {
  const { props, kubelet, cluster } = setup;
  const config = kubeletConfig(setup);
  const merge = config && [
    `merged=$(jq --argjson own ${shellWord(JSON.stringify(config))} '. * $own' ${AMAZON_LINUX_2_CONFIG})`,
    `printf '%s\\n' "$merged" > ${AMAZON_LINUX_2_CONFIG}`,
  ];
  if (!cluster) {
    const keepMaxPods = kubelet.maxPods ? ["sed -i '2i USE_MAX_PODS=false' /etc/eks/bootstrap.sh"] : [];
    return strictScript([...merge ?? [], ...keepMaxPods]);
  }
  const ipv6 = props.cluster.ipFamily === eks.IpFamily.IP_V6;
  const options = Object.entries({
    'apiserver-endpoint': cluster.endpoint,
    'b64-cluster-ca': cluster.certificateAuthority,
    'dns-cluster-ip': cluster.dnsAddress,
    'ip-family': ipv6 ? 'ipv6' : undefined,
    'service-ipv6-cidr': ipv6 ? cluster.serviceCidr : undefined,
    'kubelet-extra-args': kubeletFlags(kubelet).join(' '),
  }).flatMap(([name, value]) => (value ? [`--${name} ${shellWord(value)}`] : []));
  return strictScript([`/etc/eks/bootstrap.sh ${shellWord(cluster.name)} ${options.join(' ')}`, ...merge ? [...merge, 'systemctl restart kubelet'] : []]);
}

function kubeletConfig({ props, kubelet: { maxPods } }: Setup): object | undefined {
  const own = withSortedKeys({ ...(props.clusterDns && { clusterDNS: [props.clusterDns] }), ...props.kubeletConfig });
  const config = { ...own, ...(maxPods && { maxPods }) };
  return Object.keys(config).length > 0 ? config : undefined;
}

function ownScripts({ props: { preBootstrapCommands = [], preBootstrapScripts = [] } }: Setup): string[] {
  return [...preBootstrapCommands.length > 0 ? [strictScript(preBootstrapCommands)] : [], ...preBootstrapScripts.map(withInterpreter)];
}

function strictScript(commands: string[]): string {
  return ['#!/bin/bash', 'set -eo pipefail', ...commands].join('\n');
}

function withInterpreter(script: string): string {
  return script.startsWith('#!') ? script : `#!/bin/bash\n${script}`;
}

function nodeConfigPart(spec: object): string {
  // JSON is YAML in which no string can be taken for anything else.
  const json = JSON.stringify({ apiVersion: 'node.eks.aws/v1alpha1', kind: 'NodeConfig', spec }, undefined, 2);
  return `Content-Type: application/node.eks.aws\n\n${json.replace(/[^\n -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`)}`;
}

function scriptPart(text: string): string {
  const script = text.replace(/\r\n/g, '\n');
  const header = 'Content-Type: text/x-shellscript; charset="utf-8"';
  // cloud-init garbles what is not ASCII in a plain part. A token cannot be encoded at synth.
  return /[^\t\n -~]/.test(script) && !Token.isUnresolved(script)
    ? `${header}\nContent-Transfer-Encoding: base64\n\n${Buffer.from(script).toString('base64').replace(/.{76}/g, '$&\n')}`
    : `${header}\n\n${script}`;
}

function multipart(parts: string[]): string {
  let boundary = 'EKS-NODE';
  while (parts.some((part) => part.includes(boundary))) {
    boundary += '-X';
  }
  const body = parts.map((part) => `--${boundary}\n${part}\n\n`).join('');
  return `MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="${boundary}"\n\n${body}--${boundary}--\n`;
}
