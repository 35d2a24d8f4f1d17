/** What the reference app costs with this library, with aws-eks and with aws-eks-v2; synth at scale; and the handler's start. */
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { parseArgs } from 'node:util';
import { buildSync } from 'esbuild';
import { verdict } from './report';
import { builtRelease } from '../bed/tools/installers/releases';
import { RELEASES } from '../upgrade/releases';

interface Contender {
  readonly name: string;
  readonly script: string;
  readonly env?: Record<string, string>;
  /** The most CPU time that it may take, as a multiple of other contenders', by their names. */
  readonly targets?: Record<string, number>;
}

interface Usage {
  readonly cpuSeconds: number;
  readonly mebibytes: number;
}

const ROOT = path.join(__dirname, '..', '..');
const { values: flags } = parseArgs({ options: { rounds: { type: 'string', default: '9' } }, strict: false });
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'eks-access-footprint-'));
const outOf = ({ name }: Contender): string => path.join(scratch, 'out', name.replace(/\W/g, '-'));

/** An app as a user would run it: plain JavaScript that loads the compiled library. */
function app(name: string): string {
  const outfile = path.join(scratch, `${name}.js`);
  buildSync({ entryPoints: [path.join(__dirname, 'footprint', `${name}.ts`)], outfile, bundle: true, platform: 'node', packages: 'external', tsconfigRaw: '{}' });
  return outfile;
}

function runOnce(contender: Contender): Usage {
  fs.rmSync(outOf(contender), { recursive: true, force: true });
  const program = `require(${JSON.stringify(contender.script)}); console.log(JSON.stringify(process.resourceUsage()))`;
  const output = execFileSync(process.execPath, ['--eval', program], {
    cwd: scratch,
    encoding: 'utf8',
    stdio: 'pipe',
    env: {
      NODE_PATH: [path.join(ROOT, 'node_modules'), scratch].join(path.delimiter),
      CDK_VALIDATION: 'false',
      CDK_OUTDIR: outOf(contender),
      CDK_CONTEXT_JSON: JSON.stringify(JSON.parse(fs.readFileSync(path.join(ROOT, 'cdk.json'), 'utf8')).context),
      AWS_EC2_METADATA_DISABLED: 'true',
      ...contender.env,
    },
  });
  const usage: NodeJS.ResourceUsage = JSON.parse(output.trim().split('\n').pop()!);
  return { cpuSeconds: (usage.userCPUTime + usage.systemCPUTime) / 1e6, mebibytes: usage.maxRSS / 1024 };
}

/** Medians of whole processes, taken in turns so that a busy moment hits every contender. */
function race(contenders: Contender[]): Usage[] {
  const rounds = Array.from({ length: Number(flags.rounds) }, () => contenders.map(runOnce));
  const median = (index: number, key: keyof Usage): number =>
    rounds.map((usages) => usages[index][key]).sort((a, b) => a - b)[Math.floor(rounds.length / 2)];
  return contenders.map((_, index) => ({ cpuSeconds: median(index, 'cpuSeconds'), mebibytes: median(index, 'mebibytes') }));
}

function print(title: string, contenders: Contender[], peerOf: (index: number) => number, more: (contender: Contender) => object = () => ({})): void {
  const usages = race(contenders);
  console.log(`\n${title}`);
  console.table(Object.fromEntries(contenders.map((contender, index) => [contender.name, {
    ...more(contender),
    'CPU s': round(usages[index].cpuSeconds),
    'CPU ratio': round(usages[index].cpuSeconds / usages[peerOf(index)].cpuSeconds),
    'MiB': Math.round(usages[index].mebibytes),
    'MiB ratio': round(usages[index].mebibytes / usages[peerOf(index)].mebibytes),
  }])));
  const cpuOf = (name: string): number => usages[contenders.findIndex((each) => each.name === name)].cpuSeconds;
  for (const { name, targets = {} } of contenders) {
    for (const [peer, most] of Object.entries(targets)) {
      const ratio = round(cpuOf(name) / cpuOf(peer));
      console.log(`CPU of ${name} against ${peer}: ${ratio}x${verdict(ratio, most)}`);
    }
  }
}

/** The variables with which an app loads the latest release in place of the checkout. */
function withRelease(): Record<string, string> {
  const modules = path.join(scratch, 'release');
  fs.mkdirSync(modules);
  fs.symlinkSync(builtRelease(RELEASES.at(-1)!).root, path.join(modules, 'cdk-eks-access'));
  return { NODE_PATH: [path.join(ROOT, 'node_modules'), modules].join(path.delimiter) };
}

function round(value: number): number {
  return Number(value.toFixed(2));
}

function footprint(contender: Contender): object {
  const out = outOf(contender);
  const files = (fs.readdirSync(out, { recursive: true }) as string[]).filter((file) => fs.statSync(path.join(out, file)).isFile());
  const types = files.filter((file) => file.endsWith('.template.json'))
    .flatMap((file) => Object.values<{ Type: string }>(JSON.parse(fs.readFileSync(path.join(out, file), 'utf8')).Resources ?? {}))
    .map(({ Type }) => Type);
  const bytes = files.filter((file) => file.startsWith('asset.')).reduce((sum, file) => sum + fs.statSync(path.join(out, file)).size, 0);
  const source = fs.readFileSync(path.join(__dirname, 'footprint', `${path.basename(contender.script, '.js')}.ts`), 'utf8');
  return {
    'resources': types.length,
    'Lambdas': types.filter((type) => type === 'AWS::Lambda::Function').length,
    'assets MB': round(bytes / 1e6),
    // The body of the callback, without comments.
    'lines': source.slice(source.indexOf('\nsynthesize(')).trim().split('\n').slice(1, -1).filter((line) => !/^\s*(\/\/|$)/.test(line)).length,
  };
}

try {
  execFileSync('npx', ['projen', 'compile'], { cwd: ROOT, stdio: ['ignore', 'ignore', 'inherit'] });
  fs.symlinkSync(ROOT, path.join(scratch, 'cdk-eks-access'));
  const [ours, peer, grants] = ['ours', 'peer', 'grants'].map(app);
  print('The reference app, against aws-eks-v2', [
    { name: 'aws-eks-v2', script: peer, env: { PEER: 'aws-eks-v2' } },
    { name: 'aws-eks', script: peer, env: { PEER: 'aws-eks' } },
    { name: 'cdk-eks-access', script: ours, targets: { 'aws-eks-v2': 0.8, 'the latest release': 1 } },
    { name: 'the latest release', script: ours, env: withRelease() },
    { name: 'without the manifest', script: ours, env: { NO_MANIFEST: '1' } },
    { name: 'an empty app', script: app('empty') },
  ], () => 0, footprint);
  print('The production example, against the same on aws-eks-v2', [
    { name: 'production, aws-eks-v2', script: app('production-peer') },
    { name: 'production, cdk-eks-access', script: app('production') },
  ], () => 0, (contender) => ({ ...footprint(contender), lines: '' }));
  print("Grants over five stacks, against as many of aws-eks-v2's AccessEntry", ['200', '1000', '2000'].flatMap((count) => [
    { name: `aws-eks-v2, ${count}`, script: grants, env: { GRANTS: count, PEER: '1' } },
    { name: `cdk-eks-access, ${count}`, script: grants, env: { GRANTS: count }, targets: count === '2000' ? { 'aws-eks-v2, 2000': 1 } : {} },
  ] as Contender[]), (index) => index - (index % 2));
  print("Starting Node.js and loading the handler, against the SDK's EKS client alone", [
    { name: '@aws-sdk/client-eks', script: '@aws-sdk/client-eks' },
    { name: 'the handler', script: path.join(ROOT, 'assets', 'handler', 'index.js') },
    { name: 'Node.js alone', script: 'node:os' },
  ], () => 0);
} finally {
  fs.rmSync(scratch, { recursive: true, force: true });
}
