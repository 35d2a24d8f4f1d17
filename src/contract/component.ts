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

export interface HttpRepository {
  readonly url: string;
  readonly digestHeader?: string;
  readonly revisionHeader?: string;
}

/** Exactly one field is set. */
export type SourceReference = {
  readonly blueprint?: NamedReference;
  readonly httpRepository?: HttpRepository;
} & { readonly [field in FluxSourceField]?: NamedReference };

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
  /** The API server refuses it. */
  readonly decryption?: Record<string, unknown>;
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
  readonly inventoryVersion?: number;
  readonly inventory?: InventoryItem[];
}

export interface BlueprintSpec {
  /** Text, by relative path. */
  readonly files?: Record<string, string>;
  /** Base64, by relative path: for packed subcharts and other files that are not UTF-8. */
  readonly binaryFiles?: Record<string, string>;
}
