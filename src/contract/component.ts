/**
 * The Component and Blueprint resources. Their field names are those of SAP's component-operator.
 *
 * Clusters store these shapes: within one API version, add and never change.
 */
import { InventoryItem, POLICY_VALUES } from './apply';

export const COMPONENT_GROUP = 'components.eks-access.dev';
export const COMPONENT_VERSION = 'v1alpha1';
export const COMPONENT_API_VERSION = `${COMPONENT_GROUP}/${COMPONENT_VERSION}`;

export const ADOPTION_POLICIES = POLICY_VALUES.adoptionPolicy;
export const UPDATE_POLICIES = POLICY_VALUES.updatePolicy;
export const DELETE_POLICIES = ['Delete', 'Orphan'] as const;
export const MISSING_NAMESPACES_POLICIES = POLICY_VALUES.missingNamespacesPolicy;
export const COMPONENT_STATES = ['Pending', 'Processing', 'Ready', 'Error', 'DeletionPending', 'Deleting'] as const;

export const CRD_POLICIES = ['Update', 'Create', 'Skip'] as const;
export const OPERATIONS = ['install', 'upgrade', 'rollback'] as const;
export const REVISION_STATES = ['Progressing', 'Deployed', 'Superseded', 'Failed'] as const;
export const HOOK_STATES = ['Running', 'Succeeded', 'Failed'] as const;

export const FLUX_GROUP = 'source.toolkit.fluxcd.io';

/** The Flux kinds that can be a source, by their field in `sourceRef`. */
export const FLUX_SOURCES = {
  fluxGitRepository: { kind: 'GitRepository', plural: 'gitrepositories' },
  fluxOciRepository: { kind: 'OCIRepository', plural: 'ocirepositories' },
  fluxBucket: { kind: 'Bucket', plural: 'buckets' },
  fluxHelmChart: { kind: 'HelmChart', plural: 'helmcharts' },
} as const;

export type FluxSourceField = keyof typeof FLUX_SOURCES;
export type ComponentState = typeof COMPONENT_STATES[number];

/** Names an object in the Component's own namespace, unless it gives another. */
export interface NamedReference {
  readonly namespace?: string;
  readonly name: string;
}

/** Names a Secret in the Component's own namespace. */
export interface SecretKeyReference {
  readonly name: string;
  readonly key?: string;
}

/** How to enter a source. Without either field the operator is anonymous, except in AWS. */
export interface SourceLogin {
  readonly secretRef?: { readonly name: string };
  readonly roleArn?: string;
}

export interface HttpRepository extends Pick<SourceLogin, 'secretRef'> {
  readonly url: string;
  readonly digestHeader?: string;
  readonly revisionHeader?: string;
}

export interface HelmRepository extends SourceLogin {
  readonly url: string;
  readonly chart: string;
  readonly version?: string;
  readonly insecure?: boolean;
}

export interface OciRepository extends SourceLogin {
  readonly url: string;
  readonly ref?: { readonly tag?: string; readonly semver?: string; readonly digest?: string };
  readonly insecure?: boolean;
}

export interface GitRepository extends Pick<SourceLogin, 'secretRef'> {
  readonly url: string;
  readonly ref?: { readonly branch?: string; readonly tag?: string; readonly semver?: string; readonly commit?: string };
}

export interface S3Object extends SourceLogin {
  readonly bucket: string;
  readonly key: string;
  readonly region: string;
  readonly versionId?: string;
}

/** The sources that the operator fetches itself, by their field in `sourceRef`. */
export interface RemoteSources {
  readonly httpRepository: HttpRepository;
  readonly helmRepository: HelmRepository;
  readonly ociRepository: OciRepository;
  readonly gitRepository: GitRepository;
  readonly s3Object: S3Object;
}

/** Exactly one field is set. */
export type SourceReference = Partial<RemoteSources> & { readonly [field in FluxSourceField | 'blueprint']?: NamedReference };

export interface PatchTarget {
  readonly group?: string;
  readonly version?: string;
  readonly kind?: string;
  readonly name?: string;
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly annotationSelector?: string;
}

export interface PostBuildSpec {
  readonly substitute?: Record<string, string>;
  readonly substituteFrom?: { readonly name: string }[];
  readonly patches?: { readonly patch: string; readonly target?: PatchTarget }[];
  readonly images?: { readonly name: string; readonly newName?: string; readonly newTag?: string; readonly digest?: string }[];
}

export interface ComponentSpec {
  readonly sourceRef: SourceReference;
  readonly path?: string;
  readonly digest?: string;
  readonly revision?: string;
  readonly sticky?: boolean;
  readonly namespace?: string;
  readonly name?: string;
  readonly serviceAccountName?: string;
  readonly impersonation?: { readonly user: string; readonly groups?: string[] };
  readonly kubeConfig?: { readonly secretRef: SecretKeyReference };
  readonly values?: Record<string, unknown>;
  readonly valuesFrom?: SecretKeyReference[];
  readonly decryption?: SourceLogin & { readonly provider?: string };
  readonly templating?: boolean;
  readonly crds?: typeof CRD_POLICIES[number];
  readonly disableHooks?: boolean;
  readonly ignore?: { readonly paths: string[]; readonly target?: Pick<PatchTarget, 'group' | 'kind' | 'name' | 'namespace'> }[];
  readonly rollback?: { readonly onFailure?: boolean; readonly toRevision?: number };
  readonly postBuild?: PostBuildSpec;
  readonly dependencies?: NamedReference[];
  readonly suspend?: boolean;
  readonly requeueInterval?: string;
  readonly retryInterval?: string;
  readonly reapplyInterval?: string;
  readonly timeout?: string;
  readonly adoptionPolicy?: typeof ADOPTION_POLICIES[number];
  readonly updatePolicy?: typeof UPDATE_POLICIES[number];
  readonly deletePolicy?: typeof DELETE_POLICIES[number];
  readonly missingNamespacesPolicy?: typeof MISSING_NAMESPACES_POLICIES[number];
  readonly additionalManagedTypes?: { readonly group: string; readonly kind: string }[];
}

export interface Condition {
  readonly type: string;
  readonly status: 'True' | 'False' | 'Unknown';
  readonly reason?: string;
  readonly message?: string;
  readonly observedGeneration?: number;
  readonly lastTransitionTime?: string;
}

/** One version of a source. */
export interface Artifact {
  readonly url: string;
  readonly digest: string;
  readonly revision: string;
}

export type Operation = typeof OPERATIONS[number];

export interface RevisionRecord {
  readonly revision: number;
  readonly state: typeof REVISION_STATES[number];
  readonly operation: Operation;
  readonly startedAt?: string;
  readonly sourceRevision?: string;
  readonly rolledBackTo?: number;
  readonly message?: string;
}

/** How far the hooks of one event have come. */
export interface HookRun {
  readonly event: string;
  readonly attempt: string;
  readonly digest: string;
  readonly state: typeof HOOK_STATES[number];
  readonly done: number;
  readonly started?: boolean;
  readonly cleanedUp?: boolean;
  readonly message?: string;
}

/** The CRD describes each field. */
export interface ComponentStatus {
  readonly observedGeneration?: number;
  readonly appliedGeneration?: number;
  readonly state?: ComponentState;
  readonly conditions?: Condition[];
  readonly identity?: string;
  readonly target?: string;
  readonly revision?: number;
  readonly processingDigest?: string;
  readonly processingSince?: string;
  readonly sourceRef?: { readonly artifact?: Partial<Artifact> };
  readonly lastAttemptedDigest?: string;
  readonly lastAttemptedRevision?: string;
  readonly lastAppliedDigest?: string;
  readonly lastAppliedRevision?: string;
  readonly lastAppliedAt?: string;
  readonly history?: RevisionRecord[];
  readonly hooks?: HookRun[];
  readonly inventoryVersion?: number;
  readonly inventory?: InventoryItem[];
}

export interface BlueprintSpec {
  /** Text, by relative path. */
  readonly files?: Record<string, string>;
  /** Base64, by relative path: for packed subcharts and other files that are not UTF-8. */
  readonly binaryFiles?: Record<string, string>;
}
