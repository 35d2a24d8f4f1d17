import { parse, stringify } from 'yaml';
import { AWS_AUTH } from './aws-auth';
import { ClusterOptions, EksCluster, NODE_IDENTITIES } from './eks-cluster';
import { Iam } from './iam';
import { AwsError, Environment, HOME } from './service';
import { ControlPlane } from '../control-plane';
import { eventually } from '../eventually';

/** The account's clusters. The one control plane serves them all, so they share their Kubernetes objects. */
export class Eks {
  public readonly clusters = new Map<string, EksCluster>();
  /** How long a new entry or policy association takes to reach the authenticator. */
  public propagationMs = 0;
  /** Small, so that a caller that reads one page is caught. */
  public pageSize = 3;

  public constructor(private readonly iam: Iam, public readonly plane: ControlPlane, public readonly environment: Environment = HOME) {}

  public addCluster(options: ClusterOptions): EksCluster {
    if (this.clusters.has(options.name)) {
      throw new AwsError('ResourceInUseException', `Cluster already exists with name: ${options.name}`, 409);
    }
    const cluster = new EksCluster(this.iam, options, this.environment);
    this.clusters.set(options.name, cluster);
    return cluster;
  }

  public cluster(name: string): EksCluster {
    const cluster = this.clusters.get(name);
    if (!cluster) {
      throw new AwsError('ResourceNotFoundException', `No cluster found for name: ${name}.`, 404);
    }
    return cluster;
  }

  /** A managed nodegroup or, with the type `FARGATE_LINUX`, a Fargate profile. EKS authorizes its role in every way that the mode has. */
  public async addManagedCompute(cluster: EksCluster, name: string, roleArn: string, type: string = 'EC2_LINUX'): Promise<void> {
    cluster.managed.set(name, { roleArn, type, version: cluster.version });
    cluster.addManagedEntries();
    const { username, groups } = NODE_IDENTITIES[type];
    await this.writeRow(cluster, roleArn, { username, groups: ['system:bootstrappers', ...groups] });
  }

  /** The role's row goes with its last managed user, whoever else needs it. Its entry stays. */
  public async removeManagedCompute(cluster: EksCluster, name: string): Promise<void> {
    const { roleArn } = cluster.managed.get(name)!;
    cluster.managed.delete(name);
    if (![...cluster.managed.values()].some((each) => each.roleArn === roleArn)) {
      await this.writeRow(cluster, roleArn);
    }
  }

  private async writeRow(cluster: EksCluster, roleArn: string, identity?: object): Promise<void> {
    if (cluster.mode === 'API') {
      return;
    }
    const rolearn = roleArn.replace(/:role\/.*\//, ':role/');
    const { admin } = this.plane;
    await eventually(async () => {
      const map = await admin.find(AWS_AUTH) ?? await admin.post('/api/v1/namespaces/kube-system/configmaps', { metadata: { name: 'aws-auth' } });
      const others = (parse(map.data?.mapRoles || '[]', { schema: 'failsafe' }) as any[]).filter((row) => row.rolearn !== rolearn);
      const mapRoles = stringify(identity ? [...others, { rolearn, ...identity }] : others);
      await admin.put(AWS_AUTH, { ...map, data: { ...map.data, mapRoles } });
    });
  }
}
