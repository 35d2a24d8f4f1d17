import { Pass, observedVersion } from './pass';
import { SecretKeyReference } from '../../../contract/component';
import { isForbidden } from '../../kube';
import { HostAllowList } from '../hosts';
import { Connection, Connections } from '../identity/connections';
import { IdentityPolicy, impersonationOf } from '../identity/identity';
import { readKubeconfig } from '../identity/kubeconfig';
import { failed, pending } from '../result';

export interface SecretData {
  readonly uid: string;
  readonly data: Readonly<Record<string, string>>;
}

export interface SecretValue {
  readonly uid: string;
  /** For messages. */
  readonly origin: string;
  readonly bytes: Buffer;
}

/** A Component's two clients, and the Secrets that it names. */
export class Access {
  public constructor(
    public readonly connections: Connections,
    private readonly policy: IdentityPolicy,
    private readonly kubeconfigHosts: HostAllowList,
  ) {}

  public local({ key, component }: Pass): Connection {
    return this.connections.local(key, impersonationOf(component.metadata.namespace, component.spec, this.policy));
  }

  public async target(pass: Pass, local: Connection): Promise<Connection> {
    const reference = pass.component.spec.kubeConfig?.secretRef;
    const secret = reference && await this.secretValue(pass, local, reference, 'value');
    const hosts = this.kubeconfigHosts.for(pass.component.metadata.namespace);
    return this.connections.target(pass.key, local, secret && readKubeconfig(secret.bytes, secret.origin, hosts));
  }

  /** The operator reads the Secret, and the tenant watches it. */
  public async secret(pass: Pass, local: Connection, name: string): Promise<SecretData> {
    const { namespace } = pass.component.metadata;
    const ref = { apiVersion: 'v1', kind: 'Secret', namespace, name };
    const secret = await this.connections.operator.client.get(ref, { signal: pass.signal }).catch((error: unknown) => {
      const message = `The operator may not read Secret ${namespace}/${name}. Give it the tenant RoleBinding in ${namespace}.`;
      throw isForbidden(error) ? failed('Forbidden', message, { cause: error }) : error;
    });
    pass.observed.push(observedVersion(local, ref, secret));
    if (!secret) {
      throw pending('SecretNotFound', `Waiting for Secret ${namespace}/${name}, which does not exist.`);
    }
    return { uid: secret.metadata.uid!, data: secret.data ?? {} };
  }

  /** @param stem without a key, the first of `stem`, `stem.yaml` and `stem.yml` is taken */
  public async secretValue(pass: Pass, local: Connection, reference: SecretKeyReference, stem: string): Promise<SecretValue> {
    const { uid, data } = await this.secret(pass, local, reference.name);
    const secret = `Secret ${pass.component.metadata.namespace}/${reference.name}`;
    const keys = reference.key ? [reference.key] : [stem, `${stem}.yaml`, `${stem}.yml`];
    const key = keys.find((each) => Object.hasOwn(data, each));
    if (key === undefined) {
      throw pending('SecretNotFound', `Waiting for ${secret} to have the key ${keys.join(' or ')}.`);
    }
    return { uid, origin: `${secret}, key ${key}`, bytes: Buffer.from(data[key] ?? '', 'base64') };
  }
}
