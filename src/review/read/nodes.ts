/** Reads each kind of nodes: their role, and what they are made from, so that a diff can tell when they are replaced. */
import { qualifiedKind } from './objects';
import { ResolvedApp, StackResource } from './resolve';
import { Json, fingerprint, list } from './template';
import { CONSTRUCT_IDS } from '../../contract/assembly';
import { Nodegroup, groupBy } from '../model/access';

const GROUP_RESOURCE = new RegExp(`(/${CONSTRUCT_IDS.nodegroupGroup})?/ASG$`);
const LAUNCHERS = /^AWS::(EC2::LaunchTemplate|AutoScaling::LaunchConfiguration)$/;
const NODE_CLASSES = ['EC2NodeClass.karpenter.k8s.aws', 'NodeClass.eks.amazonaws.com'];
const ROLLED_BY = ['Version', 'ReleaseVersion', 'LaunchTemplate'];
const MANAGED_CREATE_ONLY = ['AmiType', 'CapacityType', 'DiskSize', 'InstanceTypes', 'NodeRole', 'NodegroupName', 'RemoteAccess', 'Subnets'];

type Launch = Pick<Nodegroup, 'madeFrom' | 'image' | 'floats' | 'version'>;

export class NodeReader {
  private byRef?: Map<string, StackResource[]>;

  constructor(private readonly app: ResolvedApp) {}

  /** @param declaredRole the role, if its instance profile is not in the app */
  public selfManaged(resource: StackResource, properties: Json, declaredRole: () => string | undefined): Nodegroup | undefined {
    const { LaunchTemplate, MixedInstancesPolicy, LaunchConfigurationName, VPCZoneIdentifier, PlacementGroup } = properties;
    const specification = LaunchTemplate ?? MixedInstancesPolicy?.LaunchTemplate?.LaunchTemplateSpecification;
    const launcher = this.find(LAUNCHERS, specification?.LaunchTemplateId ?? LaunchConfigurationName);
    const data = propertiesOf(launcher);
    const profile = (data?.LaunchTemplateData ?? data)?.IamInstanceProfile;
    const instanceProfile: string | undefined = (profile?.Arn ?? profile?.Name ?? profile)?.split('/').pop();
    const roleName = propertiesOf(this.find(/^AWS::IAM::InstanceProfile$/, instanceProfile))?.Roles?.[0];
    const roleArn = roleName ? roleOf(resource, roleName) : declaredRole();
    if (!roleArn) {
      return undefined;
    }
    const { AutoScalingRollingUpdate, AutoScalingReplacingUpdate, AutoScalingInstanceRefresh } = resource.UpdatePolicy ?? {};
    const launch = launchOf(launcher);
    const name = resource.scope.resolve({ Ref: resource.logicalId });
    const hooks = [...list(properties.LifecycleHookSpecificationList), ...(this.index.get(`hook ${name}`) ?? []).map(propertiesOf)];
    return {
      ...resource.origin,
      ...launch,
      kind: 'self-managed',
      constructs: [resource.origin.constructs[0].replace(GROUP_RESOURCE, '')],
      roleArn,
      instanceProfile,
      rolls: Boolean(AutoScalingRollingUpdate ?? AutoScalingReplacingUpdate?.WillReplace ?? AutoScalingInstanceRefresh),
      drains: hooks.some(({ LifecycleTransition }) => /TERMINATING/.test(LifecycleTransition)),
      madeFrom: { ...launch.madeFrom, ...fingerprints({ LaunchTemplate, MixedInstancesPolicy, VPCZoneIdentifier, PlacementGroup }) },
      createOnly: fingerprints({ AutoScalingGroupName: properties.AutoScalingGroupName }),
    };
  }

  public managed(resource: StackResource, properties: Json): Nodegroup {
    const pick = (test: (name: string) => boolean): Record<string, string> =>
      fingerprints(Object.fromEntries(Object.entries(properties).filter(([name]) => test(name))));
    // A group follows its launch template only if it names the latest version.
    const follows = JSON.stringify(resource.Properties.LaunchTemplate?.Version ?? '').includes('LatestVersionNumber');
    const launch = follows ? launchOf(this.find(LAUNCHERS, properties.LaunchTemplate.Id)) : undefined;
    return {
      ...resource.origin,
      ...launch,
      kind: 'managed',
      roleArn: properties.NodeRole,
      version: properties.Version ?? launch?.version,
      rolls: true,
      drains: true,
      isNamed: properties.NodegroupName !== undefined,
      madeFrom: { ...launch?.madeFrom, ...pick((name) => ROLLED_BY.includes(name)) },
      createOnly: pick((name) => MANAGED_CREATE_ONLY.includes(name)),
      settings: pick((name) => ![...ROLLED_BY, ...MANAGED_CREATE_ONLY, 'ForceUpdateEnabled'].includes(name)),
    };
  }

  private find(types: RegExp, ref: string | undefined): StackResource | undefined {
    return this.index.get(String(ref))?.find(({ Type }) => types.test(Type));
  }

  /** Launchers and profiles by what a `Ref` gives for them, and hooks by their group. */
  private get index(): Map<string, StackResource[]> {
    return this.byRef ??= groupBy(
      this.app.resources.filter(({ Type }) => LAUNCHERS.test(Type) || /::(InstanceProfile|LifecycleHook)$/.test(Type)),
      ({ Type, scope, logicalId, Properties }) =>
        (Type.endsWith('Hook') ? `hook ${scope.resolve(Properties?.AutoScalingGroupName)}` : scope.resolve({ Ref: logicalId })));
  }
}

export function fargateProfile({ origin }: StackResource, roleArn: string, { Tags: _, ...properties }: Json): Nodegroup {
  const isNamed = properties.FargateProfileName !== undefined;
  return { ...origin, kind: 'Fargate', roleArn, rolls: true, drains: true, isNamed, madeFrom: {}, createOnly: fingerprints(properties) };
}

export function autoModeNodes({ origin }: StackResource, roleArn: string): Nodegroup {
  return { ...origin, kind: 'Auto Mode', roleArn, rolls: true, drains: true, madeFrom: {} };
}

/** A node class or a node pool, of Karpenter or of Auto Mode. A pool has no role until `withNodeClasses` has found its class. */
export function nodeObjectOf(resource: StackResource, manifest: Json): Nodegroup[] {
  const { kind, metadata: { name }, spec } = manifest;
  const type = qualifiedKind(manifest);
  const isPool = type === 'NodePool.karpenter.sh';
  if (!isPool && !(NODE_CLASSES.includes(type) && typeof spec?.role === 'string')) {
    return [];
  }
  const nodeClass = isPool ? spec?.template?.spec?.nodeClassRef ?? {} : { kind, name };
  return [{
    ...resource.origin,
    // An object is the same whichever construct declares it.
    resource: `${kind} ${name}`,
    kind: nodeClass.kind === 'NodeClass' ? 'Auto Mode' : 'Karpenter',
    nodeClass: `${nodeClass.kind} ${nodeClass.name}`,
    roleArn: isPool ? '' : roleOf(resource, spec.role),
    rolls: true,
    drains: true,
    madeFrom: fingerprints({ [kind]: isPool ? spec?.template : spec }),
  }];
}

/** A pool's nodes drift when the pool or its class changes. A class stands for its nodes only if the app has none of its pools. */
export function withNodeClasses(groups: Nodegroup[]): Nodegroup[] {
  const classes = new Map(groups.filter(({ resource, nodeClass }) => resource === nodeClass).map((group) => [group.resource, group]));
  const pools = groups.filter(({ resource, nodeClass }) => nodeClass !== undefined && resource !== nodeClass);
  const builtIn = groups.find(({ kind, nodeClass }) => kind === 'Auto Mode' && nodeClass === undefined);
  return [
    ...groups.filter((group) => !pools.includes(group) && !pools.some(({ nodeClass }) => nodeClass === group.resource)),
    ...pools.map((pool) => {
      const source = classes.get(pool.nodeClass) ?? (pool.nodeClass === 'NodeClass default' ? builtIn : undefined);
      return { ...pool, roleArn: source?.roleArn ?? '', madeFrom: { ...source?.madeFrom, ...pool.madeFrom } };
    }),
  ];
}

function launchOf(launcher: StackResource | undefined): Launch {
  const properties = propertiesOf(launcher);
  if (!launcher || !properties) {
    return { madeFrom: {} };
  }
  const { LaunchTemplateData, ...rest } = properties;
  const { ImageId, ...data } = LaunchTemplateData ?? rest;
  const written = (launcher.Properties.LaunchTemplateData ?? launcher.Properties).ImageId;
  const parameter = launcher.scope.source.template.Parameters?.[written?.Ref];
  const latest = parameter?.Type?.startsWith('AWS::SSM::') ? parameter.Default : /^\{\{resolve:ssm:([^:]*)\}\}$/.exec(ImageId)?.[1];
  const image: string | undefined = latest ?? ImageId;
  return {
    image,
    floats: latest !== undefined,
    version: /(?:optimized-ami\/|aws-k8s-|EKS_Optimized-)(1\.\d+)/.exec(image ?? '')?.[1],
    madeFrom: fingerprints({ ...data, ImageId: image, ...LaunchTemplateData && rest.TagSpecifications && { Tags: rest.TagSpecifications } }),
  };
}

function roleOf({ scope }: StackResource, name: string): string {
  return `arn:${scope.partition}:iam::${scope.account}:role/${name}`;
}

function propertiesOf(resource: StackResource | undefined): Json {
  return resource?.scope.resolve(resource.Properties);
}

function fingerprints(values: Record<string, unknown>): Record<string, string> {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined).map(([name, value]) => [name, fingerprint(value)]));
}
