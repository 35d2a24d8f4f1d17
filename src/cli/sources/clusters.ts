import { readAssembly } from './assembly';
import type { Depth } from './live-objects';
import { ClusterAccess } from '../../review/model/access';
import { withDeclared, withKnownRoles } from '../../review/read/combine';
import { declaredAccess } from '../../review/read/declared';
import { ResolvedApp } from '../../review/read/resolve';
import { LiveOptions, liveSource } from '../options';

/** The clusters that an assembly declares, or the live one. Given both, it is the live one with the construct behind each part. */
export async function readClusters(directory: string | undefined, options: LiveOptions, depth: Depth): Promise<ClusterAccess[]> {
  if (options.cluster === undefined) {
    return declaredAccess(new ResolvedApp(readAssembly(directory ?? 'cdk.out')));
  }
  const live = await (await liveSource(options.cluster, options)).read(depth);
  if (directory === undefined) {
    return [live];
  }
  const { wanted } = await (await import('./deployed')).readAgainstDeployed(directory, live, options);
  return [withDeclared(live, withKnownRoles(wanted.cluster, live))];
}
