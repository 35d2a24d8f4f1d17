import { CfnParameter, Stack } from 'aws-cdk-lib';
import { IpFamily, TaintEffect } from 'aws-cdk-lib/aws-eks-v2';
import { parse as parseToml } from 'smol-toml';
import { parse as parseYaml } from 'yaml';
import { NodeImage, SelfManagedNodegroup, SelfManagedNodegroupProps } from '../../src';
import { existingCluster, flatten, newCluster, newStack, only } from '../app';

const windows = NodeImage.windows();
const bottlerocket = NodeImage.bottlerocket();
const KUBELET = {
  labels: { 'example.com/tier': 'yes', 'id': '007' },
  taints: [{ key: 'a.b/c', value: 'v', effect: TaintEffect.NO_SCHEDULE }, { key: 'a.b/c', effect: TaintEffect.NO_EXECUTE }],
  maxPods: 58,
};
const AWKWARD = 'a "b" \'c\' \\ $HOME `x` # é\n[settings]\n- y: z';
type Props = Partial<SelfManagedNodegroupProps>;

function userData(props: Props | ((stack: Stack) => Props)) {
  const stack = newStack();
  new SelfManagedNodegroup(stack, 'Nodes', { cluster: existingCluster(stack), ...(typeof props === 'function' ? props(stack) : props) });
  return flatten(only(stack, 'AWS::EC2::LaunchTemplate').Properties.LaunchTemplateData.UserData);
}

function mimeParts(text: string) {
  const boundary = /boundary="(.+)"/.exec(text)![1];
  return text.split(`\n--${boundary}`).slice(1, -1).map((part) => {
    const [head, ...rest] = part.split('\n\n');
    const body = rest.join('\n\n').trimEnd();
    return { type: /Content-Type: ([^;\n]+)/.exec(head)![1], body: head.includes('base64') ? Buffer.from(body, 'base64').toString() : body };
  });
}

describe('Amazon Linux 2023', () => {
  test('gets a NodeConfig with all four cluster fields, and no bootstrap script', () => {
    const text = userData((stack) => ({ cluster: newCluster(stack) }));
    const [part, ...others] = mimeParts(text);
    expect([part.type, others]).toEqual(['application/node.eks.aws', []]);
    expect(parseYaml(part.body)).toMatchObject({
      apiVersion: 'node.eks.aws/v1alpha1',
      kind: 'NodeConfig',
      spec: { cluster: { name: '<ClusterEB0386A7>', apiServerEndpoint: '<Endpoint>', certificateAuthority: '<CertificateAuthorityData>', cidr: '172.20.0.0/16' } },
    });
    expect(text).not.toContain('bootstrap.sh');
  });

  test("on IPv6 gets the cluster's own range", () => {
    expect(userData((stack) => ({ cluster: newCluster(stack, { ipFamily: IpFamily.IP_V6 }) }))).toContain('<KubernetesNetworkConfig.ServiceIpv6Cidr>');
  });

  test("keeps the kubelet's settings as they were given", () => {
    const [{ body }] = mimeParts(userData({ ...KUBELET, kubeletConfig: { a: AWKWARD, b: 'on' }, kubeletFlags: ['--eviction-hard=memory.available<5%'] }));
    expect(parseYaml(body, { version: '1.1' }).spec.kubelet).toEqual({
      config: { a: AWKWARD, b: 'on', maxPods: 58 },
      flags: ['--node-labels=example.com/tier=yes,id=007', '--register-with-taints=a.b/c=v:NoSchedule,a.b/c=:NoExecute', '--eviction-hard=memory.available<5%'],
    });
  });

  test.each(['cat <<END\n--EKS-NODE\n--EKS-NODE--\nEND', AWKWARD])('runs the command %j unchanged', (command) => {
    expect(mimeParts(userData({ preBootstrapCommands: [command] }))[1])
      .toEqual({ type: 'text/x-shellscript', body: `#!/bin/bash\nset -eo pipefail\n${command}` });
  });

  test('takes commands with CRLF', () => {
    expect(userData({ preBootstrapCommands: ['a\r\nb'] })).toBe(userData({ preBootstrapCommands: ['a\nb'] }));
  });
});

test('Bottlerocket gets TOML in which keys with dots and text stay whole', () => {
  const bottlerocketSettings = { motd: AWKWARD, kubernetes: { 'image-gc-high-threshold-percent': 80 } };
  expect(JSON.parse(JSON.stringify(parseToml(userData({ ...KUBELET, image: bottlerocket, bottlerocketSettings }))))).toEqual({
    settings: {
      motd: AWKWARD,
      kubernetes: {
        'cluster-name': 'prod',
        'api-server': 'https://prod.example.com',
        'cluster-certificate': 'Q0E=',
        'cluster-dns-ip': '172.20.0.10',
        'max-pods': 58,
        'image-gc-high-threshold-percent': 80,
        'node-labels': KUBELET.labels,
        'node-taints': { 'a.b/c': ['v:NoSchedule', ':NoExecute'] },
      },
    },
  });
});

describe('Windows', () => {
  test('runs the commands, then the bootstrap script with nothing left to guess', () => {
    expect(userData({ ...KUBELET, image: windows, preBootstrapCommands: ['Write-Host "hi"'] }).split('\n')).toEqual([
      '<powershell>',
      'Write-Host "hi"',
      '& "$env:ProgramFiles\\Amazon\\EKS\\Start-EKSBootstrap.ps1" -EKSClusterName \'prod\' -APIServerEndpoint \'https://prod.example.com\' '
        + "-Base64ClusterCA 'Q0E=' -ServiceCIDR '172.20.0.0/16' -DNSClusterIP '172.20.0.10' -KubeletExtraArgs '--node-labels=example.com/tier=yes,id=007 "
        + "--register-with-taints=a.b/c=v:NoSchedule,a.b/c=:NoExecute --max-pods=58' 3>&1 4>&1 5>&1 6>&1",
      '</powershell>',
      '',
    ]);
  });

  test('doubles what PowerShell takes for a quote', () => {
    expect(userData({ image: windows, kubeletFlags: ['--root-dir=\u2019;x'] })).toContain("'--root-dir=\u2019\u2019;x'");
  });
});

test.each<[string, Props | ((stack: Stack) => Props), RegExp]>([
  ['a label that stops the kubelet', { labels: { 'node-role.kubernetes.io/x': '' } }, /will not start with the label 'node-role.kubernetes.io\/x'/],
  ['a label under k8s.io', { labels: { 'k8s.io/x': '' } }, /will not start/],
  ['a label that would split the flag', { labels: { a: 'b,c=d' } }, /label 'a' has the value "b,c=d"/],
  ['a label that is no string', { labels: { a: true as any } }, /label 'a' has the value true/],
  ['a bad key', { labels: { 'a b': 'c' } }, /label key 'a b' is invalid/],
  ['a taint with no effect', { taints: [{ key: 'a' }] }, /taint 'a' has the effect 'undefined'/],
  ['a repeated taint', { taints: Array(2).fill({ key: 'a', effect: TaintEffect.NO_SCHEDULE }) }, /NoSchedule twice/],
  ['a flag with a space', { kubeletFlags: ['--v 2'] }, /'--v 2' would not reach the kubelet whole/],
  ['a flag with a quote', { image: windows, kubeletFlags: ["--a=';rm"] }, /would not reach the kubelet whole/],
  ['labels as a flag', { kubeletFlags: ['--node-labels=a=b'] }, /labels and taints props/],
  ['commands on Bottlerocket', { image: bottlerocket, preBootstrapCommands: ['ls'] }, /Bottlerocket has no use for preBootstrapCommands/],
  ['a kubelet file on Windows', { image: windows, kubeletConfig: { a: 1 } }, /Windows has no use for kubeletConfig/],
  ['a setting that is ours', { image: bottlerocket, bottlerocketSettings: { kubernetes: { 'api-server': 'x' } } }, /sets kubernetes.api-server/],
  ['the end of the script in a command', { image: windows, preBootstrapCommands: ['"</PowerShell>"'] }, /holds '<\/PowerShell>'/],
  ['a number token', (stack) => ({ kubeletConfig: { a: new CfnParameter(stack, 'N', { type: 'Number' }).valueAsNumber } }), /kubeletConfig.a is a number token/],
  ['too much', { preBootstrapCommands: ['#'.repeat(16_000)] }, /EC2 allows 16384/],
  ['Windows on IPv6', (stack) => ({ image: windows, cluster: newCluster(stack, { ipFamily: IpFamily.IP_V6 }) }), /cannot join an IPv6 cluster/],
])('synth refuses %s', (_, props, message) => {
  expect(() => userData(props)).toThrow(new RegExp(`^Stack/Nodes: .*${message.source}`));
});

test.each(['node.kubernetes.io/lifecycle', 'x.kubelet.kubernetes.io/y', 'topology.kubernetes.io/zone', 'notk8s.io/x'])('the kubelet may set %s', (key) => {
  expect(userData({ labels: { [key]: 'a' } })).toContain(`--node-labels=${key}=a`);
});
