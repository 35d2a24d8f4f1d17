import { execFileSync } from 'node:child_process';
import { parse } from 'yaml';
import { kubeletProblem } from './kubelet';
import { readWindowsScript } from './powershell';
import { NotModelled } from '../aws/service';

/** What an instance would make of its user data. Nothing in it is run. */
export interface Boot {
  readonly clusterName?: string;
  /** Why its kubelet would not start. */
  readonly problem?: string;
}

// cloud-init reads MIME with this very module.
const MIME_PARTS = `
import email, json, sys
parts = [part for part in email.message_from_binary_file(sys.stdin.buffer).walk() if not part.is_multipart()]
json.dump([[part.get_content_type(), part.get_payload(decode=True).decode()] for part in parts], sys.stdout)`;
const TOML = 'import json, sys, tomllib; json.dump(tomllib.load(sys.stdin.buffer), sys.stdout)';
const LABEL_VALUE = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;

const boots = new Map<string, Boot>();

export function bootFrom(userData: string): Boot {
  if (!boots.has(userData)) {
    boots.set(userData, readerOf(userData)(userData));
  }
  return boots.get(userData)!;
}

function readerOf(userData: string): (text: string) => Boot {
  if (userData.startsWith('<powershell>')) {
    return windows;
  }
  if (/^MIME-Version:/m.test(userData)) {
    return amazonLinux;
  }
  if (/^\[settings/m.test(userData)) {
    return bottlerocket;
  }
  throw new NotModelled(`user data that begins ${JSON.stringify(userData.slice(0, 60))}`);
}

function python(program: string, input: string): any {
  return JSON.parse(execFileSync('python3', ['-c', program], { input, encoding: 'utf8' }));
}

function amazonLinux(userData: string): Boot {
  const parts: [string, string][] = python(MIME_PARTS, userData);
  const specs = parts.filter(([type]) => type === 'application/node.eks.aws').map(([, text]) => parse(text).spec);
  const cluster = Object.assign({}, ...specs.map((spec) => spec.cluster));
  const missing = ['name', 'apiServerEndpoint', 'certificateAuthority', 'cidr'].find((field) => !cluster[field]);
  if (missing) {
    return { problem: `nodeadm: ${missing} is missing in cluster configuration` };
  }
  const config = Object.assign({}, ...specs.map((spec) => spec.kubelet?.config));
  // The unit file expands the flags from one variable, which systemd splits at spaces.
  const flags = specs.flatMap((spec) => spec.kubelet?.flags ?? []).flatMap((flag: string) => flag.split(/\s+/));
  return { clusterName: cluster.name, problem: kubeletProblem(flags, config) };
}

function bottlerocket(userData: string): Boot {
  const { kubernetes } = python(TOML, userData).settings;
  const clusterName = kubernetes['cluster-name'];
  if (!LABEL_VALUE.test(clusterName ?? '')) {
    return { problem: `Bottlerocket: the cluster name '${clusterName}' is not a label value` };
  }
  const labels = Object.entries(kubernetes['node-labels'] ?? {}).map((pair) => pair.join('='));
  const taints = Object.entries(kubernetes['node-taints'] ?? {}).flatMap(([key, values]) => [values].flat().map((value) => `${key}=${value}`));
  const flags = [...labels.map((label) => `--node-labels=${label}`), ...taints.map((taint) => `--register-with-taints=${taint}`)];
  return { clusterName, problem: kubeletProblem(flags, { maxPods: kubernetes['max-pods'] }) };
}

function windows(userData: string): Boot {
  const { errors, parameters } = readWindowsScript(/^<powershell>(.*?)<\/powershell>/is.exec(userData)![1]);
  if (errors.length > 0 || parameters.EKSClusterName === undefined) {
    return { problem: `PowerShell: ${errors.join(' ') || 'nothing calls Start-EKSBootstrap.ps1'}` };
  }
  return { clusterName: parameters.EKSClusterName, problem: kubeletProblem(parameters.KubeletExtraArgs?.split(' ') ?? []) };
}
