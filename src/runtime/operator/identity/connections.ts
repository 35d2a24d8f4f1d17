import { createHash } from 'node:crypto';
import { eksToken } from './eks-login';
import { RemoteCluster } from './kubeconfig';
import { OPERATOR_NAME } from '../../../contract/operator';
import { ConnectionOptions, Impersonation, KubeClient } from '../../kube';
import { Shares } from '../shares';

/** How many requests one namespace may have under way. A webhook that never answers then holds up only its own tenant. */
const SOCKETS_PER_NAMESPACE = 16;

/** A cluster, and who we are there. */
export interface Connection {
  /** Equal only for equal rights. */
  readonly id: string;
  readonly client: KubeClient;
  /** Whom the operator impersonates. */
  readonly user?: string;
  /** Set for a kubeconfig's cluster. */
  readonly server?: string;
  readonly isOperator?: boolean;
}

interface Shared {
  readonly id: string;
  readonly connection: Connection;
  readonly users: Set<string>;
  readonly close?: () => void;
}

/** Keeps a connection for as long as some Component uses it. */
class Pool {
  private readonly byId = new Map<string, Shared>();
  private readonly byComponent = new Map<string, Shared>();

  public held(component: string): Connection | undefined {
    return this.byComponent.get(component)?.connection;
  }

  public hold(component: string, id: string, open: () => Omit<Shared, 'id' | 'users'>): Connection {
    if (this.byComponent.get(component)?.id !== id) {
      this.release(component);
      const shared = this.byId.get(id) ?? { ...open(), id, users: new Set<string>() };
      shared.users.add(component);
      this.byId.set(id, shared);
      this.byComponent.set(component, shared);
    }
    return this.held(component)!;
  }

  public release(component: string): void {
    const shared = this.byComponent.get(component);
    this.byComponent.delete(component);
    if (shared?.users.delete(component) && shared.users.size === 0) {
      this.byId.delete(shared.id);
      shared.close?.();
    }
  }
}

/** The local and the target client of each Component, by its `namespace/name`. */
export class Connections {
  public readonly operator: Connection;
  private readonly locals = new Pool();
  private readonly remotes = new Pool();
  private readonly sockets = new Shares(SOCKETS_PER_NAMESPACE);

  /** @param shared what the clients of kubeconfigs have in common with the operator's own */
  public constructor(client: KubeClient, private readonly shared: Pick<ConnectionOptions, 'onRequest' | 'beforeWrite'> = {}) {
    this.operator = { id: 'operator', client, isOperator: true };
  }

  public local(component: string, identity: Impersonation | undefined): Connection {
    const [namespace] = component.split('/');
    const id = identity ? JSON.stringify([identity.user, ...identity.groups ?? []]) : this.operator.id;
    return this.locals.hold(component, `${namespace} ${id}`, () => {
      const client = this.operator.client.admittedBy(this.sockets.of(namespace));
      return { connection: identity ? { id, user: identity.user, client: client.impersonate(identity) } : { ...this.operator, client } };
    });
  }

  /** The kubeconfig with nothing added, else the local connection. */
  public target(component: string, local: Connection, remote: RemoteCluster | undefined): Connection {
    if (!remote) {
      this.remotes.release(component);
      return local;
    }
    // An EKS login draws on the local identity, so that is part of who we are there.
    const id = createHash('sha256').update(JSON.stringify([component.split('/')[0], local.id, remote])).digest('hex');
    return this.remotes.hold(component, id, () => {
      const { server, serverName, ca, cert, key, eksLogin, as, asGroups } = remote;
      const token = eksLogin ? eksToken(eksLogin, local) : remote.token;
      const settings = { ...this.shared, maxSockets: SOCKETS_PER_NAMESPACE, userAgent: OPERATOR_NAME, untrusted: true };
      const base = new KubeClient({ server, serverName, ca, cert, key, token, ...settings });
      return { connection: { id, server, client: as ? base.impersonate({ user: as, groups: asGroups }) : base }, close: () => base.close() };
    });
  }

  /** The kubeconfig's connection that the Component last used, if this process has seen one. */
  public lastRemote(component: string): Connection | undefined {
    return this.remotes.held(component);
  }

  public release(component: string): void {
    this.locals.release(component);
    this.remotes.release(component);
  }
}
