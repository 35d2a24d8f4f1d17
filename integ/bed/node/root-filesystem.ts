import * as fs from 'node:fs';
import * as path from 'node:path';
import { ACCOUNTS } from './users';

/** The machine's programs and libraries, which stand in for those of a base image. */
const SYSTEM = ['/bin', '/sbin', '/lib', '/lib64', '/usr/bin', '/usr/sbin', '/usr/lib', '/usr/lib64', '/usr/libexec', '/usr/share', '/etc/alternatives'];
const DEVICES = ['/dev/null', '/dev/zero', '/dev/random', '/dev/urandom'];
const DEVICE_LINKS = { fd: '/proc/self/fd', stdin: '/proc/self/fd/0', stdout: '/proc/self/fd/1', stderr: '/proc/self/fd/2' };

export interface Mount {
  readonly source: string;
  readonly target: string;
  readonly readOnly: boolean;
}

export interface RootOptions {
  readonly mounts: Mount[];
  /** Text files, by path. */
  readonly files: Record<string, string>;
  readonly workdir: string;
  readonly readOnly: boolean;
}

/**
 * Lays out a container's root in `root`, and returns the fstab that completes it. The mounts exist only in the container's own
 * namespace, so removing `root` never reaches through them.
 */
export function layOutRoot(root: string, options: RootOptions): string {
  const inRoot = (target: string): string => {
    const file = path.join(root, target);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    return file;
  };
  const mounts: Mount[] = DEVICES.map((device) => ({ source: device, target: device, readOnly: false }));
  for (const system of SYSTEM.filter((each) => fs.existsSync(each))) {
    if (fs.lstatSync(system).isSymbolicLink()) {
      fs.symlinkSync(path.relative(path.dirname(system), fs.realpathSync(system)), inRoot(system));
    } else {
      mounts.push({ source: system, target: system, readOnly: true });
    }
  }
  for (const mount of options.mounts) {
    if (SYSTEM.some((system) => `${mount.target}/`.startsWith(`${system}/`))) {
      throw new Error(`The node cannot put anything at ${mount.target}, which is the machine's own. Use /usr/local or another folder.`);
    }
    mounts.push(mount);
  }
  // A mount inside another comes after it.
  mounts.sort((one, other) => one.target.length - other.target.length);
  mounts.forEach(({ source, target }, index) => {
    const outer = mounts.slice(0, index).reverse().find((each) => target.startsWith(`${each.target}/`));
    const point = outer ? path.join(outer.source, path.relative(outer.target, target)) : inRoot(target);
    fs.mkdirSync(fs.statSync(source).isDirectory() ? point : path.dirname(point), { recursive: true });
    if (!fs.existsSync(point)) {
      fs.writeFileSync(point, '');
    }
  });

  Object.entries(DEVICE_LINKS).forEach(([name, target]) => fs.symlinkSync(target, inRoot(`/dev/${name}`)));
  Object.entries({ ...accountFiles(), ...options.files }).forEach(([file, text]) => fs.writeFileSync(inRoot(file), text));
  ['/proc', '/dev/shm', '/tmp', options.workdir].forEach((folder) => fs.mkdirSync(inRoot(folder), { recursive: true }));
  fs.chmodSync(inRoot('/tmp'), 0o1777);

  // In a user namespace a remount may add nosuid and nodev but not drop them, so they are always named.
  const bind = ({ source, target, readOnly }: Mount): string[] => [source, path.join(root, target), 'none', readOnly ? 'bind,ro,nosuid,nodev' : 'bind'];
  return [
    bind({ source: root, target: '.', readOnly: options.readOnly }),
    ['proc', path.join(root, 'proc'), 'proc', 'nosuid,nodev,noexec'],
    ['shm', path.join(root, 'dev/shm'), 'tmpfs', 'nosuid,nodev,size=64m'],
    ...mounts.map(bind),
  ].map((fields) => `${fields.map((field) => field.replace(/ /g, '\\040')).join(' ')}\n`).join('');
}

function accountFiles(): Record<string, string> {
  const accounts = Object.entries(ACCOUNTS);
  return {
    '/etc/passwd': accounts.map(([name, id]) => `${name}:x:${id}:${id}::/:/bin/sh\n`).join(''),
    '/etc/group': accounts.map(([name, id]) => `${name}:x:${id}:\n`).join(''),
    '/etc/nsswitch.conf': 'passwd: files\ngroup: files\nhosts: files dns\n',
  };
}
