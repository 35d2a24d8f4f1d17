import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { parseAllDocuments } from 'yaml';
import { COMPONENT_API_VERSION } from '../../src/contract/component';
import { OperatorRule, operatorClusterRules, operatorOwnRules, operatorTenantRules } from '../../src/contract/operator';
import { ControlPlane, ControlPlaneOptions } from '../bed/control-plane';
import { eventually } from '../bed/eventually';
import { KubeClient, KubeObject } from '../bed/kube-client';
import { nodeFlagsOf } from '../bed/node/dockerfile';
import { BedProcess, freePort } from '../bed/processes';
import { tool } from '../bed/tools/installer';

export const BUNDLE = path.join(__dirname, '../../assets/operator/index.js');
export const RBAC = 'rbac.authorization.k8s.io/v1';
export const EVERY_VERB = ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete'];

/** The operator's two service accounts: one with the least rights that a default service account needs, and one with all. */
export type OperatorAccount = 'confined' | 'admin';

export interface ClusterOptions extends ControlPlaneOptions {
  /** Whether to record who asks for what. */
  readonly audit?: boolean;
  /** The users and groups that the confined operator may impersonate. */
  readonly users?: string[];
  readonly groups?: string[];
}

export interface AuditEntry {
  readonly verb: string;
  readonly requestURI: string;
  readonly requestReceivedTimestamp: string;
  readonly user: { readonly username: string };
  readonly impersonatedUser?: { readonly username: string; readonly groups?: string[] };
  readonly userAgent?: string;
  readonly objectRef?: { readonly resource: string; readonly namespace?: string; readonly name?: string; readonly subresource?: string };
  readonly responseStatus?: { readonly code: number };
}

export interface RunningOperator {
  readonly process: BedProcess;
  /** Its log lines. */
  log(): any[];
  get(route: string): Promise<{ status: number; text: string }>;
}

export const account = (namespace: string, name: string): object => ({ kind: 'ServiceAccount', namespace, name });
export const rule = (resources: string[], verbs: string[] = EVERY_VERB, apiGroups: string[] = ['']): OperatorRule =>
  ({ apiGroups, resources, verbs });

/** A real control plane with the operator's CRDs and RBAC, on which the shipped bundle runs. */
export class Cluster {
  public static async start(options: ClusterOptions = {}): Promise<Cluster> {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'eks-access-audit-'));
    const policy = path.join(folder, 'policy.json');
    fs.writeFileSync(policy, JSON.stringify({
      apiVersion: 'audit.k8s.io/v1',
      kind: 'Policy',
      omitStages: ['RequestReceived'],
      rules: [{ level: 'Metadata', userGroups: ['system:serviceaccounts'] }],
    }));
    const audit = options.audit ? [`--audit-policy-file=${policy}`, `--audit-log-path=${path.join(folder, 'audit.log')}`] : [];
    const cluster = new Cluster(await ControlPlane.start({ ...options, apiServerFlags: [...audit, ...options.apiServerFlags ?? []] }), folder);
    await cluster.install(options).catch(async (error: unknown) => {
      await cluster.stop();
      throw error;
    });
    return cluster;
  }

  public readonly admin: KubeClient;
  private names = 0;

  private constructor(public readonly plane: ControlPlane, private readonly folder: string) {
    this.admin = plane.admin;
  }

  /** Starts the bundle, and does not wait for it. */
  public async launch(kubeconfig: string, flags: string[], env: Record<string, string> = {}): Promise<RunningOperator> {
    const address = `127.0.0.1:${await freePort()}`;
    const args = [...nodeFlagsOf('operator'), BUNDLE, '--metrics-address', address, ...flags];
    const started = this.plane.run(`operator-${this.names++}`, process.execPath, args, {
      PATH: path.dirname(tool('eks-access-render')),
      KUBECONFIG: kubeconfig,
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_ACCESS_KEY_ID: 'AKIAOPERATOREXAMPLE0',
      AWS_SECRET_ACCESS_KEY: 'not-a-secret',
      AWS_ENDPOINT_URL: 'http://127.0.0.1:1',
      ...env,
    });
    return {
      process: started,
      log: () => started.log().split('\n').filter((line) => /^{.*}$/.test(line)).map((line) => JSON.parse(line)),
      get: async (route) => {
        const response = await fetch(`http://${address}${route}`);
        return { status: response.status, text: await response.text() };
      },
    };
  }

  public async operator(as: OperatorAccount, flags: string[], env?: Record<string, string>): Promise<RunningOperator> {
    const operator = await this.launch(await this.plane.serviceAccountKubeconfig('operator', as), flags, env);
    await eventually(async () => (await operator.get('/readyz')).status === 200, { signal: operator.process.signal });
    return operator;
  }

  /** A new namespace in which the confined operator may act, and whose account `deployer` has these rules. */
  public async tenant(rules: OperatorRule[] = [rule(['*'], EVERY_VERB, ['', 'apps', 'batch'])]): Promise<string> {
    const namespace = await this.plane.namespace('tenant');
    await this.grant(namespace, account('operator', 'confined'), operatorTenantRules());
    await this.grant(namespace, account(namespace, 'deployer'), rules);
    return namespace;
  }

  /** Grants rules in a namespace, or everywhere, and waits until the first holds. Returns the binding's path. */
  public async grant(namespace: string | undefined, subject: any, rules: OperatorRule[]): Promise<string> {
    const metadata = { namespace, name: `grant-${this.names++}` };
    const kind = namespace ? 'Role' : 'ClusterRole';
    await this.admin.create({ apiVersion: RBAC, kind, metadata, rules });
    const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind, name: metadata.name };
    const binding = await this.admin.create({ apiVersion: RBAC, kind: `${kind}Binding`, metadata, subjects: [subject], roleRef });
    const [{ apiGroups: [group], resources: [resource], verbs: [verb], resourceNames }] = rules;
    const user = subject.kind === 'ServiceAccount' ? `system:serviceaccount:${subject.namespace}:${subject.name}` : subject.name;
    const spec = { user, groups: [subject.name], resourceAttributes: { namespace, group, resource, verb, name: resourceNames?.[0] } };
    await eventually(async () => (await this.admin.post('/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec })).status.allowed);
    return this.admin.pathOf(binding);
  }

  /** Each file is a template's text, or an object. */
  public blueprint(namespace: string, name: string, files: Record<string, string | object>): Promise<KubeObject> {
    const texts = Object.entries(files).map(([file, content]) => [file, typeof content === 'string' ? content : JSON.stringify(content)]);
    const spec = { files: Object.fromEntries(texts) };
    return this.admin.apply({ apiVersion: COMPONENT_API_VERSION, kind: 'Blueprint', metadata: { namespace, name }, spec });
  }

  /** By default its source is the Blueprint of the same name. */
  public component(namespace: string, name: string, spec: object = {}): Promise<KubeObject> {
    const sourceRef = { blueprint: { name } };
    return this.admin.apply({ apiVersion: COMPONENT_API_VERSION, kind: 'Component', metadata: { namespace, name }, spec: { sourceRef, ...spec } });
  }

  public async deploy(namespace: string, name: string, files: Record<string, string | object>, spec: object = {}): Promise<void> {
    await this.blueprint(namespace, name, files);
    await this.component(namespace, name, spec);
  }

  /** Waits until the Component gives this reason at its current generation, and passes `check`. Returns its status, with `message`. */
  public reaches(namespace: string, name: string, reason: string, check: (status: any) => unknown = () => true): Promise<any> {
    return eventually(async () => {
      const { metadata, status } = await this.admin.get(componentPath(namespace, name));
      const [condition] = status?.conditions ?? [];
      const flat = { ...status, message: condition?.message };
      if (condition?.reason !== reason || status.observedGeneration !== metadata.generation || check(flat) === false) {
        throw new Error(`Component ${namespace}/${name} did not reach ${reason}: ${JSON.stringify(status)}`);
      }
      return flat;
    });
  }

  public async remove(namespace: string, name: string): Promise<void> {
    await this.admin.delete(componentPath(namespace, name));
    await this.gone(componentPath(namespace, name));
  }

  public async gone(objectPath: string): Promise<void> {
    await eventually(async () => {
      const object = await this.admin.find(objectPath);
      if (object) {
        throw new Error(`${objectPath} is still there: ${JSON.stringify(object.status ?? object.metadata)}`);
      }
    });
  }

  public secret(namespace: string, name: string, stringData: Record<string, string>): Promise<KubeObject> {
    return this.admin.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { namespace, name }, stringData });
  }

  public async data(namespace: string, name: string): Promise<Record<string, string> | undefined> {
    return (await this.admin.find(configMapPath(namespace, name)))?.data;
  }

  /** The requests about objects so far, of the operator or of all service accounts. */
  public audit(whose: 'operator' | 'all' = 'operator'): AuditEntry[] {
    return fs.readFileSync(path.join(this.folder, 'audit.log'), 'utf8').split('\n').slice(0, -1)
      .map((line): AuditEntry => JSON.parse(line))
      .filter((entry) => (whose === 'all' || entry.userAgent === 'eks-access-operator') && entry.objectRef);
  }

  public async stop(): Promise<void> {
    await this.plane.stop();
    fs.rmSync(this.folder, { recursive: true, force: true });
  }

  private async install({ users, groups }: ClusterOptions): Promise<void> {
    for (const crd of parseAllDocuments(execFileSync(process.execPath, [BUNDLE, 'crds'], { encoding: 'utf8' }))) {
      const { spec } = await this.admin.create(crd.toJS());
      await eventually(() => this.admin.get(`/apis/${COMPONENT_API_VERSION}/${spec.names.plural}`));
    }
    await eventually(() => this.admin.pathOf({ apiVersion: COMPONENT_API_VERSION, kind: 'Blueprint', metadata: { name: 'any' } }));
    await this.admin.post('/api/v1/namespaces', { metadata: { name: 'operator' } });
    await this.grant(undefined, account('operator', 'admin'), [rule(['*'], ['*'], ['*'])]);
    await this.grant(undefined, account('operator', 'confined'), operatorClusterRules(users, groups));
    await this.grant('operator', account('operator', 'confined'), operatorOwnRules());
  }
}

export function componentPath(namespace: string, name: string): string {
  return `/apis/${COMPONENT_API_VERSION}/namespaces/${namespace}/components/${name}`;
}

export function configMapPath(namespace: string, name: string): string {
  return `/api/v1/namespaces/${namespace}/configmaps/${name}`;
}

export function configMap(name: string, data: Record<string, unknown> = { key: 'value' }, metadata: object = {}): KubeObject {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, ...metadata }, data };
}

export function isWrite({ verb }: AuditEntry): boolean {
  return !['get', 'list', 'watch'].includes(verb);
}
