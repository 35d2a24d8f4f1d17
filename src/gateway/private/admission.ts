import { CONTROL_PLANE_NAME, PROXY_NAME_PREFIX } from '../../contract/gateway';

const API_VERSION = 'admissionregistration.k8s.io/v1';
const CONTROLLER_MANAGER = 'system:kube-controller-manager';

/** Where each kind of workload keeps its pod spec. Lookups are optional, since an error here would refuse any pod in the cluster. */
function inPodSpec(object: string, field: string = ''): string {
  const [first, ...rest] = ['.?template.?spec', '.?jobTemplate.?spec.?template.?spec', ''].map((place) => `${object}.?spec${place}${field}`);
  return first + rest.map((each) => `.or(${each})`).join('');
}

function inTemplate(object: string, field: string): string {
  return `${object}.?spec.?template.?metadata.?${field}.orValue({})`;
}

/** Every annotation of one template, but that of `kubectl rollout restart`, is in the other. */
function annotationsWithin(one: string, other: string): string {
  const [own, others] = [inTemplate(one, 'annotations'), inTemplate(other, 'annotations')];
  return `${own}.all(key, key == 'kubectl.kubernetes.io/restartedAt' || (key in ${others} && ${own}[key] == ${others}[key]))`;
}

/** A pod's labels and annotations can ask a webhook to inject a container. */
const KEEPS_TEMPLATE_METADATA = [
  `${inTemplate('object', 'labels')} == ${inTemplate('oldObject', 'labels')}`,
  annotationsWithin('object', 'oldObject'),
  annotationsWithin('oldObject', 'object'),
].join(' && ');

/**
 * The admission policies that keep others from becoming a proxy.
 *
 * The owner chain alone cannot: whoever may create pods can read the uids and write the same references.
 */
export function gatewayAdmission(namespace: string): Record<string, any>[] {
  const controlPlane = `system:serviceaccount:${namespace}:${CONTROL_PLANE_NAME}`;
  const is = (kind: string, ...users: string[]): string => `(request.kind.kind == '${kind}' && request.userInfo.username in ${JSON.stringify(users)})`;
  const builtIn = (name: string): string => `system:serviceaccount:kube-system:${name}-controller`;
  const keeps = (...fields: string[]): string => fields.map((field) => `object.${field} == oldObject.${field}`).join(' && ');
  const reserved = (text: string): string => `${text}.orValue('').startsWith('${PROXY_NAME_PREFIX}')`;
  const account = (object: string): string => reserved(inPodSpec(object, '.?serviceAccountName'));
  const operations = ['CREATE', 'UPDATE'];
  return [
    ...policy('workloads', {
      resourceRules: [
        { apiGroups: [''], apiVersions: ['v1'], operations, resources: ['pods', 'pods/ephemeralcontainers', 'replicationcontrollers'] },
        { apiGroups: ['apps'], apiVersions: ['v1'], operations, resources: ['deployments', 'replicasets', 'statefulsets', 'daemonsets'] },
        { apiGroups: ['batch'], apiVersions: ['v1'], operations, resources: ['jobs', 'cronjobs'] },
      ],
      applies: [
        account('object'),
        // Otherwise one edit could take the account out and put a container in, and the control plane would put the account back.
        `(oldObject != null && ${account('oldObject')})`,
        `(request.kind.kind == 'Deployment' && ${reserved('object.metadata.?name')})`,
      ].join(' || '),
      allowed: [
        is('Deployment', controlPlane),
        is('ReplicaSet', builtIn('deployment'), CONTROLLER_MANAGER),
        is('Pod', builtIn('replicaset'), CONTROLLER_MANAGER),
        // Scaling, restarting, labelling and finalizing leave what runs as it is.
        `(oldObject != null && request.kind.kind == 'Pod' && ${keeps('spec.containers', 'spec.?initContainers', 'spec.?ephemeralContainers')})`,
        `(oldObject != null && request.kind.kind != 'Pod' && ${inPodSpec('object')} == ${inPodSpec('oldObject')} && ${KEEPS_TEMPLATE_METADATA})`,
      ],
      message: `Service accounts and Deployments named ${PROXY_NAME_PREFIX}* are reserved for the proxies that ${CONTROL_PLANE_NAME} deploys`,
    }),
    // A bootstrap decides where the token is sent, and what else the proxy listens on.
    ...policy('bootstraps', {
      resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations, resources: ['configmaps'] }],
      applies: reserved('object.metadata.?name'),
      allowed: [is('ConfigMap', controlPlane), `(oldObject != null && ${keeps('?data', '?binaryData', '?immutable')})`],
      message: `ConfigMaps named ${PROXY_NAME_PREFIX}* are reserved for the proxies that ${CONTROL_PLANE_NAME} deploys`,
    }),
  ];
}

function policy(suffix: string, rule: { resourceRules: object[]; applies: string; allowed: string[]; message: string }): Record<string, any>[] {
  const name = `${CONTROL_PLANE_NAME}-proxy-${suffix}`;
  return [
    {
      apiVersion: API_VERSION,
      kind: 'ValidatingAdmissionPolicy',
      metadata: { name },
      spec: {
        failurePolicy: 'Fail',
        matchConstraints: { resourceRules: rule.resourceRules },
        matchConditions: [{ name: 'reserved', expression: rule.applies }],
        validations: [{ expression: rule.allowed.join(' || '), message: rule.message, reason: 'Forbidden' }],
      },
    },
    { apiVersion: API_VERSION, kind: 'ValidatingAdmissionPolicyBinding', metadata: { name }, spec: { policyName: name, validationActions: ['Deny'] } },
  ];
}
