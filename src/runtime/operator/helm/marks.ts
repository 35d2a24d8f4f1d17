/** The labels and annotations by which Helm and Flux know their objects, and ours on hooks. */
import { ApplyInput, HELM_RESOURCE_POLICY } from '../../apply';
import { KubeObject } from '../../kube';

export const HOOK = 'helm.sh/hook';
export const HOOK_DELETE_POLICY = 'helm.sh/hook-delete-policy';
/** The Component that made a hook. A hook is in no inventory, and so does not get the engine's own marks. */
export const HOOK_OWNER = 'eks-access.dev/hook-of';
/** Names the one run of a hook that made the object. */
export const HOOK_RUN = 'eks-access.dev/hook-run';

const RELEASE_NAME = 'meta.helm.sh/release-name';
const RELEASE_NAMESPACE = 'meta.helm.sh/release-namespace';
const FLUX_PRUNE = 'kustomize.toolkit.fluxcd.io/prune';

/** The field managers of Helm and of Flux's controllers. */
export const PREDECESSORS = ['helm', 'helm-controller', 'kustomize-controller'];

/** People add these to a live object to protect it, which is no drift. */
export const PROTECTING_FIELDS = [`annotations/${escaped(HELM_RESOURCE_POLICY)}`, `annotations/${escaped(FLUX_PRUNE)}`, `labels/${escaped(FLUX_PRUNE)}`]
  .map((field) => `/metadata/${field}`);

export interface ReleaseName {
  readonly name: string;
  readonly namespace: string;
}

export function annotationList(object: KubeObject, key: string): string[] {
  return String(object.metadata.annotations?.[key] ?? '').split(',').map((item) => item.trim().toLowerCase()).filter(Boolean);
}

export function belongsTo({ metadata: { annotations } }: KubeObject, release: ReleaseName): boolean {
  return annotations?.[RELEASE_NAME] === release.name && annotations[RELEASE_NAMESPACE] === release.namespace;
}

/** What the engine needs to mark a chart's objects as Helm does, and to respect another release's. */
export function releaseMarks(release: ReleaseName): Pick<ApplyInput, 'marks' | 'heldBy'> {
  return {
    marks: {
      labels: { 'app.kubernetes.io/managed-by': 'Helm' },
      annotations: { [RELEASE_NAME]: release.name, [RELEASE_NAMESPACE]: release.namespace },
    },
    heldBy: (live) => {
      const { [RELEASE_NAME]: name, [RELEASE_NAMESPACE]: namespace } = live.metadata.annotations ?? {};
      return !name || belongsTo(live, release) ? undefined : {
        holder: `the Helm release ${`${namespace}/${name}`.slice(0, 200)}`,
        fix: 'To take that release over, give its name and namespace in spec.name and spec.namespace. For one object, set adoptionPolicy: Always',
      };
    },
  };
}

/** Whether a live object asks not to be deleted. A chart's hook is never pruned, even if an inventory lists it. */
export function asksToStay(live: KubeObject, isChart: boolean): boolean {
  const { labels, annotations } = live.metadata;
  if (labels?.[FLUX_PRUNE] === 'disabled' || annotations?.[FLUX_PRUNE] === 'disabled') {
    return true;
  }
  return isChart && (annotationList(live, HELM_RESOURCE_POLICY).includes('keep') || annotations?.[HOOK] !== undefined);
}

function escaped(key: string): string {
  return key.replace('/', '~1');
}
