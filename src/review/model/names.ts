import { CONSTRUCT_IDS } from '../../contract/assembly';
import { HANDLER_ROLE_PATH } from '../../contract/resources';
import { AccessRow, ClusterAccess, OWN_ACCOUNT, Origin, isKnown, sortedSet } from './access';
import { Access } from './effective';

type Labelled = Pick<ClusterAccess, 'labels'>;

const HANDLER_ROLE = new RegExp(`:role${HANDLER_ROLE_PATH}[^/]+$`);
const HANDLER_ROLE_CONSTRUCT = new RegExp(`/${CONSTRUCT_IDS.handler}\\w*/${CONSTRUCT_IDS.handlerRole}$`);
/** The roles of AWS's own services, of the CDK's deployments and of the functions that apply manifests. */
const MACHINE_ROLE = /:role\/(aws-service-role\/|cdk-[^/]*-cfn-exec-role-)|KubectlProvider|KubectlHandler|ClusterCreationRole/i;

/** Text with each placeholder shown as what it stands for. */
export function readable(text: string, { labels }: Labelled): string {
  return text.replace(/\$\{([^}]*)\}/g, (whole, name) => `<${labels.get(whole) ?? name}>`);
}

export function clusterName(cluster: ClusterAccess): string {
  return cluster.labels.get(cluster.name) ?? readable(cluster.name, cluster);
}

/** An ARN if it is known, and otherwise what the app calls the principal. */
export function principalName(arn: string, cluster: Labelled): string {
  if (arn.startsWith('account/')) {
    return `everyone in the account ${readable(arn.slice('account/'.length), cluster)}`;
  }
  const label = cluster.labels.get(arn.slice(arn.lastIndexOf('/') + 1));
  if (label) {
    return HANDLER_ROLE.test(arn) ? `${label.replace(HANDLER_ROLE_CONSTRUCT, '')} (handler)` : label;
  }
  return readable(isKnown(arn) ? arn : arn.replace(/^arn:[^:]*:iam::([^:]*):/, (head, account) => (account === OWN_ACCOUNT ? '' : head)), cluster);
}

export function accessName(access: Access, cluster: Labelled): string {
  return access.madeFor === 'creator' ? "the cluster's creator" : principalName(access.arn, cluster);
}

export function rowName({ arn, place = 'The row' }: AccessRow, cluster: Labelled): string {
  return arn ? `${place} (${principalName(arn, cluster)})` : place;
}

/** The constructs that declare something, or else the stack or the place in aws-auth. */
export function originNames(origins: (Origin & { readonly place?: string })[]): string[] {
  return sortedSet(origins.flatMap(({ constructs, stack, place }) => (constructs?.length ? constructs : [place ?? [], stack ?? []].flat())));
}

/** Whether a person could be behind this access. */
export function isPerson({ arn, madeFor }: Access): boolean {
  return !madeFor && !HANDLER_ROLE.test(arn) && !MACHINE_ROLE.test(arn);
}
