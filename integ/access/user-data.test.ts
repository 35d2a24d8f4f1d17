/** The user data of every image family, before the real kubelet, PowerShell, bash and Python's readers of MIME and TOML. */
import { execFileSync } from 'node:child_process';
import { TaintEffect, KubernetesVersion } from 'aws-cdk-lib/aws-eks-v2';
import { ManagedNodegroup, NodeImage, SelfManagedNodegroup } from '../../src';
import { CONFIG_FIELDS, FLAGS } from '../../src/nodes/private/kubelet-schema';
import { existingCluster, flatten, newStack, only } from '../../test/app';
import { kubeletProblem } from '../bed/judges/kubelet';
import { bootFrom } from '../bed/judges/user-data';
import { tool } from '../bed/tools/installer';

const COMMON = { labels: { 'example.com/tier': 'a-b' }, taints: [{ key: 'gpu', value: 'yes', effect: TaintEffect.NO_SCHEDULE }], maxPods: 58 };
const AWKWARD = ['echo "it\'s $HOME" # é', '# --EKS-NODE'];
const amiId = 'ami-0123456789abcdef0';

function userData(props: object, Group: any = SelfManagedNodegroup): string {
  const stack = newStack();
  new Group(stack, 'Nodes', { cluster: existingCluster(stack, { version: KubernetesVersion.of('1.34') }), ...props });
  return flatten(only(stack, 'AWS::EC2::LaunchTemplate').Properties.LaunchTemplateData.UserData);
}

describe.each([SelfManagedNodegroup, ManagedNodegroup])('%p', (Group) => {
  test.each([
    ['Amazon Linux 2023', {
      image: NodeImage.amazonLinux2023({ amiId }),
      kubeletConfig: { kubeReserved: { cpu: '1', memory: '1Gi' }, evictionHard: { 'memory.available': '5%' } },
      kubeletFlags: ['--v=2', '--feature-gates=GracefulNodeShutdown=true'],
      nodeConfig: { kubelet: { config: { shutdownGracePeriod: '30s' } } },
      clusterDns: '169.254.20.10',
      preBootstrapCommands: AWKWARD,
      preBootstrapScripts: AWKWARD,
    }],
    ['Bottlerocket', { image: NodeImage.bottlerocket({ amiId }), bottlerocketSettings: { motd: AWKWARD.join('\n') }, clusterDns: '169.254.20.10' }],
    ['Windows', { image: NodeImage.windows({ amiId }), kubeletFlags: ['--kube-reserved=cpu=1,memory=1Gi'], preBootstrapCommands: AWKWARD }],
  ])('a node of %s boots', (_, props) => {
    expect(bootFrom(userData({ ...COMMON, ...props }, Group))).toEqual({ clusterName: 'prod', problem: undefined });
  });
});

test("Amazon Linux 2's script gives bootstrap.sh whole arguments, which the kubelet takes", () => {
  const script = /#!\/bin\/bash\nset -eo pipefail\n(\/etc\/eks.*)/.exec(userData({ ...COMMON, maxPods: undefined, image: NodeImage.amazonLinux2({ amiId }) }))![1];
  const words = execFileSync('bash', ['-c', script.replace('/etc/eks/bootstrap.sh', "printf '%s\\n'")], { encoding: 'utf8' }).trim().split('\n');
  expect(words.slice(0, 3)).toEqual(['prod', '--apiserver-endpoint', 'https://prod.example.com']);
  expect(words.at(-1)).toContain('--register-with-taints=gpu=yes:NoSchedule');
  expect(kubeletProblem(words.at(-1)!.split(' '))).toBeUndefined();
});

test.each([
  [{ kubeReserved: { cpu: 1 } }, []],
  [{ maxPods: '110' }, []],
  [{ serializeImagePulls: 'no' }, []],
  [{ imageMinimumGCAge: 5 }, []],
  [{ imageGCHighThresholdPercent: 70 }, []],
  [{ clusterDNS: '10.0.0.10' }, []],
  [{ featureGates: { GracefulNodeShutdown: 'true' } }, []],
  [{ topologyManagerPolicy: 'strict' }, []],
  [{ serializeImagePulls: true, maxParallelImagePulls: 3 }, []],
  [{}, ['--container-runtime=remote']],
  [{}, ['--max-pod=3']],
  [{}, ['--max-pods=many']],
  [{}, ['--fail-swap-on=maybe']],
  [{}, ['--sync-frequency=60']],
])('synth and the kubelet both refuse %j %j', (kubeletConfig, kubeletFlags) => {
  expect(kubeletProblem(kubeletFlags, kubeletConfig)).toBeDefined();
  expect(() => userData({ kubeletConfig, kubeletFlags })).toThrow(/kubelet/);
});

test("the library's flags are the kubelet's", () => {
  const help = execFileSync(tool('kubelet'), ['--help'], { encoding: 'utf8' });
  const real = [...help.matchAll(/^ +(?:-\w, )?--([\w-]+)/gm)].map(([, name]) => name);
  expect([...FLAGS.keys(), 'help', 'version', 'node-labels', 'register-with-taints'].sort()).toEqual(real.sort());
});

test("each field that the library knows has the type that the kubelet's file gives it", () => {
  const samples = { flag: false, count: 0, integer: 0, percent: 0, number: 0.9, duration: '0s', text: '', texts: [], list: [] };
  // These two came after the version of the judge.
  const fields = [...CONFIG_FIELDS].filter(([name]) => !['apiVersion', 'kind', 'memoryReservationPolicy', 'tlsCurvePreferences'].includes(name));
  const problem = kubeletProblem([], Object.fromEntries(fields.map(([name, kind]) => [name, samples[kind] ?? {}])));
  expect(problem ?? '').not.toMatch(/unmarshal|unknown field|decod/);
});
