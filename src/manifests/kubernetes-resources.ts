import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { readManifests } from './files';
import { ManifestSet, ManifestSetProps } from './manifest-set';
import { AdoptionPolicy } from './policies';
import { checkNamespace } from './workload';
import { IAccessManagedCluster } from '../cluster/cluster-base';
import { fail } from '../private/diagnostics';

/** Properties of `KubernetesResources`. */
export interface KubernetesResourcesProps {
  /** The cluster to apply the objects to. */
  readonly cluster: IAccessManagedCluster;

  /**
   * Kubernetes objects. Any value or key may hold tokens.
   *
   * @default - none
   */
  readonly manifests?: Record<string, any>[];

  /**
   * YAML or JSON files of objects, or folders of such files. They are read at synth.
   *
   * @default - none
   */
  readonly manifestPaths?: string[];

  /**
   * The namespace of namespaced objects that name none.
   *
   * @default 'default'
   */
  readonly namespace?: string;

  /**
   * Whether the deployment waits until the objects are ready, and fails if they do not become so.
   *
   * @default false
   */
  readonly waitForReady?: boolean;

  /**
   * The time limit for applying, and for deleting. From 30 seconds to 15 minutes. The function itself stops after 14, to leave time
   * for its answer.
   *
   * @default Duration.minutes(15)
   */
  readonly timeout?: Duration;

  /**
   * Whether to delete an object that leaves the manifests. That happens once the whole deployment has succeeded.
   *
   * @default true
   */
  readonly prune?: boolean;

  /**
   * What happens to the objects when this construct or its stack is removed: `DESTROY` or `RETAIN`.
   *
   * @default RemovalPolicy.DESTROY
   */
  readonly removalPolicy?: RemovalPolicy;

  /**
   * Whether to take over objects that exist already.
   *
   * An adopted object is never deleted, unless its manifest has the annotation `eks-access.dev/delete-policy: delete`.
   *
   * @default AdoptionPolicy.NEVER
   */
  readonly adoptionPolicy?: AdoptionPolicy;

  /**
   * Whether to apply after the cluster's nodegroups, Fargate profiles and node pools are created, and delete before they are.
   *
   * Turn it off for objects that nodes need in order to start.
   *
   * @default true
   */
  readonly afterNodegroups?: boolean;
}

/**
 * Kubernetes objects that are applied, updated and deleted with the stack.
 *
 * Renaming the construct, or moving an object to another one in the same stack, leaves the objects in place.
 */
export class KubernetesResources extends Construct {
  private readonly set: ManifestSet;

  constructor(scope: Construct, id: string, props: KubernetesResourcesProps) {
    super(scope, id);
    checkNamespace(this, 'namespace', props.namespace);
    const { removalPolicy = RemovalPolicy.DESTROY, prune = true } = props;
    if (removalPolicy !== RemovalPolicy.DESTROY && removalPolicy !== RemovalPolicy.RETAIN) {
      fail(this, `removalPolicy is '${removalPolicy}', which Kubernetes objects do not support. Give DESTROY or RETAIN.`);
    }
    const retain = removalPolicy === RemovalPolicy.RETAIN;
    // As the default child, the set adds nothing to the logical id.
    this.set = new ManifestSet(this, 'Default', {
      cluster: props.cluster,
      mode: props.waitForReady ? 'Ready' : 'Applied',
      namespace: props.namespace,
      adoptionPolicy: props.adoptionPolicy,
      deletePolicy: deletePolicy(prune, retain),
      afterNodegroups: props.afterNodegroups,
      timeout: props.timeout,
    });
    this.set.add(...props.manifests ?? []);
    this.set.add(...(props.manifestPaths ?? []).flatMap((location) => readManifests(this, location)));
  }

  /** Adds an object, or each object of a `List`. */
  public addManifest(manifest: Record<string, any>): void {
    this.set.add(manifest);
  }
}

function deletePolicy(prune: boolean, retain: boolean): ManifestSetProps['deletePolicy'] {
  if (prune) {
    return retain ? 'OrphanOnDelete' : 'Delete';
  }
  return retain ? 'Orphan' : 'OrphanOnApply';
}
