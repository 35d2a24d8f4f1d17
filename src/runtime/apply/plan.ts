/** Turns manifests into what a pass works from, and refuses a bad set before anything is written. */
import { setImmediate } from 'node:timers/promises';
import { digestOf } from './digest';
import { ApplyError } from './errors';
import { groupKind, holds, identityOf, isApiService, isCrd, isNamespace, isOfType, typeDefinedBy } from './kinds';
import { ANNOTATIONS, Directives, HELM_RESOURCE_POLICY, ManagedType, OWNER_LABEL, Policies, readDirectives } from '../../contract/apply';
import { MAX_OBJECTS, describeManifest, flattenManifests, manifestProblem } from '../../contract/manifest';
import { Discovery, KubeObject, ObjectRef, UnknownKindError, describeRef, refOf } from '../kube';

export interface Desired extends Directives {
  readonly id: string;
  readonly ref: ObjectRef;
  readonly body: KubeObject;
  readonly digest: string;
  readonly policies: Required<Policies>;
  readonly ownDeletePolicy: boolean;
  readonly defines?: ManagedType;
  /** Whether the set itself brings its type, so that it goes in after everything else in its wave is ready. */
  readonly managed: boolean;
  /** Why its scope is not known yet. An earlier step may still install its type. */
  readonly unresolved?: Error;
}

export interface PlanInput {
  readonly objects: readonly unknown[];
  readonly namespace: string;
  readonly policies: Required<Policies>;
  readonly revision?: string;
  /** For a preview: objects outside the set that would be written before it, and may bring types. */
  readonly expected?: readonly KubeObject[];
  readonly additionalManagedTypes?: readonly ManagedType[];
}

/** Hashing a large set in one go would hold up everything else in the process. */
const OBJECTS_PER_TURN = 50;
const SERVER_FIELDS = ['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'deletionTimestamp', 'managedFields', 'selfLink'];

export async function plan(discovery: Discovery, input: PlanInput): Promise<Desired[]> {
  const manifests = flattenManifests(input.objects);
  if (manifests.length > MAX_OBJECTS) {
    throw new ApplyError('InvalidManifest', `There are ${manifests.length} objects, and the most in one set is ${MAX_OBJECTS}. Split them.`);
  }
  const bodies = manifests.map(normalize);
  const definers = [...bodies, ...input.expected ?? []].filter(typeDefinedBy);
  const managedTypes = [...definers.map((definer) => typeDefinedBy(definer)!), ...input.additionalManagedTypes ?? []];

  const describe = async (body: KubeObject): Promise<Desired> => {
    const directives = readDirectives(body.metadata.annotations!, (problem) => invalid(refOf(body), problem));
    const scope = await scopeOf(discovery, body, definers);
    if (scope === 'Cluster') {
      delete body.metadata.namespace;
    } else {
      body.metadata.namespace ||= input.namespace;
    }
    const ref = refOf(body);
    const policies = overlay(input.policies, directives.policies);
    const revision = policies.reconcilePolicy === 'OnObjectOrComponentChange' ? input.revision : undefined;
    return {
      ...directives,
      id: identityOf(ref),
      ref,
      body,
      policies,
      digest: policies.reconcilePolicy === 'Once' ? 'once' : digestOf([body, revision]),
      ownDeletePolicy: directives.policies.deletePolicy !== undefined,
      defines: typeDefinedBy(body),
      managed: managedTypes.some((type) => isOfType(body, type)),
      unresolved: typeof scope === 'string' ? undefined : scope,
    };
  };
  const desired: Desired[] = [];
  for (let start = 0; start < bodies.length; start += OBJECTS_PER_TURN) {
    if (start > 0) {
      await setImmediate();
    }
    desired.push(...await Promise.all(bodies.slice(start, start + OBJECTS_PER_TURN).map(describe)));
  }
  checkSet(desired);
  return desired;
}

/** Policies where `specific` gives them, and otherwise those of `general`. An interval of 0 means the default. */
export function overlay(general: Required<Policies>, specific: Policies = {}): Required<Policies> {
  const given = Object.entries(specific).filter(([name, value]) => name in general && value);
  return given.length === 0 ? general : { ...general, ...Object.fromEntries(given) };
}

/** Whether an object stays behind when it is dropped from the manifests (`Apply`), or when their owner goes (`Delete`). */
export function orphans(policy: Policies['deletePolicy'], occasion: 'Apply' | 'Delete'): boolean {
  return policy === 'Orphan' || policy === `OrphanOn${occasion}`;
}

function normalize(manifest: unknown, position: number): KubeObject {
  const problem = manifestProblem(manifest);
  if (problem) {
    throw new ApplyError('InvalidManifest', `${describeManifest(manifest, position)}: ${problem}`);
  }
  const source = manifest as KubeObject;
  const body: KubeObject = {
    ...source,
    metadata: {
      name: source.metadata.name,
      ...Object.fromEntries(Object.entries(source.metadata).filter(([field]) => !SERVER_FIELDS.includes(field))),
      labels: strings(source.metadata.labels, [OWNER_LABEL]),
      annotations: strings(source.metadata.annotations, [ANNOTATIONS.owner, ANNOTATIONS.digest, ANNOTATIONS.adopted]),
    },
  };
  if (groupKind(body) === 'Secret') {
    // The server moves stringData into data without noting who owns it, so a removed key would stay.
    const encoded = Object.entries(strings(body.stringData)).map(([key, value]) => [key, Buffer.from(value).toString('base64')]);
    body.data = encoded.length > 0 ? { ...body.data, ...Object.fromEntries(encoded) } : body.data;
    delete body.stringData;
  }
  if (groupKind(body) === 'ClusterRole.rbac.authorization.k8s.io' && body.aggregationRule) {
    // A controller fills these in, and repairing them would never end.
    delete body.rules;
  }
  return body;
}

/** A key with no value is an empty string, as Kubernetes reads it. */
function strings(map: Record<string, string | null> | undefined, without: string[] = []): Record<string, string> {
  const entries = Object.entries(map ?? {}).filter(([key, value]) => value !== undefined && !without.includes(key));
  return Object.fromEntries(entries.map(([key, value]) => [key, value ?? '']));
}

async function scopeOf(discovery: Discovery, body: KubeObject, definers: KubeObject[]): Promise<'Cluster' | 'Namespaced' | Error> {
  const crd = definers.find((definer) => isCrd(definer) && isOfType(body, typeDefinedBy(definer)!));
  if (crd) {
    return crd.spec.scope === 'Cluster' ? 'Cluster' : 'Namespaced';
  }
  try {
    return (await discovery.resolve(body)).namespaced ? 'Namespaced' : 'Cluster';
  } catch (error) {
    if (error instanceof UnknownKindError || definers.some((definer) => isOfType(body, typeDefinedBy(definer)!))) {
      return error as Error;
    }
    throw ApplyError.from(error, refOf(body));
  }
}

function checkSet(desired: Desired[]): void {
  const firstWave = Math.min(...desired.map(({ applyOrder }) => applyOrder));
  const holders = desired.filter(({ ref }) => isNamespace(ref) || isCrd(ref) || isApiService(ref));
  const seen = new Set<string>();
  for (const object of desired) {
    if (seen.has(object.id)) {
      invalid(object.ref, 'it is in the manifests twice. Remove one.');
    }
    seen.add(object.id);
    if (object.unresolved && !object.managed && object.applyOrder === firstWave) {
      throw ApplyError.from(object.unresolved, object.ref);
    }
    if (object.purgeOrder !== undefined && holders.includes(object)) {
      invalid(object.ref, `purging it would take other objects with it. Remove ${ANNOTATIONS.purgeOrder}.`);
    }
    if (object.purgeOrder !== undefined && object.purgeOrder < object.applyOrder) {
      invalid(object.ref, `its purge order ${object.purgeOrder} comes before its apply order ${object.applyOrder}. Raise ${ANNOTATIONS.purgeOrder}.`);
    }
    holders.filter(({ ref, defines }) => holds({ ...ref, defines }, object.ref)).forEach((holder) => checkAgainstHolder(object, holder));
  }
}

function checkAgainstHolder(object: Desired, holder: Desired): void {
  const name = describeRef(holder.ref);
  if (object.applyOrder < holder.applyOrder) {
    invalid(object.ref, `it would be applied before ${name}. Give that an ${ANNOTATIONS.applyOrder} of ${object.applyOrder} or less.`);
  }
  if (object.deleteOrder > holder.deleteOrder) {
    invalid(object.ref, `it would be deleted after ${name}. Give that a ${ANNOTATIONS.deleteOrder} of ${object.deleteOrder} or more.`);
  }
  const outlives = orphans(object.policies.deletePolicy, 'Delete') && !orphans(holder.policies.deletePolicy, 'Delete');
  // A chart cannot say the same of the holder, which is then left behind with it.
  const keptByHelm = HELM_RESOURCE_POLICY in object.body.metadata.annotations!;
  if (outlives && object.purgeOrder === undefined && !keptByHelm) {
    invalid(object.ref, `it is to be orphaned, but would go with ${name}. Give that the same ${ANNOTATIONS.deletePolicy}.`);
  }
}

function invalid(ref: ObjectRef, problem: string): never {
  throw new ApplyError('InvalidManifest', problem, ref);
}
