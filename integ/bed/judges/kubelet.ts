import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { tool } from '../tools/installer';

/** What nodeadm writes before it merges the user's configuration in, as far as validation looks at it. */
const BASE = {
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  cgroupDriver: 'systemd',
  containerRuntimeEndpoint: 'unix:///run/containerd/containerd.sock',
  serializeImagePulls: false,
  serverTLSBootstrap: true,
};

/**
 * Why the real kubelet would not start with these flags and this configuration, if it would not.
 *
 * It is given a kubeconfig that does not exist, and so stops just after validation, before it touches the machine. It also has no
 * privilege and no network.
 */
export function kubeletProblem(flags: string[], config: object = {}): string | undefined {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'eks-access-kubelet-'));
  try {
    fs.writeFileSync(path.join(folder, 'config.json'), JSON.stringify({ ...BASE, ...config }));
    const missing = path.join(folder, 'missing.kubeconfig');
    const own = [`--config=${folder}/config.json`, `--root-dir=${folder}`, `--cert-dir=${folder}`, `--kubeconfig=${missing}`];
    const args = ['--user', '--net', tool('kubelet'), ...flags, ...own];
    const { stderr, error } = spawnSync('unshare', args, { encoding: 'utf8', timeout: 60_000 });
    if (error || stderr.startsWith('unshare:')) {
      throw new Error(`Could not run the kubelet: ${error?.message ?? stderr}`);
    }
    // It starts with a field that it does not know, and drops it. That is as wrong as a refusal, and harder to notice.
    const lenient = /strict decoding error[^\n]*/.exec(stderr)?.[0];
    // The last record, which may go on over indented lines.
    const last = stderr.trim().split(/\n(?=\S)/).at(-1)!;
    return last.includes(missing) ? lenient : last.slice(0, 1000);
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}
