/** Reads what an app's resources put into a cluster, and names those whose content it cannot see. */
import { templatedLists } from './aws-auth';
import { nodeObjectOf } from './nodes';
import { clusterObject, qualifiedKind } from './objects';
import { StackResource } from './resolve';
import { Json, fingerprint, list } from './template';
import { ANNOTATIONS } from '../../contract/apply';
import { COMPONENT_GROUP } from '../../contract/component';
import { decodeDocument } from '../../contract/kubernetes-resources';
import { flattenManifests } from '../../contract/manifest';
import { OPERATOR_NAME } from '../../contract/operator';
import { RESOURCE_TYPES } from '../../contract/resources';
import { ClusterAccess, isKnown } from '../model/access';
import { ClusterObject, Unread, Workload, serviceAccountUser } from '../model/objects';

type Reader = (cluster: ClusterAccess, resource: StackResource, properties: Json) => void;

const KEPT_ON: Record<string, ClusterObject['keptOn']> = {
  orphan: ['removal', 'pruning'],
  orphanonapply: ['pruning'],
  orphanondelete: ['removal'],
};
/** These hold custom resource definitions and nothing else. */
const GATEWAY_API_CRDS = /^https:\/\/raw\.githubusercontent\.com\/kubernetes-sigs\/gateway-api\/v[\d.]+\/config\/crd\//;
/** Kinds whose controller applies more objects. */
const DEPLOYERS = /^(HelmRelease\.helm\.toolkit\.fluxcd\.io|Kustomization\.kustomize\.toolkit\.fluxcd\.io|Application(Set)?\.argoproj\.io)$/;
/** Stands for the operator's `defaultServiceAccount` until the operator has been read. */
const DEFAULT_ACCOUNT = '';

/** By the resource's type. Each has a `ClusterName`. */
export const OBJECT_READERS: ReadonlyMap<string, Reader> = new Map<string, Reader>([
  [RESOURCE_TYPES.kubernetesResources, readOwnSet],
  ['Custom::AWSCDK-EKS-KubernetesResource', readCdkManifest],
  ['Custom::AWSCDK-EKS-HelmChart', (cluster, resource, properties) =>
    addUnread(cluster, resource, `the Helm chart ${properties.Chart ?? properties.Release}`, properties)],
  ['Custom::AWSCDK-EKS-KubernetesPatch', (cluster, resource, properties) => {
    if (/role|aws-auth|^(sa|serviceaccounts?)\/|^\$/i.test(properties.ResourceName)) {
      addUnread(cluster, resource, `the patch of ${properties.ResourceName}`, properties, { mayAdmit: /aws-auth/.test(properties.ResourceName) });
    }
  }],
  ['AWS::EKS::Addon', readAddon],
  ['AWS::EKS::PodIdentityAssociation', (cluster, { origin }, { Namespace, ServiceAccount, RoleArn, TargetRoleArn }) => {
    cluster.objects.push({ ...origin, kind: 'PodIdentityAssociation', namespace: Namespace, name: ServiceAccount, roleArn: TargetRoleArn ?? RoleArn });
  }],
]);

/** A Component that names no account is applied as the operator's default one, or else with the operator's own rights. */
export function withDefaultAccounts({ unread, objects }: ClusterAccess): Unread[] {
  const operator = objects.find((object): object is Workload => object.kind === 'Workload' && object.serviceAccountName === OPERATOR_NAME);
  return unread.map((each) => (each.appliedAs?.endsWith(`:${DEFAULT_ACCOUNT}`)
    ? { ...each, appliedAs: operator?.defaultServiceAccount && each.appliedAs + operator.defaultServiceAccount }
    : each));
}

function readOwnSet(cluster: ClusterAccess, resource: StackResource, properties: Json): void {
  const { Document, DocumentLocation, Digest, Tokens, Downloads, Namespace, DeletePolicy, Mode } = properties;
  const document: string | undefined = Document ?? resource.scope.stack.asset?.(DocumentLocation?.Key);
  if (document === undefined) {
    addUnread(cluster, resource, 'manifests whose file is not in the assembly', Digest);
    return;
  }
  // A number that only a deployment knows stays a placeholder.
  const manifests = decodeDocument(document.replaceAll('{"$number":', '{"$token":'), Tokens);
  addManifests(cluster, resource, manifests, Namespace, (manifest) => {
    const policy = Mode === 'IfMissing' ? 'Orphan' : manifest.metadata.annotations?.[ANNOTATIONS.deletePolicy] ?? DeletePolicy;
    return KEPT_ON[String(policy).toLowerCase().replaceAll('-', '')];
  });
  for (const download of list(Downloads).filter(({ Url }) => !GATEWAY_API_CRDS.test(Url))) {
    addUnread(cluster, resource, `the manifests at ${download.Url}`, download);
  }
}

function readCdkManifest(cluster: ClusterAccess, resource: StackResource, { Manifest, PruneLabel }: Json): void {
  let manifests: Json[];
  try {
    manifests = list(JSON.parse(Manifest));
  } catch {
    const mayAdmit = String(Manifest).includes('aws-auth');
    addUnread(cluster, resource, 'a manifest that is known only at deploy time', Manifest, { mayAdmit });
    cluster.notes.push(...mayAdmit ? [`${resource.origin.constructs[0]} may write aws-auth, but its manifest is known only at deploy time.`] : []);
    return;
  }
  addManifests(cluster, resource, manifests, 'default', () => (PruneLabel ? undefined : ['pruning']));
  const awsAuth = manifests.find((each) => each?.kind === 'ConfigMap' && each.metadata?.name === 'aws-auth' && each.metadata.namespace === 'kube-system');
  if (awsAuth) {
    const { rows, accounts, faults } = templatedLists(awsAuth.data);
    cluster.rows.push(...rows.map((row) => ({ ...row, ...resource.origin })));
    cluster.accounts.push(...accounts.map((account) => ({ ...account, ...resource.origin })));
    cluster.faults.push(...faults);
  }
}

function readAddon(cluster: ClusterAccess, resource: StackResource, properties: Json): void {
  const { AddonName, AddonVersion, PodIdentityAssociations, NamespaceConfig } = properties;
  addUnread(cluster, resource, `the service accounts of the add-on ${AddonName}`, AddonVersion, { onlyForServiceAccounts: true });
  const namespace = NamespaceConfig?.Namespace ?? 'kube-system';
  for (const { ServiceAccount, RoleArn } of list(PodIdentityAssociations)) {
    cluster.objects.push({ ...resource.origin, kind: 'PodIdentityAssociation', namespace, name: ServiceAccount, roleArn: RoleArn });
  }
}

function addManifests(
  cluster: ClusterAccess, resource: StackResource, manifests: unknown[], namespace: string, keptOn: (manifest: Json) => ClusterObject['keptOn'],
): void {
  const all: Json[] = flattenManifests(manifests);
  for (const manifest of all) {
    const kind = qualifiedKind(manifest);
    if (typeof manifest.metadata !== 'object' || manifest.metadata === null || !isKnown(kind)) {
      addUnread(cluster, resource, 'a manifest that is known only at deploy time', manifest);
      continue;
    }
    const object = clusterObject(manifest, namespace);
    const home = manifest.metadata.namespace || namespace;
    if (object) {
      cluster.objects.push(Object.assign(object, resource.origin, { keptOn: keptOn(manifest) }));
    } else if (kind === `Component.${COMPONENT_GROUP}`) {
      const { serviceAccountName = DEFAULT_ACCOUNT, user, groups, kubeConfig } = manifest.spec ?? {};
      const appliedAs = user || groups || kubeConfig ? undefined : serviceAccountUser(home, serviceAccountName);
      addUnread(cluster, resource, `what the Component ${home}/${manifest.metadata.name} applies`, manifest.spec, { appliedAs });
    } else if (DEPLOYERS.test(kind)) {
      addUnread(cluster, resource, `what the ${manifest.kind} ${home}/${manifest.metadata.name} applies`, manifest.spec);
    } else {
      cluster.nodegroups.push(...nodeObjectOf(resource, manifest));
    }
  }
}

function addUnread(cluster: ClusterAccess, { origin }: StackResource, what: string, content: unknown, more: Partial<Unread> = {}): void {
  cluster.unread.push({ ...origin, what, fingerprint: fingerprint(content), ...more });
}
