import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { kubeletFlags } from './kubelet';
import type { Setup } from './user-data';
import { fail } from '../../private/diagnostics';

const BOOTSTRAP_SCRIPT = '"$env:ProgramFiles\\Amazon\\EKS\\Start-EKSBootstrap.ps1"';

export function windows(setup: Setup): string {
  const { scope, props } = setup;
  const { preBootstrapCommands: commands = [], bootstrapCommand = '' } = props;
  if (props.cluster.ipFamily === eks.IpFamily.IP_V6) {
    fail(scope, 'Windows nodes cannot join an IPv6 cluster. Use IpFamily.IP_V4.');
  }
  const tag = [...commands, bootstrapCommand].map((command) => /<\/?(powershell|script|persist)>/i.exec(command)?.[0]).find(Boolean);
  if (tag) {
    fail(scope, `a command holds '${tag}', which EC2 would take for its own markup. Split it, as in '<' + '${tag.slice(1)}'.`);
  }
  return ['<powershell>', ...commands, ...bootstrap(setup), '</powershell>', ''].join('\n');
}

function bootstrap({ props: { bootstrapCommand }, kubelet, cluster }: Setup): string[] {
  if (!cluster) {
    return [];
  }
  const flags = [...kubeletFlags(kubelet), ...(kubelet.maxPods ? [`--max-pods=${kubelet.maxPods}`] : [])];
  const parameters = Object.entries({
    EKSClusterName: cluster.name,
    APIServerEndpoint: cluster.endpoint,
    Base64ClusterCA: cluster.certificateAuthority,
    ServiceCIDR: cluster.serviceCidr,
    DNSClusterIP: cluster.dnsAddress,
    KubeletExtraArgs: flags.join(' '),
  }).flatMap(([name, value]) => (value ? [[name, powerShellString(value)]] : []));
  if (bootstrapCommand !== undefined) {
    return [`$EKSBootstrapScriptFile = ${BOOTSTRAP_SCRIPT}`, ...parameters.map(([name, value]) => `$${name} = ${value}`), bootstrapCommand];
  }
  return [`& ${BOOTSTRAP_SCRIPT} ${parameters.map(([name, value]) => `-${name} ${value}`).join(' ')} 3>&1 4>&1 5>&1 6>&1`];
}

// PowerShell also takes the four typographic single quotes for a quote.
function powerShellString(text: string): string {
  return `'${text.replace(/['\u2018-\u201b]/g, '$&$&')}'`;
}
