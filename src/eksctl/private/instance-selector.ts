import { Construct } from 'constructs';
import { Findings } from './findings';
import { CommonNodeConfig } from './schema-nodes';
import { fail } from '../../private/diagnostics';

const SIZES = { 'large': 2, 'xlarge': 4, '2xlarge': 8, '4xlarge': 16, '8xlarge': 32, '12xlarge': 48, '16xlarge': 64 };
/** The GiB of the burstable sizes that have two vCPUs and less than `large`. */
const SMALL_SIZES = { nano: 0.5, micro: 1, small: 2, medium: 4 };
/** Families that nearly every region has, by their GiB for each vCPU. */
const FAMILIES = {
  x86_64: { 2: ['c5', 'c5a', 'c6i'], 4: ['m5', 'm5a', 'm6i', 't3', 't3a'], 8: ['r5', 'r5a', 'r6i'] },
  arm64: { 2: ['c6g', 'c7g'], 4: ['m6g', 'm7g', 't4g'], 8: ['r6g', 'r7g'] },
};
const GPU_FAMILIES = ['g4dn', 'g5'];
const MAX_TYPES = 20;

interface Candidate {
  readonly name: string;
  readonly vCPUs: number;
  readonly memory: number;
}

/** The instance types that a selector picks. eksctl asks EC2 once; a fixed list gives the same answer at every synth, which keeps the nodes. */
export function selectInstanceTypes(scope: Construct, { instanceSelector: selector }: CommonNodeConfig, findings: Findings): string[] | undefined {
  const { vCPUs, memory, gpus, cpuArchitecture, allow, deny } = selector ?? {};
  if (!vCPUs && !memory && !gpus && !cpuArchitecture && !allow && !deny) {
    return undefined;
  }
  const matches = (pattern: string, name: string): boolean => {
    try {
      return new RegExp(pattern).test(name);
    } catch {
      return fail(scope, `instanceSelector has '${pattern}', which is no regular expression. Write it like ^m5.`);
    }
  };
  const candidates = gpus ? withOneGpu(gpus) : withoutGpus(cpuArchitecture === 'arm64' ? 'arm64' : 'x86_64');
  const names = candidates
    .filter((each) => (!vCPUs || each.vCPUs === vCPUs) && (!memory || each.memory === parseFloat(memory)))
    .map(({ name }) => name)
    .filter((name) => (!allow || matches(allow, name)) && !(deny && matches(deny, name)))
    .slice(0, MAX_TYPES);
  if (names.length === 0) {
    fail(scope, 'none of the common instance types fits instanceSelector. Give the types themselves: eksctl create cluster --dry-run lists them.');
  }
  findings.note(selector!.at, `this picks ${names.join(', ')}, from the common families only. List the types to have others.`);
  return names;
}

function withoutGpus(architecture: keyof typeof FAMILIES): Candidate[] {
  return Object.entries(FAMILIES[architecture]).flatMap(([ratio, families]) => families.flatMap((family) => {
    const burstable = family.startsWith('t');
    const sizes = Object.entries(SIZES).filter(([size, vCPUs]) => !(burstable && vCPUs > 8) && !(family === 'c5' && /^(8|16)x/.test(size)));
    return [
      ...Object.entries(burstable ? SMALL_SIZES : {}).map(([size, memory]) => ({ name: `${family}.${size}`, vCPUs: 2, memory: Number(memory) })),
      ...sizes.map(([size, vCPUs]) => ({ name: `${family}.${size}`, vCPUs, memory: vCPUs * Number(ratio) })),
    ];
  }));
}

function withOneGpu(gpus: number): Candidate[] {
  const sizes = Object.entries(SIZES).filter(([size]) => gpus === 1 && size !== 'large' && size !== '12xlarge');
  return GPU_FAMILIES.flatMap((family) => sizes.map(([size, vCPUs]) => ({ name: `${family}.${size}`, vCPUs, memory: vCPUs * 4 })));
}
