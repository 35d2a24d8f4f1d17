/** The CPU that `who-can` and `diff` take on a large app, beside the release's `report` and `diff`, which read no RBAC. */
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { KubernetesVersion } from 'aws-cdk-lib/aws-eks-v2';
import { compare, percentile, runBenchmark, say } from './report';
import { AccessEntryGrant, AccessManagedCluster, AccessPolicy, AccessPrincipal, KubernetesResources } from '../../src';
import { binding, rbacRole, rule } from '../../test/rbac';
import { REPOSITORY } from '../bed/tools/installer';
import { builtRelease } from '../bed/tools/installers/releases';
import { RELEASES } from '../upgrade/releases';

interface Size {
  readonly principals: number;
  readonly namespaces: number;
  readonly bindings: number;
  readonly runs: number;
}

const GRANTS_PER_STACK = 400;
const OBJECTS_PER_SET = 2000;
const env = { account: '111122223333', region: 'us-east-1' };

/** `changed` gives one principal in a hundred another policy, and one binding in a hundred another role. */
function synth(outdir: string, { principals, namespaces, bindings }: Size, changed: boolean): string {
  const context = { [`availability-zones:account=${env.account}:region=${env.region}`]: ['us-east-1a', 'us-east-1b'] };
  const app = new App({ outdir, context, stackTraces: false, treeMetadata: false });
  const main = new Stack(app, 'Main', { env });
  const cluster = new AccessManagedCluster(main, 'Cluster', { clusterName: 'big', version: KubernetesVersion.of('1.35') });
  const namespace = (index: number): string => `team-${index % namespaces}`;
  const differs = (index: number): boolean => changed && index % 100 === 1;
  let stack = main;
  // The handler has the last entry.
  for (let index = 0; index < principals - 1; index++) {
    stack = index % GRANTS_PER_STACK === 0 ? new Stack(app, `People${index}`, { env }) : stack;
    const policy = (differs(index) ? AccessPolicy.edit : AccessPolicy.view)({ namespaces: [namespace(index)] });
    new AccessEntryGrant(stack, `Grant${index}`, {
      cluster,
      principal: AccessPrincipal.fromArn(`arn:aws:iam::${env.account}:role/r${index}`),
      policies: [index === 0 ? AccessPolicy.clusterAdmin() : policy],
      kubernetesGroups: [namespace(index), `person-${index}`],
    });
  }
  const roles = ['ClusterRole/view', 'ClusterRole/edit', 'Role/reader'];
  const manifests = [
    ...Array.from({ length: namespaces }, (_, index) => rbacRole(`${namespace(index)}/reader`, rule('get', 'secrets', '', `key-${index}`))),
    ...Array.from({ length: bindings }, (_, index) => {
      const subjects = [`Group/${namespace(index * 7)}`, `ServiceAccount/${namespace(index)}/app-${index % 3}`, `Group/person-${index % principals}`];
      return binding(`${namespace(index)}/b${index}`, roles[(index + Number(differs(index))) % 3], subjects[Math.floor(index / namespaces) % 3]);
    }),
  ];
  for (let start = 0; start < manifests.length; start += OBJECTS_PER_SET) {
    new KubernetesResources(main, `Rbac${start}`, { cluster, manifests: manifests.slice(start, start + OBJECTS_PER_SET) });
  }
  return app.synth().directory;
}

runBenchmark<Size>({
  full: { principals: 3000, namespaces: 500, bindings: 10_000, runs: 5 },
  small: { principals: 300, namespaces: 50, bindings: 1000, runs: 1 },
}, async (size, own) => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'eks-access-bench-'));
  own({ stop: () => fs.rmSync(folder, { recursive: true, force: true }) });
  const meter = path.join(folder, 'meter.cjs');
  fs.writeFileSync(meter, "process.on('exit', () => require('fs').writeSync(2, JSON.stringify(process.cpuUsage())));");
  const cpuMs = (root: string, args: string[]): number => {
    const command = ['--require', meter, path.join(root, 'assets/cli/index.js'), ...args];
    const { status, stderr } = spawnSync(process.execPath, command, { stdio: ['ignore', 'ignore', 'pipe'], encoding: 'utf8' });
    if (status !== 0) {
      throw new Error(`${args.join(' ')} exited with ${status}: ${stderr}`);
    }
    const { user, system } = JSON.parse(stderr);
    return (user + system) / 1000;
  };

  const tenth = { ...size, principals: size.principals / 10, namespaces: Math.ceil(size.namespaces / 10), bindings: size.bindings / 10 };
  const [[before, after], [smallBefore, smallAfter]] = [size, tenth]
    .map((each, index) => [false, true].map((changed) => synth(path.join(folder, `${index}-${changed}`), each, changed)));
  const released = builtRelease(RELEASES[0]).root;
  const ask = ['who-can', 'get', 'secrets', '-n', 'team-1'];
  const commands: [string, string[]][] = [
    [REPOSITORY, [...ask, after]], [released, ['report', after]], [REPOSITORY, [...ask, smallAfter]],
    [REPOSITORY, ['diff', before, after]], [released, ['diff', before, after]], [REPOSITORY, ['diff', smallBefore, smallAfter]],
  ];
  // In turns, so that a busy moment of the machine hits all alike.
  const rounds = Array.from({ length: size.runs }, () => commands.map(([root, args]) => cpuMs(root, args)));
  const medians = commands.map((_, index) => percentile(rounds.map((round) => round[index]), 50));
  const [whoCan, report, smallWhoCan, diff, releasedDiff, smallDiff] = medians;

  say(`${size.principals} principals, ${size.namespaces} namespaces and ${size.bindings} bindings. CPU, as the median of ${size.runs} runs:`);
  compare("who-can, and the release's report", 'ms', [whoCan, report], 2);
  compare("diff, and the release's diff", 'ms', [diff, releasedDiff], 2);
  compare('who-can, and a tenth of the input', 'ms', [whoCan, smallWhoCan], 12);
  compare('diff, and a tenth of the input', 'ms', [diff, smallDiff], 12);
});
