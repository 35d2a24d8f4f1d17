/** A nodegroup's image, and how the file's commands reach it. */
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as ssm from 'aws-cdk-lib/aws-ssm';
import { Construct } from 'constructs';
import { FileContext } from './context';
import { CommonNodeConfig } from './schema-nodes';
import { LAST_MINOR_OF_AMAZON_LINUX_2, minorVersion } from '../../cluster/version';
import { EKSCTL_YAML, readYamlData } from '../../contract/yaml';
import { NodeImage, WindowsEdition, WindowsVersion } from '../../nodes/image';
import { NodegroupOptions } from '../../nodes/nodegroup-options';
import { hardwareOfType } from '../../private/instance-types';
import { shellWord } from '../../private/shell';

const FIRST_MINOR_OF_2023 = 23;
const HELPER = '/var/lib/cloud/scripts/eksctl/bootstrap.helper.sh';

export function isUbuntu({ amiFamily }: CommonNodeConfig): boolean {
  return amiFamily?.startsWith('ubuntu') ?? false;
}

export function imageOf(scope: Construct, group: CommonNodeConfig, context: FileContext, instanceType: ec2.InstanceType | undefined): NodeImage {
  const { cluster, findings } = context;
  const kubernetes = cluster.version?.version;
  const amiId = group.ami?.startsWith('ami-') ? group.ami : undefined;
  const options = { amiId, cachedInContext: false };
  const minor = kubernetes === undefined ? undefined : minorVersion(scope, kubernetes);
  const family = group.amiFamily ?? (minor !== undefined && minor < FIRST_MINOR_OF_2023 ? 'amazonlinux2' : 'amazonlinux2023');
  const [, version, edition] = /^windowsserver(\d+)(core|full)/.exec(family) ?? [];
  if (version) {
    return NodeImage.windows({ ...options, version: version as WindowsVersion, edition: edition === 'full' ? WindowsEdition.FULL : WindowsEdition.CORE });
  }
  if (isUbuntu(group)) {
    // Canonical's images have Amazon Linux 2's bootstrap script.
    const parameter = ubuntuParameter(family, kubernetes, instanceType);
    return NodeImage.amazonLinux2({ amiId: amiId ?? ssm.StringParameter.valueForStringParameter(scope, parameter) });
  }
  if (family.startsWith('bottlerocket')) {
    return NodeImage.bottlerocket({ ...options, fips: family.endsWith('fips') });
  }
  if (family === 'amazonlinux2' && !amiId && minor !== undefined && minor > LAST_MINOR_OF_AMAZON_LINUX_2) {
    findings.unsupported(group.where('amiFamily'), `there is no AmazonLinux2 image for Kubernetes ${kubernetes}. Use AmazonLinux2023.`);
    return NodeImage.amazonLinux2023(options);
  }
  return family === 'amazonlinux2' ? NodeImage.amazonLinux2(options) : NodeImage.amazonLinux2023(options);
}

function ubuntuParameter(family: string, kubernetes: string | undefined, instanceType: ec2.InstanceType | undefined): string {
  const [, pro, year] = /^ubuntu(pro)?(\d\d)/.exec(family)!;
  const architecture = hardwareOfType(String(instanceType))?.architecture === 'arm64' ? 'arm64' : 'amd64';
  const volume = Number(year) < 24 ? 'gp2' : 'gp3';
  return `/aws/service/canonical/ubuntu/${pro ? 'eks-pro' : 'eks'}/${year}.04/${kubernetes}/stable/current/${architecture}/hvm/ebs-${volume}/ami-id`;
}

/** As in eksctl, each command for Linux is a script of its own, and what overrides the bootstrap depends on the image. */
export function commandsOf(
  group: CommonNodeConfig, image: NodeImage, { cluster, findings }: FileContext, labels: Record<string, string>,
): Partial<NodegroupOptions> {
  const { preBootstrapCommands: commands, overrideBootstrapCommand: override } = group;
  if (image._family === 'AmazonLinux2023') {
    const advice = 'on AmazonLinux2023 it is a NodeConfig with a spec, and this is none. Put commands in preBootstrapCommands.';
    const nodeConfig = override === undefined ? undefined : nodeConfigOf(override) ?? findings.unsupported(group.where('overrideBootstrapCommand'), advice);
    return { preBootstrapScripts: commands, nodeConfig };
  }
  if (image._family !== 'AmazonLinux2') {
    return { preBootstrapCommands: commands, bootstrapCommand: override };
  }
  if (!override?.includes(HELPER)) {
    return { preBootstrapScripts: commands, bootstrapCommand: override };
  }
  const nodeLabels = Object.entries(labels).map((pair) => pair.join('=')).join();
  const taints = (group.taints ?? []).map(({ key, value = '', effect }) => `${key}=${value}:${effect}`).join();
  const variables = {
    CLUSTER_NAME: cluster.clusterName,
    API_SERVER_URL: cluster.clusterEndpoint,
    B64_CLUSTER_CA: cluster.clusterCertificateAuthorityData,
    CONTAINER_RUNTIME: 'containerd',
    NODE_LABELS: nodeLabels,
    NODE_TAINTS: taints,
    KUBELET_EXTRA_ARGS: `--node-labels=${nodeLabels}${taints && ` --register-with-taints=${taints}`}`,
  };
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${shellWord(value)}`);
  const writeHelper = [`mkdir -p "$(dirname ${HELPER})"`, `cat > ${HELPER} <<'END'`, ...assignments, 'END'].join('\n');
  return { preBootstrapScripts: [writeHelper, ...commands ?? []], bootstrapCommand: override };
}

function nodeConfigOf(text: string): Record<string, unknown> | undefined {
  let spec: unknown;
  try {
    spec = (readYamlData(text, EKSCTL_YAML) as { spec?: unknown } | undefined)?.spec;
  } catch {
    // A shell script is seldom YAML, and gets the same advice.
  }
  return spec instanceof Object && !Array.isArray(spec) ? spec as Record<string, unknown> : undefined;
}
