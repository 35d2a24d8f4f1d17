import * as path from 'node:path';
import { KubeObject } from '../kube-client';
import { WaitingError } from './container';
import { Launch } from './container-process';
import { CLUSTER_DOMAIN } from './dns';
import { environmentOf, expand } from './environment';
import { Image } from './images';
import { Sandbox, hostnameOf } from './network';
import type { NodeContext } from './pod';
import { Mount } from './root-filesystem';
import { userOf } from './users';
import { Volumes } from './volumes';

const DEFAULT_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

export interface PodParts {
  readonly pod: KubeObject;
  readonly folder: string;
  readonly sandbox: Sandbox;
  readonly volumes: Volumes;
}

/** Works out how to start a container from its spec and its image. */
export async function launchOf(node: NodeContext, { pod, folder, sandbox, volumes }: PodParts, container: KubeObject): Promise<Launch> {
  refuseUnknown(pod, container);
  const image = pull(node, container.image);
  const { namespace } = pod.metadata;
  const apiService = node.services.in('default').filter(({ metadata }) => metadata.name === 'kubernetes');
  const linked = pod.spec.enableServiceLinks ? node.services.in(namespace) : [];
  const own = await environmentOf(node.api.client, pod, container, [...apiService, ...linked]);
  const [command, args] = [container.command, container.args].map((words?: string[]) => words?.map((word) => expand(word, own)));
  const mounts: Mount[] = [
    ...Object.entries(image.files ?? {}).map(([target, source]) => ({ source, target, readOnly: true })),
    ...(container.volumeMounts ?? []).map(({ name, mountPath, subPath = '', readOnly }: KubeObject) => ({
      source: path.join(volumes.folderOf(name), subPath),
      target: path.resolve('/', mountPath),
      readOnly: readOnly || volumes.isReadOnly(name),
    })),
  ];
  const search = [`${namespace}.svc.`, 'svc.', ''].map((prefix) => prefix + CLUSTER_DOMAIN);
  return {
    folder: path.join(folder, 'containers', container.name),
    sandboxPid: sandbox.pid,
    user: userOf(pod, container, image),
    env: { PATH: DEFAULT_PATH, HOME: '/', HOSTNAME: hostnameOf(pod), ...image.env, ...own },
    command: command ? [...command, ...args ?? []] : [...image.entrypoint ?? [], ...args ?? image.cmd ?? []],
    root: {
      mounts,
      workdir: container.workingDir ?? image.workdir ?? '/',
      readOnly: container.securityContext?.readOnlyRootFilesystem === true,
      files: {
        '/etc/hosts': `127.0.0.1 localhost\n${sandbox.address} ${hostnameOf(pod)}\n`,
        '/etc/resolv.conf': `nameserver ${node.network.address}\nsearch ${search.join(' ')}\noptions ndots:5\n`,
      },
    },
  };
}

function pull(node: NodeContext, reference: string): Image {
  try {
    return node.images.pull(reference);
  } catch (error) {
    throw new WaitingError('ErrImagePull', error);
  }
}

/** A pod that needs what the node does not model must not seem to work. */
function refuseUnknown({ spec }: KubeObject, container: KubeObject): void {
  const unknown = Object.entries({
    'hostNetwork': spec.hostNetwork,
    'hostAliases': spec.hostAliases,
    'shareProcessNamespace': spec.shareProcessNamespace,
    "a container's own restartPolicy": container.restartPolicy,
    'postStart': container.lifecycle?.postStart,
    'gRPC probes': container.startupProbe?.grpc ?? container.readinessProbe?.grpc ?? container.livenessProbe?.grpc,
    'subPathExpr': container.volumeMounts?.some((mount: KubeObject) => mount.subPathExpr),
  }).find(([, used]) => used);
  if (unknown) {
    throw new Error(`The node does not model ${unknown[0]}.`);
  }
}
