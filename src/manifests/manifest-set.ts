import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { Aspects, CustomResource, Duration, Lazy, Stack, Stage, Token } from 'aws-cdk-lib';
import { Asset } from 'aws-cdk-lib/aws-s3-assets';
import { Construct } from 'constructs';
import { EncodedManifests, encodeManifests, snapshot } from './private/document';
import type { IAccessManagedCluster } from '../cluster/cluster-base';
import { clusterState } from '../cluster/handle';
import { nodesDeployLater, nodesWaitFor } from '../cluster/node-order';
import { readDirectives } from '../contract/apply';
import { KubernetesResourcesProperties, SweepProperties } from '../contract/kubernetes-resources';
import { MAX_OBJECTS, describeManifest, flattenManifests, manifestProblem } from '../contract/manifest';
import { RESOURCE_TYPES } from '../contract/resources';
import { ClusterHandler } from '../handler/handler';
import { fail, warn } from '../private/diagnostics';
import { allow } from '../private/policies';

export interface ManifestSetProps {
  readonly cluster: IAccessManagedCluster;
  /** Default: `Applied`. */
  readonly mode?: KubernetesResourcesProperties['Mode'];
  /** Default: `default`. */
  readonly namespace?: string;
  /** Default: `Never`. */
  readonly adoptionPolicy?: KubernetesResourcesProperties['AdoptionPolicy'];
  /** Default: `Delete`. */
  readonly deletePolicy?: KubernetesResourcesProperties['DeletePolicy'];
  readonly downloads?: KubernetesResourcesProperties['Downloads'];
  readonly sweeps?: SweepProperties[];
  /** Default: true. */
  readonly afterNodegroups?: boolean;
  readonly timeout?: Duration;
}

/** Small documents stay in the template, where `cdk diff` shows them. A template holds 1 MB. */
const INLINE_BYTES_PER_SET = 16 * 1024;
const INLINE_BYTES_PER_STACK = 256 * 1024;
/** After users' mutating aspects, which may still add manifests, and before the read-only ones. */
const SEAL_PRIORITY = 900;

const INLINE_BYTES_USED = new WeakMap<Stack, number>();

/** One custom resource's worth of manifests. They may be added until synth. */
export class ManifestSet extends Construct {
  private readonly sources: (() => unknown[])[] = [];
  private readonly handler: ClusterHandler;
  private readonly resource: CustomResource;
  private content?: Pick<KubernetesResourcesProperties, 'Digest' | 'Document' | 'DocumentLocation' | 'Tokens'>;

  constructor(scope: Construct, id: string, private readonly props: ManifestSetProps) {
    super(scope, id);
    const seconds = props.timeout?.isUnresolved() ? undefined : props.timeout?.toSeconds({ integral: false });
    if (seconds !== undefined && !(Number.isInteger(seconds) && seconds >= 30 && seconds <= 900)) {
      fail(this, `timeout is ${props.timeout!.toHumanString()}. Give whole seconds, from 30 seconds to 15 minutes.`);
    }
    const later = (field: keyof NonNullable<ManifestSet['content']>): unknown => Lazy.uncachedAny({ produce: () => this.content?.[field] });
    this.handler = ClusterHandler.of(this, props.cluster);
    this.resource = this.handler.kubernetesResource(this, 'Resource', RESOURCE_TYPES.kubernetesResources, {
      Digest: later('Digest'),
      Document: later('Document'),
      DocumentLocation: later('DocumentLocation'),
      Tokens: later('Tokens'),
      Downloads: props.downloads,
      Namespace: props.namespace ?? 'default',
      AdoptionPolicy: props.adoptionPolicy ?? 'Never',
      DeletePolicy: props.deletePolicy ?? 'Delete',
      Mode: props.mode ?? 'Applied',
      Sweeps: props.sweeps,
    }, props.timeout);
    Aspects.of(this).add({ visit: (node) => node === this && this.seal() }, { priority: SEAL_PRIORITY });
  }

  public add(...manifests: unknown[]): void {
    const flat = flattenManifests(manifests);
    flat.forEach((manifest, position) => this.checkShape(manifest, position));
    const copies = flat.map(snapshot);
    this.addLazily(() => copies);
    for (const { kind, metadata, spec } of this.props.mode === 'IfMissing' ? [] : copies as Record<string, any>[]) {
      if (kind === 'Namespace') {
        clusterState(this, this.props.cluster).namespaces.set(metadata.name, this);
      } else if (kind === 'Secret' || kind === 'Certificate') {
        clusterState(this, this.props.cluster).secrets.add(`${metadata.namespace ?? this.props.namespace}/${spec?.secretName ?? metadata.name}`);
      }
    }
  }

  /** `produce` is called once, at synth, when the whole app is known. It may create constructs, such as an image asset. */
  public addLazily(produce: () => unknown[]): void {
    if (this.content) {
      fail(this, 'manifests were added after the app was synthesized. Add them before.');
    }
    this.sources.push(produce);
  }

  private seal(): void {
    if (this.content) {
      return;
    }
    const stack = Stack.of(this);
    const encoded = encodeManifests(stack, this.sources.flatMap((produce) => produce()));
    this.check(encoded);

    const { document, tokens } = encoded;
    const digest = createHash('sha256').update(document).digest('hex');
    const used = INLINE_BYTES_USED.get(stack) ?? 0;
    const inline = document.length <= Math.min(INLINE_BYTES_PER_SET, INLINE_BYTES_PER_STACK - used);
    if (inline) {
      INLINE_BYTES_USED.set(stack, used + document.length);
    }
    this.content = {
      Digest: digest,
      Tokens: tokens.length > 0 ? tokens : undefined,
      ...inline ? { Document: document } : { DocumentLocation: this.upload(document, digest) },
    };
    if (this.props.afterNodegroups ?? true) {
      this.followNodes();
    }
  }

  private check({ settled, tokens, document }: EncodedManifests): void {
    const declarers = clusterState(this, this.props.cluster).objects;
    const manifests = flattenManifests(settled) as Record<string, any>[];
    if (manifests.length > MAX_OBJECTS) {
      fail(this, `there are ${manifests.length} objects, and the most in one set is ${MAX_OBJECTS}. Split them.`);
    }
    manifests.forEach((manifest, position) => {
      this.checkShape(manifest, position);
      const { apiVersion, kind, metadata } = manifest;
      if (this.props.mode === 'IfMissing' || Token.isUnresolved(manifest) || Token.isUnresolved(metadata)) {
        return;
      }
      const group = apiVersion.replace(/\/?[^/]*$/, '');
      const namespace = metadata.namespace || (this.props.namespace ?? 'default');
      const identity = JSON.stringify([Stack.of(this).node.path, group, kind, namespace, metadata.name]);
      const other = declarers.get(identity);
      if (other) {
        fail(this, `${describeManifest(manifest, position)} is declared ${other === this ? 'twice' : `by ${other.node.path} too`}. Remove one.`);
      }
      declarers.set(identity, this);
    });
    if (document.includes('#{Token[')) {
      fail(this, 'a manifest holds an item of a list token. Give the whole list as it is, or pick an item with Fn.select().');
    }
    if (/\{\{resolve:(secretsmanager|ssm-secure):/.test(JSON.stringify(Stack.of(this).resolve(tokens)))) {
      warn(this, 'secretInManifest', 'A manifest holds a reference to Secrets Manager or to a secure parameter, which CloudFormation does not '
        + 'support in custom resources. Have the cluster fetch the secret, as the Secrets Store CSI driver does.');
    }
  }

  private checkShape(manifest: unknown, position: number): void {
    const refuse = (problem: string): never => fail(this, `${describeManifest(manifest, position)}: ${problem}`);
    const problem = manifestProblem(manifest, (value) => Token.isUnresolved(value));
    if (problem) {
      refuse(problem);
    }
    const annotations = Object.entries((manifest as Record<string, any>).metadata?.annotations ?? {});
    readDirectives(Object.fromEntries(annotations.filter((entry): entry is [string, string] =>
      typeof entry[1] === 'string' && !Token.isUnresolved(entry[1]))), refuse);
  }

  private upload(document: string, digest: string): KubernetesResourcesProperties['DocumentLocation'] {
    const folder = Stage.of(this)!.assetOutdir;
    const file = path.join(folder, `manifests.${digest}.json`);
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(file, document);
    const asset = new Asset(this, 'Document', { path: file });
    // One policy for all documents, old ones included: a rollback reads those, and a policy that changes takes time to come into force.
    const statements = [allow(['s3:GetObject'], asset.bucket.arnForObjects('*.json'))];
    const policy = this.handler.policy('ReadManifests', statements, 'A rollback reads earlier manifests, whose keys this template does not know.');
    this.resource.node.addDependency(policy);
    return { Bucket: asset.s3BucketName, Key: asset.s3ObjectKey };
  }

  /** So that pods have nodes while they start, and controllers still have them while they clean up. Nodes that wait for us are left out. */
  private followNodes(): void {
    const state = clusterState(this, this.props.cluster);
    const sources = state.nodeSources.filter((source) => !nodesWaitFor(source, this));
    const later = sources.filter((source) => nodesDeployLater(source, this, state.resource ?? this.props.cluster));
    const earlier = sources.filter((source) => !later.includes(source));
    this.resource.node.addDependency(...earlier.map(({ construct }) => construct));
    for (const { construct } of this.props.mode === 'Ready' ? later : []) {
      warn(this, 'nodesComeLater', `This waits for its objects to be ready, but the nodes of ${construct.node.path} are in a stack that is `
        + 'deployed later. Move it to that stack, or to one after it.');
    }
  }
}
