/** The types that every cluster serves. A test holds this table against a real API server's discovery. */

export interface ResourceType {
  readonly group: string;
  /** The plural, as rules spell it. */
  readonly resource: string;
  readonly kind: string;
  readonly namespaced: boolean;
  readonly shortNames: string[];
}

/** For each group, the namespaced kinds and then the others. Short names follow a kind, after colons. */
const KINDS: Record<string, [namespaced: string, clusterWide?: string]> = {
  '': [
    'Binding ConfigMap:cm Endpoints:ep Event:ev LimitRange:limits PersistentVolumeClaim:pvc Pod:po PodTemplate ReplicationController:rc '
      + 'ResourceQuota:quota Secret Service:svc ServiceAccount:sa',
    'ComponentStatus:cs Namespace:ns Node:no PersistentVolume:pv',
  ],
  'apps': ['ControllerRevision DaemonSet:ds Deployment:deploy ReplicaSet:rs StatefulSet:sts'],
  'batch': ['CronJob:cj Job'],
  'autoscaling': ['HorizontalPodAutoscaler:hpa'],
  'policy': ['PodDisruptionBudget:pdb'],
  'networking.k8s.io': ['Ingress:ing NetworkPolicy:netpol', 'IngressClass IPAddress:ip ServiceCIDR'],
  'rbac.authorization.k8s.io': ['Role RoleBinding', 'ClusterRole ClusterRoleBinding'],
  'admissionregistration.k8s.io': [
    '', 'MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration',
  ],
  'apiextensions.k8s.io': ['', 'CustomResourceDefinition:crd:crds'],
  'apiregistration.k8s.io': ['', 'APIService'],
  'authentication.k8s.io': ['', 'SelfSubjectReview TokenReview'],
  'authorization.k8s.io': ['LocalSubjectAccessReview', 'SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview'],
  'certificates.k8s.io': ['', 'CertificateSigningRequest:csr'],
  'coordination.k8s.io': ['Lease'],
  'discovery.k8s.io': ['EndpointSlice'],
  'events.k8s.io': ['Event:ev'],
  'flowcontrol.apiserver.k8s.io': ['', 'FlowSchema PriorityLevelConfiguration'],
  'node.k8s.io': ['', 'RuntimeClass'],
  'resource.k8s.io': ['ResourceClaim ResourceClaimTemplate', 'DeviceClass ResourceSlice'],
  'scheduling.k8s.io': ['', 'PriorityClass:pc'],
  'storage.k8s.io': ['CSIStorageCapacity', 'CSIDriver CSINode StorageClass:sc VolumeAttachment VolumeAttributesClass:vac'],
};

/** What the API server asks about when someone impersonates, and the kinds of the operator and the gateway. */
const UNSERVED_KINDS: typeof KINDS = {
  '': ['', 'Group User'],
  'components.eks-access.dev': ['Blueprint Component'],
  'gateway.eks-access.dev': ['TrafficPolicy'],
  'gateway.networking.k8s.io': ['BackendTLSPolicy Gateway:gtw GRPCRoute HTTPRoute ReferenceGrant:refgrant TCPRoute TLSRoute UDPRoute', 'GatewayClass:gc'],
};

export const SERVED_TYPES: ResourceType[] = typesOf(KINDS);
export const KNOWN_TYPES: ResourceType[] = [...SERVED_TYPES, ...typesOf(UNSERVED_KINDS)];

const BY_NAME = new Map(KNOWN_TYPES.map((type) => [`${type.group}/${type.resource}`, type]));

/** `resource` may have a subresource. */
export function typeOf(group: string, resource: string): ResourceType | undefined {
  return BY_NAME.get(`${group}/${resource.split('/')[0]}`);
}

export function plural(kind: string): string {
  return kind === 'Endpoints' ? kind : `${kind.replace(/([^aeiou])y$/, '$1ie').replace(/s$/, 'se')}s`;
}

function typesOf(table: typeof KINDS): ResourceType[] {
  return Object.entries(table).flatMap(([group, lists]) => lists.flatMap((list = '', index) => list.split(' ').filter(Boolean).map((item) => {
    const [kind, ...shortNames] = item.split(':');
    return { group, resource: plural(kind).toLowerCase(), kind, namespaced: index === 0, shortNames };
  })));
}
