/** What the pods of the operator, the control plane and the proxies have in common, and how users adjust them. */
import { isDnsSubdomain, isLabelName, isQualifiedName } from './dns';
import { Check, expect, fields, integer, isObject, listOf, mapOf, oneOf, text, textLike } from './shape';

type Fields = Record<string, unknown>;
type Labels = Record<string, string>;

export interface Toleration {
  readonly key?: string;
  readonly operator?: string;
  readonly value?: string;
  readonly effect?: string;
  readonly tolerationSeconds?: number;
}

/** `PodOptions` as plain data. Proxy parameters store it: add, never change. */
export interface PodSettings {
  readonly tolerations?: Toleration[];
  readonly nodeSelector?: Labels;
  readonly affinity?: Fields;
  readonly topologySpreadConstraints?: Fields[];
  readonly priorityClassName?: string;
  readonly imagePullSecrets?: string[];
  readonly environment?: Record<string, string>;
  readonly environmentSecrets?: string[];
  readonly labels?: Labels;
  readonly annotations?: Record<string, string>;
}

interface Container extends Fields {
  readonly env?: (Fields & { readonly name: string })[];
}

export interface PodTemplate {
  readonly metadata: { readonly labels: Labels; readonly annotations?: Record<string, string> };
  readonly spec: Fields & { readonly nodeSelector?: Labels; readonly containers: Container[] };
}

const NONROOT_ID = 65532;

/** With `CONTAINER_SECURITY_CONTEXT`, it meets the `restricted` Pod Security level. */
export const POD_SECURITY_CONTEXT = {
  runAsNonRoot: true,
  runAsUser: NONROOT_ID,
  runAsGroup: NONROOT_ID,
  seccompProfile: { type: 'RuntimeDefault' },
};

export const CONTAINER_SECURITY_CONTEXT = {
  allowPrivilegeEscalation: false,
  readOnlyRootFilesystem: true,
  capabilities: { drop: ['ALL'] },
};

/** A pod's `topologySpreadConstraints`. They are preferences, so that one node is enough. */
export function spread(labels: Labels, topologyKeys: string[] = ['kubernetes.io/hostname', 'topology.kubernetes.io/zone']): Fields[] {
  return topologyKeys.map((topologyKey) => ({
    topologyKey,
    maxSkew: 1,
    whenUnsatisfiable: 'ScheduleAnyway',
    labelSelector: { matchLabels: labels },
  }));
}

/**
 * A pod template with the user's settings. The template's own labels, annotations, node labels and variables win, since the
 * program depends on them. Empty settings change nothing, not even the order of keys, so no pod is replaced.
 */
export function adjustPod(template: PodTemplate, settings: PodSettings = {}): PodTemplate {
  const { metadata, spec } = template;
  const constraints = settings.topologySpreadConstraints?.map((each) => ({ labelSelector: { matchLabels: metadata.labels }, ...each }));
  return {
    metadata: {
      ...metadata,
      ...settings.labels && { labels: { ...settings.labels, ...metadata.labels } },
      ...settings.annotations && { annotations: { ...settings.annotations, ...metadata.annotations } },
    },
    spec: {
      ...spec,
      ...settings.nodeSelector && { nodeSelector: { ...settings.nodeSelector, ...spec.nodeSelector } },
      ...settings.tolerations && { tolerations: settings.tolerations },
      ...settings.affinity && { affinity: settings.affinity },
      ...constraints && { topologySpreadConstraints: constraints },
      ...settings.priorityClassName && { priorityClassName: settings.priorityClassName },
      ...settings.imagePullSecrets && { imagePullSecrets: settings.imagePullSecrets.map((name) => ({ name })) },
      containers: spec.containers.map((container) => adjustContainer(container, settings)),
    },
  };
}

function adjustContainer(container: Container, { environment, environmentSecrets }: PodSettings): Container {
  const own = container.env ?? [];
  const added = Object.entries(environment ?? {})
    .filter(([name]) => !own.some((variable) => variable.name === name))
    .map(([name, value]) => ({ name, value: escapeExpansion(value) }));
  return {
    ...container,
    ...added.length > 0 && { env: [...own, ...added] },
    ...environmentSecrets && { envFrom: environmentSecrets.map((name) => ({ secretRef: { name } })) },
  };
}

/** The kubelet expands $(NAME) in arguments and variables, and reads $$ as one $. */
export function escapeExpansion(value: string): string {
  return value.replace(/\$(?=[$(])/g, '$$$$');
}

/** Whether pods with these tolerations may be scheduled on a node with the taint, whose effect is written as in Kubernetes. */
export function tolerates(tolerations: Toleration[], taint: { key: string; value?: string; effect: string }): boolean {
  if (taint.effect === 'PreferNoSchedule') {
    return true;
  }
  return tolerations.some(({ key, operator, value = '', effect }) => {
    const matchesEffect = !effect || effect === taint.effect;
    const matchesKey = !key || key === taint.key;
    return matchesEffect && matchesKey && (operator === 'Exists' || value === (taint.value ?? ''));
  });
}

const objectName = textLike('a name of lower-case letters, digits, hyphens and dots', isDnsSubdomain);
const labelKey = textLike('a key such as team or example.com/team', isQualifiedName);
const labelValue = textLike('a string of up to 63 letters and digits, with -_. inside', (value) => value === '' || isLabelName(value));
const variableName = textLike('a name such as HTTPS_PROXY', (value) => /^[-._a-zA-Z][-.\w]*$/.test(value));
const anyMap = expect('a map', isObject);

const keyedMap = (key: Check, item: Check): Check => (value, path) => [
  ...Object.keys(isObject(value) ? value : {}).flatMap((each) => key(each, `each key of ${path}`)),
  ...mapOf(item)(value, path),
];

const tolerationFields = fields({
  key: labelKey,
  operator: oneOf('Equal', 'Exists'),
  value: labelValue,
  effect: oneOf('NoSchedule', 'PreferNoSchedule', 'NoExecute'),
  tolerationSeconds: integer(0, 2 ** 31 - 1),
});

const toleration: Check = (given, path) => {
  const problems = tolerationFields(given, path);
  if (problems.length > 0) {
    return problems;
  }
  const { key, operator, value, effect, tolerationSeconds } = given as Toleration;
  if (key === undefined && operator !== 'Exists') {
    return [`${path} has no key. Give one, or the operator Exists to tolerate every taint`];
  }
  if (operator === 'Exists' && value) {
    return [`${path} has the operator Exists and the value '${value}'. Leave one out`];
  }
  if (tolerationSeconds !== undefined && effect !== 'NoExecute') {
    return [`${path} has tolerationSeconds. Give it the effect NoExecute`];
  }
  return [];
};

/** Everything that keeps a value from being `PodSettings`. Text that holds `UNKNOWN` passes. */
export const podSettingsProblems: Check = fields({
  tolerations: listOf(toleration),
  nodeSelector: keyedMap(labelKey, labelValue),
  affinity: fields({ nodeAffinity: anyMap, podAffinity: anyMap, podAntiAffinity: anyMap }),
  topologySpreadConstraints: listOf(anyMap),
  priorityClassName: objectName,
  imagePullSecrets: listOf(objectName),
  environment: keyedMap(variableName, text),
  environmentSecrets: listOf(objectName),
  labels: keyedMap(labelKey, labelValue),
  annotations: keyedMap(labelKey, text),
});
