import { generateKeyPairSync } from 'node:crypto';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { CertificateAuthority, KeyPair } from './certificates';
import { eventually } from './eventually';
import { KubeClient } from './kube-client';
import { BedProcess, freePort } from './processes';
import { tool } from './tools/installer';

const START_TIMEOUT_MS = 170_000;
const SERVER_NAMES = [
  '127.0.0.1', 'localhost', '10.96.0.1', '172.20.0.1', 'kubernetes', 'kubernetes.default', 'kubernetes.default.svc',
  'kubernetes.default.svc.cluster.local',
];

export interface ControlPlaneOptions {
  /**
   * Whether to run kube-controller-manager, or which of its controllers. Without it there is no garbage collection, no Pod for a
   * Deployment, no `default` service account and no rule in `view`, `edit` or `admin`, and a deleted namespace never goes.
   * @default false
   */
  readonly controllers?: boolean | string[];
  /** They follow the bed's own flags, and so override them. */
  readonly apiServerFlags?: string[];
  /** More DNS names and addresses for the API server's certificate. */
  readonly serverNames?: string[];
  /** @default - the API server's own URL */
  readonly issuer?: string;
  /** The API server's. @default - a free one */
  readonly port?: number;
}

export interface TokenOptions {
  readonly audiences?: string[];
  /** At least 600. */
  readonly expirationSeconds?: number;
  readonly boundObjectRef?: { apiVersion: string; kind: string; name: string; uid?: string };
}

/** A real etcd, kube-apiserver and, if asked, kube-controller-manager on loopback. */
export class ControlPlane {
  public static async start(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
    const plane = new ControlPlane(options, options.port ?? await freePort(), await freePort());
    try {
      await plane.startEtcd();
      await plane.startApiServer();
      await plane.startControllers();
      return plane;
    } catch (error) {
      await plane.stop();
      throw error;
    }
  }

  /** Holds the logs. Tests may keep files here: it goes with `stop()`. */
  public readonly folder = fs.mkdtempSync(path.join(os.tmpdir(), 'eks-access-bed-'));
  public readonly authority = new CertificateAuthority(this.folder);
  /** The cluster's CA certificate, in PEM. */
  public readonly ca = this.authority.root.cert;
  /** The RSA key that signs service-account tokens, in PEM. */
  public readonly serviceAccountKey = generateKeyPairSync('rsa', { modulusLength: 2048 })
    .privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();
  public readonly server: string;
  public readonly issuer: string;
  /** A member of `system:masters`. */
  public readonly admin: KubeClient;
  public readonly adminKeyPair = this.authority.client('admin', 'system:masters');
  public readonly serverKeyPair: KeyPair;
  /** The path of the admin's kubeconfig. */
  public readonly kubeconfig: string;

  private readonly processes: BedProcess[] = [];
  private readonly signingKeyFile = path.join(this.folder, 'service-accounts.key');
  private apiServer?: BedProcess;
  private kubeconfigs = 0;

  private constructor(private readonly options: ControlPlaneOptions, public readonly port: number, private readonly etcdPort: number) {
    this.server = `https://127.0.0.1:${port}`;
    this.issuer = options.issuer ?? this.server;
    this.serverKeyPair = this.authority.server('kube-apiserver', [...SERVER_NAMES, ...options.serverNames ?? []]);
    fs.writeFileSync(this.signingKeyFile, this.serviceAccountKey, { mode: 0o600 });
    const { cert, key } = this.adminKeyPair;
    this.admin = new KubeClient(this.server, { ca: this.ca, cert, key });
    this.kubeconfig = this.writeKubeconfig({ 'client-certificate-data': base64(cert), 'client-key-data': base64(key) });
  }

  /** Creates a namespace with a name of its own, and returns the name. */
  public async namespace(prefix: string = 'test'): Promise<string> {
    return (await this.admin.post('/api/v1/namespaces', { metadata: { generateName: `${prefix}-` } })).metadata.name;
  }

  /** A token of a service account, which is created if it is missing. */
  public async serviceAccountToken(namespace: string, name: string, options: TokenOptions = {}): Promise<string> {
    const accounts = `/api/v1/namespaces/${namespace}/serviceaccounts`;
    await this.admin.request('POST', accounts, { metadata: { name } });
    return (await this.admin.post(`${accounts}/${name}/token`, { spec: options })).status.token;
  }

  public async serviceAccountKubeconfig(namespace: string, name: string): Promise<string> {
    return this.writeKubeconfig({ token: await this.serviceAccountToken(namespace, name) }, namespace);
  }

  /** Writes a kubeconfig with this `user` stanza, such as `{ token }`, and returns its path. */
  public writeKubeconfig(user: Record<string, unknown>, namespace?: string): string {
    const file = path.join(this.folder, `${this.kubeconfigs++}.kubeconfig`);
    const cluster = { 'server': this.server, 'certificate-authority-data': base64(this.ca) };
    fs.writeFileSync(file, kubeconfigText(cluster, user, namespace), { mode: 0o600 });
    return file;
  }

  /** Starts a program that `stop()` will end. Its log is `<name>.log` in `folder`. */
  public run(name: string, command: string, args: string[], env?: Record<string, string>): BedProcess {
    const started = new BedProcess(command, args, { logFile: path.join(this.folder, `${name}.log`), env, cwd: this.folder });
    this.processes.push(started);
    return started;
  }

  /** As in a crash: watches break with no goodbye. */
  public async killApiServer(): Promise<void> {
    await this.apiServer?.stop();
  }

  /** Starts it again, on the same port and data. */
  public async startApiServer(): Promise<void> {
    this.apiServer = this.run('kube-apiserver', tool('kube-apiserver'), [
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      `--secure-port=${this.port}`,
      // The `kubernetes` Service may not have a loopback endpoint.
      '--endpoint-reconciler-type=none',
      `--etcd-servers=http://127.0.0.1:${this.etcdPort}`,
      `--tls-cert-file=${this.serverKeyPair.certFile}`,
      `--tls-private-key-file=${this.serverKeyPair.keyFile}`,
      `--client-ca-file=${this.authority.root.certFile}`,
      '--authorization-mode=Node,RBAC',
      '--service-cluster-ip-range=10.96.0.0/16',
      `--service-account-issuer=${this.issuer}`,
      // As on EKS, the discovery document names an address for the keys that clients cannot reach.
      '--service-account-jwks-uri=https://127.0.0.1:1/openid/v1/jwks',
      `--service-account-key-file=${this.signingKeyFile}`,
      `--service-account-signing-key-file=${this.signingKeyFile}`,
      '--profiling=false',
      ...this.options.apiServerFlags ?? [],
    ]);
    for (const ready of ['/readyz', '/api/v1/namespaces/default', '/api/v1/namespaces/kube-system']) {
      await eventually(() => this.admin.get(ready), { signal: this.apiServer.signal, timeoutMs: START_TIMEOUT_MS });
    }
  }

  public async restartApiServer(): Promise<void> {
    await this.killApiServer();
    await this.startApiServer();
  }

  public async stop(): Promise<void> {
    this.admin.close();
    await Promise.all(this.processes.map((each) => each.stop()));
    fs.rmSync(this.folder, { recursive: true, force: true });
  }

  private async startEtcd(): Promise<void> {
    const [clients, peers] = [this.etcdPort, await freePort()].map((port) => `http://127.0.0.1:${port}`);
    const { signal } = this.run('etcd', tool('etcd'), [
      '--name=bed',
      '--data-dir=etcd',
      '--logger=zap',
      `--listen-client-urls=${clients}`,
      `--advertise-client-urls=${clients}`,
      `--listen-peer-urls=${peers}`,
      `--initial-advertise-peer-urls=${peers}`,
      `--initial-cluster=bed=${peers}`,
      '--heartbeat-interval=20',
      '--election-timeout=200',
      '--experimental-watch-progress-notify-interval=5s',
      '--unsafe-no-fsync',
    ]);
    await eventually(async () => (await fetch(`${clients}/health`)).ok, { signal, timeoutMs: START_TIMEOUT_MS });
  }

  private async startControllers(): Promise<void> {
    const { controllers } = this.options;
    if (!controllers) {
      return;
    }
    const { signal } = this.run('kube-controller-manager', tool('kube-controller-manager'), [
      `--kubeconfig=${this.kubeconfig}`,
      `--controllers=${controllers === true ? '*' : [...new Set(['serviceaccount', ...controllers])].join(',')}`,
      '--bind-address=127.0.0.1',
      '--secure-port=0',
      '--leader-elect=false',
      '--use-service-account-credentials',
      `--service-account-private-key-file=${this.signingKeyFile}`,
      `--root-ca-file=${this.authority.root.certFile}`,
      // By default it creates this folder under /usr.
      `--flex-volume-plugin-dir=${path.join(this.folder, 'flexvolume')}`,
      '--kube-api-qps=200',
      '--kube-api-burst=400',
    ]);
    await eventually(() => this.admin.get('/api/v1/namespaces/default/serviceaccounts/default'), { signal, timeoutMs: START_TIMEOUT_MS });
  }
}

/** A kubeconfig with one cluster and one user. */
export function kubeconfigText(cluster: Record<string, unknown>, user: Record<string, unknown>, namespace?: string): string {
  return JSON.stringify({
    'apiVersion': 'v1',
    'kind': 'Config',
    'current-context': 'bed',
    'clusters': [{ name: 'bed', cluster }],
    'users': [{ name: 'bed', user }],
    'contexts': [{ name: 'bed', context: { cluster: 'bed', user: 'bed', namespace } }],
  });
}

function base64(text: string): string {
  return Buffer.from(text).toString('base64');
}
