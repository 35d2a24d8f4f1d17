import * as fs from 'node:fs';
import { KubeObject } from '../kube-client';
import { Image } from './images';

/** False in the user namespace that isolate.sh makes for a caller without root, which has one user and one group. */
export const HAS_ALL_USERS = Number(fs.readFileSync('/proc/self/uid_map', 'utf8').trim().split(/\s+/)[2]) > 1;

/** The accounts of the official images that the node stands in for. */
export const ACCOUNTS: Record<string, number> = { root: 0, envoy: 101, node: 1000, nobody: 65534 };

export interface User {
  readonly uid: number;
  readonly gid: number;
  readonly groups: number[];
}

/** Who a container runs as. Throws where kubelet would refuse to start it. */
export function userOf(pod: KubeObject, container: KubeObject, image: Image): User {
  const context = { ...pod.spec.securityContext, ...container.securityContext };
  const [name, group] = (image.user ?? '0').split(':');
  const uid: number = context.runAsUser ?? idOf(name);
  if (context.runAsNonRoot && uid === 0) {
    throw new Error('The container has runAsNonRoot, and would run as root.');
  }
  if (context.runAsNonRoot && context.runAsUser === undefined && Object.hasOwn(ACCOUNTS, name)) {
    throw new Error(`The container has runAsNonRoot, which cannot be checked for the image's user '${name}'. Use a number.`);
  }
  const ownGroup = Object.values(ACCOUNTS).includes(uid) ? uid : 0;
  const gid: number = context.runAsGroup ?? (group !== undefined && context.runAsUser === undefined ? idOf(group) : ownGroup);
  return { uid, gid, groups: [gid, context.fsGroup ?? [], context.supplementalGroups ?? []].flat() };
}

/** The arguments of `setpriv` that make a process this user. */
export function becomeUser({ uid, gid, groups }: User): string[] {
  return ['/usr/bin/setpriv', `--reuid=${uid}`, `--regid=${gid}`, `--groups=${groups.join(',')}`, '--no-new-privs', '--pdeathsig=keep'];
}

function idOf(name: string): number {
  const id = ACCOUNTS[name] ?? Number(name);
  if (!Number.isInteger(id)) {
    throw new Error(`The image has no user or group '${name}'.`);
  }
  return id;
}
