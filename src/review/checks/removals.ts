/** What a deployment takes out of the app and leaves in the cluster, and what it destroys on the way. */
import { Deployment } from './deployment';
import type { Hazard } from './hazards';
import { AccessEntry, AccessRow, ClusterAccess, byPrincipal, sortedSet } from '../model/access';
import { Access, effectiveAccess, isNode } from '../model/effective';
import { rightsBeyond } from '../model/levels';
import { originNames, principalName, readable } from '../model/names';
import { objectName } from '../model/objects';
import { inWords } from '../words';

/** A principal whose last grant is removed, and who still gets in. */
export function accessThatRemains({ old, wanted, after: cluster }: Deployment, after: Map<string, Access>): Hazard[] {
  const granted = ({ entries, rows }: ClusterAccess): Map<string, (AccessEntry | AccessRow)[]> =>
    byPrincipal([...entries.filter(({ madeFor }) => !madeFor), ...rows.filter(({ unused }) => !unused)]);
  const stillGranted = granted(wanted.cluster);
  return [...granted(old.cluster)].filter(([key]) => !stillGranted.has(key)).flatMap(([key, grants]): Hazard[] => {
    const access = after.get(key) ?? after.get(`account/${key.split(':')[4]}`);
    // Nodes that keep running need it, and EKS answers for the entries that it makes for a service.
    if (!access || isNode(access) || access.madeFor === 'capability') {
      return [];
    }
    const message = `${inWords(originNames(grants), 3)} leaves the app, but ${principalName(grants[0].arn, cluster)} ${remainder(grants, access, cluster)}`;
    return [{ kind: 'access-remains', message }];
  });
}

function remainder(grants: (AccessEntry | AccessRow)[], access: Access, cluster: ClusterAccess): string {
  const rights = readable(inWords(rightsBeyond(access, undefined)), cluster) || 'the right to sign in';
  if (access.mechanism === 'access entry' && grants.some((grant) => 'borrowed' in grant && grant.borrowed)) {
    const earlier = cluster.entries.some(({ givenBack, arn }) => givenBack && arn === access.arn) ? 'whatever it had before, perhaps cluster-admin' : rights;
    return `gets back ${earlier}, since its entry is only borrowed. To end its access, first deploy the grant with removalPolicy DESTROY.`;
  }
  if (access.mechanism === 'access entry' && grants.some(({ retained }) => retained)) {
    return `keeps ${rights}, since its entry is retained. To end its access, first deploy the grant with removalPolicy DESTROY.`;
  }
  if (access.madeFor === 'creator') {
    return `keeps ${rights}, since it created the cluster. To end that, adopt its access entry with removalPolicy DESTROY.`;
  }
  if (access.arn.startsWith('account/')) {
    return 'can still sign in, since its whole account is in mapAccounts. Remove the account, and grant its principals one by one.';
  }
  return `has ${rights} by ${access.mechanism === 'aws-auth' ? 'an aws-auth row' : 'an access entry'} that this app does not hold. Remove that too.`;
}

/** A principal that has access before and after, and none between two stacks. */
export function accessGaps({ steps, after: cluster }: Deployment, before: Map<string, Access>, after: Map<string, Access>, told: Hazard[]): Hazard[] {
  const hazards = new Map<string, Hazard>();
  for (const step of steps.slice(0, -1).filter(({ changesAccess }) => changesAccess)) {
    const now = effectiveAccess(step.cluster);
    for (const [key, access] of before) {
      if (after.has(key) && !now.has(key) && !hazards.has(key) && !isNode(access)) {
        const name = principalName(access.arn, cluster);
        const message = `${name} is refused from the deployment of ${step.stack} until that of ${after.get(key)!.origins[0].stack}. `
          + 'Add the new grant in one deployment, and remove the old one in the next.';
        if (!told.some((hazard) => hazard.message.includes(` ${name} `))) {
          hazards.set(key, { kind: 'access-interrupted', message });
        }
      }
    }
  }
  return [...hazards.values()];
}

export function deletedNamespaces({ deletedObjects, after }: Deployment): Hazard[] {
  return deletedObjects.filter(({ kind }) => kind === 'Namespace').map((namespace) => ({
    kind: 'namespace-deleted',
    message: `The namespace ${readable(namespace.name, after)} (${inWords(originNames([namespace]))}) leaves the app. If the app created it, it is `
      + 'deleted with all that it holds. To keep it, first deploy it with RemovalPolicy.RETAIN.',
  }));
}

export function keptObjectNotes({ keptObjects, after }: Deployment): string[] {
  const names = (kinds: RegExp): string[] =>
    sortedSet(keptObjects.filter(({ kind }) => kinds.test(kind)).map((each) => readable(objectName(each), after)));
  return [
    ...names(/^Namespace$/).map((name) => `The n${name.slice(1)} leaves the app, and is kept with what it holds.`),
    ...names(/Binding$|^PodIdentity/).map((name) => `${name} leaves the app, but is retained, and so is what it gives.`),
  ];
}
