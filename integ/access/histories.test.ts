/**
 * Random histories of deployments, failures, edits by hand and repeated or late events. The end state is always the last deployment's.
 *
 * HISTORY_SEEDS=1,2,3 runs others.
 */
import { RemovalPolicy } from 'aws-cdk-lib';
import { A, STAGES, Scenario, grant, importCluster } from './scenario';
import { AccessManagedCluster, AccessMechanism, AccessPolicy, KubernetesResources } from '../../src';
import { POLICY_PREFIX } from '../bed/aws/access-policies';
import { AWS_AUTH } from '../bed/aws/aws-auth';
import { DeploymentError } from '../bed/cloudformation';

const world = Scenario.forEachTest();
const SEEDS = (process.env.HISTORY_SEEDS ?? '1,2').split(',').map(Number);
const STEPS = 12;
const PEOPLE = ['alice', 'bob', 'carol'];
const ADMINS = 'eks-access:cluster-admins';
const CONFIG_MAPS = '/api/v1/namespaces/default/configmaps';
const REQUESTS = '/api/v1/namespaces/kube-system/configmaps/eks-access-requests';
const arnOf = (name: string) => `${A}:role/${name}`;

interface App {
  readonly rows: Record<string, 'admin' | 'dev' | undefined>;
  readonly entries: Record<'owned' | 'borrowed', 'View' | 'Edit' | undefined>;
  readonly objects: Record<string, string | undefined>;
}

const NOTHING: App = { rows: {}, entries: { owned: undefined, borrowed: undefined }, objects: {} };
const defined = (map: object) => Object.fromEntries(Object.entries(map).filter(([, value]) => value !== undefined));

class History {
  public readonly told: string[] = [];
  private app = NOTHING;
  /** Changes with each edit by hand, so that the next deployment repairs it. */
  private epoch = 0;
  private drifted = false;
  private recordWasLost = false;
  private ownedWasAdopted = false;
  private dumps: any[] = [];
  private readonly firstEvent = world.bed.cloudFormation.events.length;

  constructor(private state: number) {}

  public async step(): Promise<void> {
    const deployed = world.bed.cloudFormation.stacks.has('Main');
    await this.pick([
      () => this.deploy('as it should'),
      () => this.deploy('with each event twice'),
      () => this.deploy('among old events'),
      () => this.deploy('with a failure'),
      () => this.deploy('with a late event'),
      ...deployed && !this.drifted ? [() => this.editByHand()] : [],
    ])();
    for (let count = 0; count < 3; count++) {
      await this.redeliver();
    }
    if (!this.drifted) {
      await this.check();
    }
  }

  public async end(): Promise<void> {
    await this.deploy('as it should');
    await this.check();
    await world.destroy('Main', { onStep: () => this.redeliver() });
    this.app = NOTHING;
    await this.check();
  }

  private async deploy(how: string): Promise<void> {
    const app: App = {
      rows: Object.fromEntries(PEOPLE.map((name) => [name, this.pick(['admin', 'dev', undefined] as const)])),
      entries: { owned: this.pick(['View', 'Edit', undefined] as const), borrowed: this.pick(['View', 'Edit', undefined] as const) },
      objects: { one: this.pick(['a', 'b', undefined]), two: this.pick(['a', undefined]) },
    };
    this.told.push(`deploy ${how}: ${JSON.stringify(app)}`);
    let [countdown, when] = [this.pick([0, 1, 2]), this.pick(['before', 'after'] as const)];
    const options = {
      'with each event twice': { deliver: () => 'twice' as const },
      'among old events': { onStep: ({ type }) => (type.startsWith('Custom::') ? this.redeliver() : undefined) },
      'with a failure': { fail: ({ phase, type }) => (phase === 'deploy' && type.startsWith('Custom::') && countdown-- === 0 ? when : undefined) },
      'with a late event': {
        deliver: ({ RequestType, StackId }) => {
          const rollsBack = world.bed.cloudFormation.stack(StackId).status.includes('ROLLBACK');
          return RequestType !== 'Delete' && !rollsBack && countdown-- === 0 ? 'late' as const : undefined;
        },
      },
    }[how];
    try {
      await world.deploy(this.synth(app), { ...options, order: this.pick([1, 2, 3, 4, 5]) });
    } catch (error) {
      if (!(error instanceof DeploymentError) || error.reasons.length > 1 || !/test failed|did not receive/.test(error.reasons[0])) {
        throw error;
      }
      this.told.push('which was rolled back');
      return;
    }
    Object.assign(this, { app, drifted: false, ownedWasAdopted: this.ownedWasAdopted || app.entries.owned !== undefined });
    if (!this.recordWasLost) {
      this.dumps.push(await world.bed.plane.admin.get(AWS_AUTH));
    }
  }

  private synth({ rows, entries, objects }: App): string {
    return world.synth((stack) => {
      const main = stack('Main');
      const cluster = importCluster(main, { ...STAGES.dualRows, withAdminRole: false });
      grant(main, 'Anchor', cluster, arnOf('anchor'), { kubernetesGroups: ['anchor'] });
      for (const [name, level] of Object.entries(defined(rows))) {
        grant(main, name, cluster, arnOf(name), level === 'admin' ? { policies: [AccessPolicy.clusterAdmin()] } : { kubernetesGroups: ['dev'] });
      }
      const byEntries = AccessManagedCluster.fromClusterAttributes(main, 'ByEntries', {
        clusterName: cluster.clusterName, authenticationMode: cluster.authenticationMode, accessMechanism: AccessMechanism.ACCESS_ENTRIES,
      });
      for (const [name, level] of Object.entries(defined(entries))) {
        const removalPolicy = name === 'owned' ? RemovalPolicy.DESTROY : undefined;
        grant(main, name, byEntries, arnOf(name), { adopt: true, removalPolicy, policies: [AccessPolicy.of(`AmazonEKS${level}Policy`)] });
      }
      const manifests = Object.entries(defined(objects)).map(([name, value]) =>
        ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, labels: { history: String(this.epoch) } }, data: { value } }));
      if (manifests.length > 0) {
        new KubernetesResources(main, 'Objects', { cluster, manifests });
      }
    }, { 'cdk-eks-access:refresh': String(this.epoch) });
  }

  private async editByHand(): Promise<void> {
    const { admin } = world.bed.plane;
    const replaceAwsAuth = async ({ data, metadata: { annotations } }) => {
      const live = await admin.get(AWS_AUTH);
      expect((await admin.request('PUT', AWS_AUTH, { ...live, data, metadata: { ...live.metadata, annotations } })).status).toBe(200);
    };
    const edits = {
      'drop the record of owners': async () => {
        this.recordWasLost = true;
        await replaceAwsAuth({ data: await world.awsAuthData(), metadata: { annotations: {} } });
      },
      'empty mapRoles': async () => replaceAwsAuth({ ...await admin.get(AWS_AUTH), data: { mapRoles: '' } }),
      ...this.dumps.length > 0 && { 'apply an old dump': () => replaceAwsAuth(this.pick(this.dumps)) },
      ...this.app.entries.owned && { 'delete the owned entry': () => world.bed.eks.cluster('prod').deleteEntry(arnOf('owned')) },
      ...this.app.objects.one && { 'delete an object': () => admin.delete(`${CONFIG_MAPS}/one`) },
    };
    const [name, edit] = this.pick(Object.entries(edits));
    this.told.push(name);
    await edit();
    this.epoch++;
    this.drifted = true;
  }

  private async redeliver(): Promise<void> {
    const events = world.bed.cloudFormation.events.slice(this.firstEvent).slice(-this.pick([3, 10, 100]));
    if (events.length > 0) {
      const event = this.pick(events);
      this.told.push(`again: ${event.RequestType} ${event.LogicalResourceId} ${/Date=(\w+)/.exec(event.ResponseURL)![1]}`);
      await world.bed.cloudFormation.redeliver(event);
    }
  }

  private async check(): Promise<void> {
    const { admin } = world.bed.plane;
    const { roles } = await world.bed.authenticator.awsAuth();
    for (const name of PEOPLE) {
      const groups = roles.get(arnOf(name))?.groups;
      const wanted = { admin: [ADMINS], dev: ['dev'] }[this.app.rows[name]!];
      if (this.recordWasLost) {
        // Without the record, only the admins' group is known to be ours.
        expect([name, groups?.includes(ADMINS) ?? false]).toEqual([name, this.app.rows[name] === 'admin']);
        expect(groups ?? []).toEqual(expect.arrayContaining(wanted ?? []));
      } else {
        expect([name, groups]).toEqual([name, wanted]);
      }
    }
    const entryOf = (name: string) => world.bed.eks.cluster('prod').entries.get(arnOf(name));
    const policiesOf = (name: string) => entryOf(name) && [...entryOf(name)!.policies.keys()].map((arn) => /EKS(\w+)Policy/.exec(arn)![1]).join();
    expect({ owned: policiesOf('owned'), borrowed: policiesOf('borrowed') }).toEqual({
      owned: this.app.entries.owned ?? (this.ownedWasAdopted ? undefined : 'ClusterAdmin'),
      borrowed: this.app.entries.borrowed ?? 'ClusterAdmin',
    });
    const { items } = await admin.get(`${CONFIG_MAPS}?labelSelector=history`);
    expect(Object.fromEntries(items.map(({ metadata, data }) => [metadata.name, data.value]))).toEqual(defined(this.app.objects));

    // However long the history, there is one record for each resource.
    const records = await admin.get('/api/v1/namespaces/kube-system/secrets?labelSelector=eks-access.dev/stack');
    expect(records.items).toHaveLength(items.length > 0 ? 1 : 0);
    expect(Object.keys(entryOf('borrowed')!.tags).length).toBeLessThanOrEqual(this.app.entries.borrowed ? 4 : 0);
    const stacks = new Set(world.bed.cloudFormation.events.slice(this.firstEvent).map(({ StackId }) => StackId));
    expect(Object.keys((await admin.find(REQUESTS))?.data ?? {}).length).toBeLessThanOrEqual(1 + 2 * stacks.size);
  }

  private pick<T>(choices: readonly T[]): T {
    this.state = (this.state * 48_271) % 2_147_483_647;
    return choices[this.state % choices.length];
  }
}

test.each(SEEDS)('history %i', async (seed) => {
  const cluster = world.existingCluster('API_AND_CONFIG_MAP');
  await world.bed.plane.admin.request('DELETE', REQUESTS);
  [...PEOPLE, 'anchor'].forEach((name) => world.principal(`role/${name}`));
  for (const principalArn of ['owned', 'borrowed'].map((name) => world.principal(`role/${name}`))) {
    cluster.createEntry({ principalArn });
    cluster.associate(principalArn, `${POLICY_PREFIX}AmazonEKSClusterAdminPolicy`, { type: 'cluster' });
  }
  const history = new History(seed * 7919);
  try {
    for (let step = 0; step < STEPS; step++) {
      await history.step();
    }
    await history.end();
  } catch (error) {
    throw new Error(`${error.message}\n\nAfter:\n${history.told.join('\n')}`, { cause: error });
  }
}, 600_000);
