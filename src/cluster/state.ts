import { CfnResource, Stage } from 'aws-cdk-lib';
import type { CfnAddon } from 'aws-cdk-lib/aws-eks';
import { IConstruct } from 'constructs';
import type { ClusterHandle } from './handle';
import { NODE_RESOURCE_TYPES, NodeSource, autoModePools, clusterNameOf, computeConfigOf, nodeSourceOf } from './node-sources';
import type { Registry } from '../access/registry';
import type { OperatorState } from '../operator/operator-state';
import { StableName, identifyCluster } from '../private/logical-ids';
import { masked, referencedResource } from '../private/tokens';

// Registered, so that two copies of this library in one app share what they know.
const STATES = Symbol.for('cdk-eks-access.ClusterStates');

/** What a cluster can have only one of, since a second would fight the first for the same objects. */
export type Singleton = 'operator' | 'gateway';

/** Where a cluster is. Each part is a token if its stack has no environment. */
export interface ClusterEnvironment {
  readonly account: string;
  readonly region: string;
}

/**
 * All that an app knows of one cluster, through whichever stack and whichever import.
 *
 * It is found by the cluster's account, region and name. Nothing else keeps such knowledge, in a module or on a handle.
 */
export class ClusterState {
  /** Finds or starts the state of the cluster with this name. `scope` is the construct that creates or imports it. */
  public static find(scope: IConstruct, env: ClusterEnvironment, clusterName: string): ClusterState {
    const root: IConstruct & { [STATES]?: Map<string, ClusterState[]> } = Stage.of(scope) ?? scope.node.root;
    const states = root[STATES] ??= new Map<string, ClusterState[]>();
    const name = identifyCluster(clusterName, scope);
    const resource = referencedResource(clusterName);
    const key = masked(`${env.account}/${env.region}/${name.key}`);
    const namesakes = states.get(key) ?? [];
    // Two stacks without an environment may each create a cluster of one name, for different accounts.
    let state = namesakes.find((other) => !resource || !other.resource || other.resource === resource);
    if (!state) {
      state = new ClusterState(root, env, name, clusterName);
      states.set(key, [...namesakes, state]);
    }
    state.resource ??= resource;
    return state;
  }

  /** The cluster's resource, if this app creates it. */
  public resource?: CfnResource;
  /** The handle that creates the cluster, if this library does. */
  public creator?: ClusterHandle;
  /** The principals that the app lets in. */
  public principals?: Registry;
  /** The operator, its tenants and what its Components need. */
  public operator?: OperatorState;
  /** The construct that declares each Kubernetes object, by the object's stack, kind and name. */
  public readonly objects = new Map<string, IConstruct>();
  /** The set of manifests that declares each Namespace. */
  public readonly namespaces = new Map<string, IConstruct>();
  /** The Secrets that the app declares, or has cert-manager issue, each as `namespace/name`. */
  public readonly secrets = new Set<string>();
  /** The construct that gives each service account its role, by `namespace/name`. */
  public readonly serviceAccounts = new Map<string, IConstruct>();

  private readonly singletons = new Map<Singleton, IConstruct>();
  private readonly declaredNodes: NodeSource[] = [];
  private foundNodes?: NodeSource[];

  private constructor(
    private readonly root: IConstruct,
    public readonly env: ClusterEnvironment,
    public readonly name: StableName,
    private readonly clusterName: string,
  ) {}

  /** Records the cluster's operator or gateway. If it has one already, that is returned and nothing is recorded. */
  public claim(what: Singleton, construct: IConstruct): IConstruct | undefined {
    const holder = this.singletons.get(what);
    if (!holder) {
      this.singletons.set(what, construct);
    }
    return holder;
  }

  /** The cluster's operator or gateway, if the app has declared it so far. */
  public holderOf(what: Singleton): IConstruct | undefined {
    return this.singletons.get(what);
  }

  /** Whether the app creates the cluster with Auto Mode on. */
  public get autoMode(): boolean {
    return computeConfigOf(this.resource)?.enabled === true;
  }

  /** The app's resource for an add-on, whoever made it. */
  public addon(name: string): CfnAddon | undefined {
    return this.resources<CfnAddon>('AWS::EKS::Addon').find(({ addonName }) => addonName === name);
  }

  public addNodeSource(source: NodeSource): void {
    this.declaredNodes.push(source);
  }

  /** Every source of nodes in the app. Read it at synth, since one may be declared at any time before. */
  public get nodeSources(): NodeSource[] {
    this.foundNodes ??= [
      ...autoModePools(this.resource),
      ...this.resources(...NODE_RESOURCE_TYPES).map(nodeSourceOf),
    ];
    // A construct of this library knows more of its own resource than the resource says.
    const isDeclared = ({ construct }: NodeSource): boolean => this.declaredNodes.some((own) => construct.node.scopes.includes(own.construct));
    return [...this.declaredNodes, ...this.foundNodes.filter((source) => !isDeclared(source))];
  }

  /** The app's resources of some types that belong to the cluster: ours, and those of the CDK's own EKS modules. */
  public resources<T>(...types: string[]): (CfnResource & T)[] {
    return this.root.node.findAll().filter((child): child is CfnResource & T =>
      CfnResource.isCfnResource(child) && types.includes(child.cfnResourceType) && this.owns(child));
  }

  private owns(child: CfnResource): boolean {
    const clusterName = clusterNameOf(child);
    if (clusterName === undefined) {
      return false;
    }
    const referenced = referencedResource(clusterName);
    if (referenced && this.resource) {
      return referenced === this.resource;
    }
    const { account, region } = child.stack;
    const sameName = clusterName === this.clusterName || identifyCluster(clusterName, child).key === this.name.key;
    return sameName && account === this.env.account && region === this.env.region;
  }
}
