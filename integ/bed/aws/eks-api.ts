import { randomUUID } from 'node:crypto';
import { POLICY_NAMES, POLICY_PREFIX } from './access-policies';
import { addonVersions } from './addons';
import { Eks } from './eks';
import { AccessEntry, EksCluster, clusterArn, entryArn } from './eks-cluster';
import { Iam, Session } from './iam';
import { AwsError, HttpRequest, NotModelled, Operation, onlyKnown } from './service';

const MODE_CHANGE_MS = 200;

interface Input {
  readonly caller: Session;
  readonly query: URLSearchParams;
  readonly body: any;
  readonly cluster: EksCluster;
  /** The path's variable segments after the cluster's name. */
  readonly ids: string[];
}

/** The EKS API, as far as it concerns access. */
export class EksApi {
  private readonly updates = new Map<string, { cluster: EksCluster; update: Record<string, unknown> }>();

  /** By method and by the path under /clusters/NAME. */
  private readonly routes: Record<string, [action: string, run: (input: Input) => object | void]> = {
    'GET ': ['DescribeCluster', ({ cluster }) => ({ cluster: this.describeCluster(cluster) })],
    'POST update-config': ['UpdateClusterConfig', (input) => ({ update: this.changeMode(input) })],
    'GET updates/*': ['DescribeUpdate', ({ ids }) => ({ update: (this.updates.get(ids[0]) ?? notFound(ids[0])).update })],
    'GET node-groups': ['ListNodegroups', ({ cluster, query }) => this.page(query, 'nodegroups', managedNames(cluster, false))],
    'GET node-groups/*': ['DescribeNodegroup', ({ cluster, ids: [nodegroupName] }) => {
      const { roleArn, type, version } = cluster.managed.get(nodegroupName) ?? notFound(nodegroupName);
      const amiType = type === 'EC2_WINDOWS' ? 'WINDOWS_CORE_2022_x86_64' : 'AL2023_x86_64_STANDARD';
      return { nodegroup: { nodegroupName, nodeRole: roleArn, amiType, version } };
    }],
    'GET fargate-profiles': ['ListFargateProfiles', ({ cluster, query }) => this.page(query, 'fargateProfileNames', managedNames(cluster, true))],
    'GET fargate-profiles/*': ['DescribeFargateProfile', ({ cluster, ids: [name] }) =>
      ({ fargateProfile: { fargateProfileName: name, podExecutionRoleArn: (cluster.managed.get(name) ?? notFound(name)).roleArn } })],
    'GET pod-identity-associations': ['ListPodIdentityAssociations', ({ cluster, query }) => this.page(query, 'associations',
      [...cluster.podIdentities].map(([associationId, { namespace, serviceAccount }]) => ({ associationId, namespace, serviceAccount })))],
    'GET pod-identity-associations/*': ['DescribePodIdentityAssociation', ({ cluster, ids: [associationId] }) =>
      ({ association: { associationId, ...cluster.podIdentities.get(associationId) ?? notFound(associationId) } })],
    'GET access-entries': ['ListAccessEntries', ({ cluster, query }) => {
      cluster.requireEntries();
      const policy = query.get('associatedPolicyArn');
      const entries = [...cluster.entries.values()].filter((entry) => policy === null || entry.policies.has(policy));
      return this.page(query, 'accessEntries', entries.map((entry) => entry.principal.arn));
    }],
    'POST access-entries': ['CreateAccessEntry', ({ cluster, body, caller }) => {
      onlyKnown('CreateAccessEntry', body, ['principalArn', 'type', 'username', 'kubernetesGroups', 'tags', 'clientRequestToken']);
      if (/^EC2_/.test(body.type)) {
        this.iam.authorize(caller, 'iam:PassRole', body.principalArn);
      }
      checkTags(body.tags ?? {});
      return describeEntry(cluster, cluster.createEntry(body));
    }],
    'GET access-entries/*': ['DescribeAccessEntry', ({ cluster, ids }) => describeEntry(cluster, cluster.entry(ids[0]))],
    'POST access-entries/*': ['UpdateAccessEntry', ({ cluster, ids, body }) => {
      onlyKnown('UpdateAccessEntry', body, ['username', 'kubernetesGroups', 'clientRequestToken']);
      return describeEntry(cluster, cluster.updateEntry({ ...body, principalArn: ids[0] }));
    }],
    'DELETE access-entries/*': ['DeleteAccessEntry', ({ cluster, ids }) => cluster.deleteEntry(ids[0])],
    'GET access-entries/*/access-policies': ['ListAssociatedAccessPolicies', ({ cluster, ids, query }) =>
      this.page(query, 'associatedAccessPolicies', describePolicies(cluster.entry(ids[0])))],
    'POST access-entries/*/access-policies': ['AssociateAccessPolicy', ({ cluster, ids, body }) => {
      cluster.associate(ids[0], body.policyArn, body.accessScope);
      return { associatedAccessPolicy: describePolicies(cluster.entry(ids[0])).find((each) => each.policyArn === body.policyArn) };
    }],
    'DELETE access-entries/*/access-policies/*': ['DisassociateAccessPolicy', ({ cluster, ids }) => cluster.disassociate(ids[0], ids[1])],
  };

  public constructor(private readonly eks: Eks, private readonly iam: Iam) {}

  public route(request: HttpRequest, caller: Session): Operation {
    const { method, url: { pathname, searchParams: query } } = request;
    const body = request.body.length > 0 ? JSON.parse(request.body.toString()) : {};
    const [root, name, ...rest] = pathname.split('/').slice(1).map(decodeURIComponent);
    if (root === 'tags') {
      return this.tagOperation(method, name, body.tags, query.getAll('tagKeys'));
    }
    if (`${method} ${pathname}` === 'GET /access-policies') {
      const policies = POLICY_NAMES.map((each) => ({ name: each, arn: POLICY_PREFIX + each }));
      return operation('ListAccessPolicies', '*', () => this.page(query, 'accessPolicies', policies));
    }
    if (`${method} ${pathname}` === 'GET /addons/supported-versions') {
      const addon = { addonName: query.get('addonName'), addonVersions: addonVersions(query.get('kubernetesVersion')!) };
      return operation('DescribeAddonVersions', '*', () => ({ addons: [addon] }));
    }
    if (`${method} ${pathname}` === 'GET /clusters') {
      return operation('ListClusters', '*', () => this.page(query, 'clusters', [...this.eks.clusters.keys()]));
    }
    const route = this.routes[`${method} ${rest.map((segment, index) => index % 2 ? '*' : segment).join('/')}`];
    if (root !== 'clusters' || name === undefined || !route) {
      throw new NotModelled(`EKS's ${method} ${pathname}`);
    }
    const { environment } = this.eks;
    const ids = rest.filter((_, index) => index % 2);
    const resource = rest[0] === 'access-entries' && ids.length > 0
      ? this.eks.clusters.get(name)?.entries.get(ids[0].toLowerCase())?.arn ?? entryArn(name, ids[0], 'none', environment)
      : clusterArn(name, environment);
    return operation(route[0], resource, () => route[1]({ caller, query, body, ids, cluster: this.eks.cluster(name) }));
  }

  private tagOperation(method: string, arn: string, added: Record<string, string>, removed: string[]): Operation {
    const action = { GET: 'ListTagsForResource', POST: 'TagResource', DELETE: 'UntagResource' }[method]!;
    return operation(action, arn, () => {
      const resources = [...this.eks.clusters.values()].flatMap((cluster) => [cluster, ...cluster.entries.values()]);
      const resource = resources.find((each) => each.arn === arn);
      if (!resource) {
        throw new AwsError('NotFoundException', `No resource found for ARN: ${arn}`, 404);
      }
      const tags = Object.entries({ ...resource.tags, ...added }).filter(([key]) => !removed.includes(key));
      checkTags(Object.fromEntries(tags));
      if (Object.keys(added ?? {}).some((key) => /^aws:/i.test(key)) || (method !== 'GET' && Object.keys(added ?? removed).length === 0)) {
        throw new AwsError('BadRequestException', `The tags are not valid: ${JSON.stringify(added ?? removed)}`);
      }
      resource.tags = Object.fromEntries(tags);
      return method === 'GET' ? { tags: resource.tags } : {};
    });
  }

  private describeCluster(cluster: EksCluster): object {
    const { version, serviceIpv6Cidr, options: { serviceIpv4Cidr = '172.20.0.0/16' } } = cluster;
    return {
      name: cluster.name,
      arn: cluster.arn,
      createdAt: seconds(cluster.createdAt),
      version,
      status: this.isUpdating(cluster) ? 'UPDATING' : 'ACTIVE',
      endpoint: this.eks.plane.server,
      certificateAuthority: { data: Buffer.from(this.eks.plane.ca).toString('base64') },
      accessConfig: { authenticationMode: cluster.mode },
      kubernetesNetworkConfig: serviceIpv6Cidr ? { ipFamily: 'ipv6', serviceIpv6Cidr } : { ipFamily: 'ipv4', serviceIpv4Cidr },
      resourcesVpcConfig: { clusterSecurityGroupId: cluster.securityGroupId, endpointPublicAccess: true, publicAccessCidrs: ['0.0.0.0/0'] },
      tags: cluster.tags,
      ...cluster.settings,
    };
  }

  private changeMode({ cluster, body }: Input): object {
    onlyKnown('UpdateClusterConfig', body, ['accessConfig', 'clientRequestToken']);
    if (this.isUpdating(cluster)) {
      throw new AwsError('ResourceInUseException', 'Cannot update the cluster because it currently has an update in progress', 409);
    }
    const mode = body.accessConfig.authenticationMode;
    cluster.checkModeChange(mode);
    const update = { id: randomUUID(), status: 'InProgress', type: 'AccessConfigUpdate', errors: [] };
    this.updates.set(update.id, { cluster, update });
    setTimeout(() => {
      cluster.changeMode(mode);
      update.status = 'Successful';
    }, MODE_CHANGE_MS);
    return update;
  }

  private isUpdating(cluster: EksCluster): boolean {
    return [...this.updates.values()].some((each) => each.cluster === cluster && each.update.status === 'InProgress');
  }

  private page(query: URLSearchParams, field: string, items: unknown[]): object {
    const most = Number(query.get('maxResults') ?? 100);
    if (most < 1 || most > 100) {
      throw new AwsError('InvalidParameterException', 'maxResults must be between 1 and 100');
    }
    const start = Number(query.get('nextToken') ?? 0);
    const end = start + Math.min(most, this.eks.pageSize);
    return { [field]: items.slice(start, end), nextToken: end < items.length ? String(end) : undefined };
  }
}

function checkTags(tags: Record<string, string>): void {
  const all = Object.entries(tags);
  const wrong = all.find(([key, value]) => key.length > 128 || value.length > 256 || !/^[\p{L}\p{Z}\p{N}_.:/=+@-]*$/u.test(key + value));
  if (wrong || all.length > 50) {
    throw new AwsError('BadRequestException', `The tags are not valid: ${wrong?.join('=') ?? 'there are more than 50'}`);
  }
}

function operation(action: string, resource: string, run: () => object | void): Operation {
  return { action: `eks:${action}`, resource, run: () => ({ headers: { 'content-type': 'application/json' }, body: JSON.stringify(run() ?? {}) }) };
}

function describeEntry(cluster: EksCluster, { arn, principal, type, username, groups, tags, createdAt }: AccessEntry): object {
  const identity = { principalArn: principal.arn, type, username, kubernetesGroups: groups };
  return { accessEntry: { clusterName: cluster.name, accessEntryArn: arn, ...identity, tags, createdAt: seconds(createdAt) } };
}

function describePolicies(entry: AccessEntry): { policyArn: string }[] {
  return [...entry.policies].map(([policyArn, each]) => ({ policyArn, accessScope: each.scope, associatedAt: seconds(each.associatedAt) }));
}

function managedNames(cluster: EksCluster, fargate: boolean): string[] {
  return [...cluster.managed].filter(([, { type }]) => (type === 'FARGATE_LINUX') === fargate).map(([name]) => name);
}

function seconds(date: Date): number {
  return date.getTime() / 1000;
}

function notFound(name: string): never {
  throw new AwsError('ResourceNotFoundException', `Nothing found for name: ${name}.`, 404);
}
