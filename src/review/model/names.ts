import { AccessRow, ClusterAccess, OWN_ACCOUNT, Origin, isKnown, sortedSet } from './access';
import { Access } from './effective';
import { CONSTRUCT_IDS } from '../../contract/assembly';
import { HANDLER_ROLE_PATH } from '../../contract/resources';
import { InputError } from '../errors';
import { matchesGlob } from '../glob';
import { inWords } from '../words';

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

/** Such as `111122223333, us-east-1`, as far as it is known. */
export function placeInWords({ account, region }: { readonly account?: string; readonly region?: string }): string {
  return `${account ?? 'any account'}, ${region ?? 'any region'}`;
}

/** What JSON says of every cluster. An account or a region is absent if the stack has none. */
export interface ClusterHeading {
  readonly name: string;
  readonly account?: string;
  readonly region?: string;
}

export function headingOf(cluster: ClusterAccess): ClusterHeading {
  const known = (text: string): string | undefined => (isKnown(text) ? text : undefined);
  return { name: clusterName(cluster), account: known(cluster.account), region: known(cluster.region) };
}

/** Those whose name, or `ACCOUNT/REGION/NAME`, matches a pattern. It is an error if none does. */
export function chooseClusters(clusters: ClusterAccess[], pattern: string | undefined, source: string): ClusterAccess[] {
  const spellings = ({ name, account, region }: ClusterHeading): string[] => [name, `${account ?? ''}/${region ?? ''}/${name}`];
  const chosen = clusters.filter((cluster) => spellings(headingOf(cluster)).some((text) => matchesGlob(pattern ?? '*', text)));
  if (chosen.length > 0) {
    return chosen;
  }
  const names = clusters.map(headingOf).map((heading) => `${heading.name} (${placeInWords(heading)})`);
  throw new InputError(names.length > 0
    ? `${source} has no cluster called '${pattern}', only ${inWords(names, 10)}.`
    : `${source} declares no EKS cluster, and no access to one.`);
}

/** An ARN if it is known, and otherwise what the app calls the principal. */
export function principalName(arn: string, cluster: Labelled): string {
  if (arn === 'account/*') {
    return 'everyone in any AWS account';
  }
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
