import * as fs from 'node:fs';
import * as http from 'node:http';
import * as https from 'node:https';
import * as path from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { ConnectionOptions, Credentials } from './transport';

export interface LoadedConfig {
  readonly connection: ConnectionOptions;
  /** The pod's namespace, or the context's, or `default`. */
  readonly namespace: string;
  readonly inCluster: boolean;
}

export interface KubeConfigSource {
  readonly path?: string;
  /** Default: the kubeconfig's current one. */
  readonly context?: string;
  readonly env: NodeJS.ProcessEnv;
  /** Default: where the kubelet mounts it. */
  readonly serviceAccountFolder?: string;
}

const CREDENTIAL_LIFETIME_MS = 10_000;

/**
 * Finds the cluster: `path`, then KUBECONFIG, then the pod's service account, then ~/.kube/config.
 *
 * A kubeconfig can run programs and read files, so this is for the administrator's own, never for a tenant's.
 */
export async function loadKubeConfig(source: KubeConfigSource): Promise<LoadedConfig> {
  const { env } = source;
  const named = source.path ? [source.path] : (env.KUBECONFIG ?? '').split(path.delimiter).filter(Boolean);
  if (named.length === 0 && env.KUBERNETES_SERVICE_HOST) {
    return fromServiceAccount(env, source.serviceAccountFolder ?? '/var/run/secrets/kubernetes.io/serviceaccount');
  }
  const candidates = named.length > 0 ? named : [path.join(env.HOME ?? env.USERPROFILE ?? '~', '.kube', 'config')];
  const files = candidates.filter((file) => fs.existsSync(file));
  if (files.length === 0) {
    throw new Error(`There is no kubeconfig at ${candidates.join(' or ')}. Name one with --kubeconfig or KUBECONFIG.`);
  }
  return fromFiles(files, source.context);
}

function fromServiceAccount(env: NodeJS.ProcessEnv, folder: string): LoadedConfig {
  const read = (name: string): Promise<string> => fs.promises.readFile(path.join(folder, name), 'utf8');
  const host = env.KUBERNETES_SERVICE_HOST!;
  return {
    connection: {
      server: `https://${host.includes(':') ? `[${host}]` : host}:${env.KUBERNETES_SERVICE_PORT ?? 443}`,
      // The kubelet replaces both while the pod runs.
      credentials: briefly(async () => ({ headers: { Authorization: `Bearer ${(await read('token')).trim()}` }, ca: await read('ca.crt') })),
    },
    namespace: fs.readFileSync(path.join(folder, 'namespace'), 'utf8').trim(),
    inCluster: true,
  };
}

async function fromFiles(files: string[], contextName: string | undefined): Promise<LoadedConfig> {
  const config = await merge(files);
  if (contextName !== undefined && !config.getContextObject(contextName)) {
    throw new Error(`${files.join(' and ')} has no context '${contextName}'. List them with 'kubectl config get-contexts'.`);
  }
  config.setCurrentContext(contextName ?? config.getCurrentContext());
  const cluster = config.getCurrentCluster();
  const context = config.getContextObject(config.getCurrentContext());
  if (!cluster || !config.getCurrentUser()) {
    throw new Error(`The current context of ${files.join(' and ')} lacks a cluster or a user. Choose another with 'kubectl config use-context'.`);
  }
  if (config.getCurrentUser()!.impersonateUser) {
    throw new Error(`The current user of ${files.join(' and ')} impersonates another ('as'). Use a kubeconfig that signs in directly.`);
  }
  const resolve = async (): Promise<https.RequestOptions> => {
    const options: https.RequestOptions = {};
    await config.applyToHTTPSOptions(options);
    return options;
  };
  const first = await resolve();
  const ProxyAgent = cluster.proxyUrl ? (first.agent as http.Agent).constructor as new (...args: unknown[]) => http.Agent : undefined;
  return {
    connection: {
      server: cluster.server,
      serverName: cluster.tlsServerName,
      insecureSkipTlsVerify: cluster.skipTLSVerify,
      credentials: briefly(async () => credentialsOf(await resolve())),
      // The library's own agent keeps no socket alive, so only its class is borrowed.
      createAgent: ProxyAgent && ((options) => cluster.proxyUrl!.startsWith('socks')
        ? new ProxyAgent(cluster.proxyUrl, options)
        : new ProxyAgent({ ...options, proxy: cluster.proxyUrl })),
    },
    namespace: context?.namespace ?? 'default',
    inCluster: false,
  };
}

/** As kubectl does it: the first file to define a name wins. */
async function merge(files: string[]): Promise<KubeConfig> {
  // Loaded only here: it is large, and a pod never needs it.
  const library = await import('@kubernetes/client-node/dist/config.js');
  const [merged, ...rest] = files.map((file) => {
    const config = new library.KubeConfig();
    try {
      config.loadFromFile(file);
    } catch (error) {
      // The parser's message goes on to quote the file, credentials included.
      throw new Error(`${file} is not a valid kubeconfig: ${(error as Error).message.split('\n')[0]}`);
    }
    return config;
  });
  for (const config of rest) {
    merged.clusters.push(...config.clusters);
    merged.users.push(...config.users);
    merged.contexts.push(...config.contexts);
    merged.currentContext ||= config.currentContext;
  }
  return merged;
}

function credentialsOf({ headers, auth, cert, key, ca }: https.RequestOptions): Credentials {
  const bearer = (headers as Record<string, string> | undefined)?.Authorization?.trim();
  const authorization = bearer ?? (auth && `Basic ${Buffer.from(auth).toString('base64')}`);
  return { headers: authorization ? { Authorization: authorization } : {}, ...{ cert, key, ca } as Omit<Credentials, 'headers'> };
}

/** Keeps a credential for a few seconds, or until the server rejects it. */
function briefly<T>(load: () => Promise<T>): (rejected: boolean) => Promise<T> {
  let value: Promise<T> | undefined;
  let expires = 0;
  return (rejected) => {
    if (!value || rejected || Date.now() >= expires) {
      expires = Date.now() + CREDENTIAL_LIFETIME_MS;
      value = load();
      value.catch(() => { expires = 0; });
    }
    return value;
  };
}
