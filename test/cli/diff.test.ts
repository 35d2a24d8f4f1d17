import { RemovalPolicy, Stack } from 'aws-cdk-lib';
import * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import { CfnAccessEntry } from 'aws-cdk-lib/aws-eks';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { synth } from './assembly';
import { cli, json } from './run';
import {
  AccessEntryGrant, AccessEntryType, AccessMechanism, AccessPolicy, AccessPrincipal, AuthenticationMode, KubernetesResources, SelfManagedNodegroup,
} from '../../src';
import { A, ENV, existingCluster, importedRole, newCluster, role } from '../app';

const ADMIN = { policies: [AccessPolicy.clusterAdmin()] };
const EDIT = 'read and change Secrets, Pods, Deployments, ServiceAccounts and 18 more; run commands in pods; impersonate ServiceAccounts';
const { API, API_AND_CONFIG_MAP, CONFIG_MAP } = AuthenticationMode;

/** Grants on an existing cluster, by the role's name. */
const grants = (all: Record<string, object>, attributes = {}) => synth((stack) => {
  const cluster = existingCluster(stack('Main'), attributes);
  Object.entries(all).forEach(([name, options]) => cluster.grantAccess(name, { principal: role(name), ...options }));
});

async function hazards(before: string, after: string) {
  const { code, stderr, clusters } = await json('diff', before, after);
  expect(stderr).toBe('');
  const found = clusters.flatMap((cluster) => cluster.hazards).map(({ kind, message }) => `${kind}: ${message}`);
  expect(code).toBe(found.length > 0 ? 1 : 0);
  return found;
}

describe('who gains and loses what', () => {
  const before = grants({
    admin: ADMIN,
    leaver: { policies: [AccessPolicy.view()] },
    dev: { policies: [AccessPolicy.edit({ namespaces: ['dev-a', 'test'] })], kubernetesGroups: ['old'] },
    promoted: { policies: [AccessPolicy.view({ namespaces: ['web'] })] },
  });
  const after = grants({
    admin: ADMIN,
    joiner: { username: 'ci' },
    dev: { policies: [AccessPolicy.edit({ namespaces: ['dev-*'] })], kubernetesGroups: ['new'] },
    promoted: { policies: [AccessPolicy.view()] },
  });

  test('in words, where a right that a wider one includes is not lost', async () => {
    expect(await cli('diff', before, after)).toEqual({
      code: 0,
      stderr: '',
      stdout: `Cluster prod (111122223333, us-east-1)
  ~ ${A}:role/dev loses edit in namespace test and the group old; gains edit in namespace dev-* and the group new
      may now ${EDIT}; all in dev-*
      may no longer ${EDIT}; all in test
  - ${A}:role/leaver loses all access: view in the whole cluster
  + ${A}:role/joiner gains the username ci
  + ${A}:role/promoted gains view in the whole cluster
      may now read Pods, Deployments, ServiceAccounts, ConfigMaps and 21 more in the whole cluster
  Not read: the entries, rows, roles and bindings that the app does not declare, since it imports the cluster.

Access changes for 4 principals. 1 part was not read. No hazards.
`,
    });
  });

  test('as Markdown, with the hazards first', async () => {
    const { code, stdout } = await cli('diff', grants({ admin: ADMIN }), grants({ admin: {} }), '--format', 'markdown');
    expect(code).toBe(1);
    expect(stdout.split('\n\n')).toEqual([
      '## EKS access',
      'Access changes for 1 principal. 1 hazard.',
      '### Cluster `prod` (111122223333, us-east-1)',
      expect.stringMatching(/^> \[!CAUTION\]\n> \*\*last-admin:\*\* The last admin is removed: arn:aws:iam::111122223333:role\/admin\./),
      `| Principal | Change | Declared by |\n| --- | --- | --- |\n| \`${A}:role/admin\` | loses cluster-admin in the whole cluster | \`Main/Existing/admin\` |\n`,
    ]);
  });

  test('nothing, for the same app', async () => {
    expect(await cli('diff', before, before)).toMatchObject({ code: 0, stdout: "Nobody's access changes. No hazards.\n" });
  });

  test('a hazard that is allowed is still shown', async () => {
    expect(await cli('diff', before, grants({}), '--allow', 'mode-skipped,last-admin'))
      .toMatchObject({ code: 0, stdout: expect.stringContaining('Allowed (last-admin)') });
  });
});

describe('harmless', () => {
  test('one admin replaces another', async () => {
    expect(await hazards(grants({ first: ADMIN }), grants({ second: ADMIN }))).toEqual([]);
  });

  test('a grant is renamed, its role is written in another way, and the stack gets an env', async () => {
    const app = (id: string, env: object | undefined, principal: (stack: Stack) => AccessPrincipal) => synth((_, root) => {
      const main = new Stack(root, 'Main', { env });
      newCluster(main).grantAccess(id, { principal: principal(main), ...ADMIN });
    });
    const before = app('Old', undefined, (stack) => AccessPrincipal.fromRole(iam.Role.fromRoleName(stack, 'Role', 'admin')));
    expect((await cli('diff', before, app('New', ENV, () => role('admin')))).stdout).toBe("Nobody's access changes. No hazards.\n");
    expect(await hazards(before, app('New', undefined, () => role('admin'))))
      .toEqual([expect.stringMatching(/^entry-collision: .* if the stack's account is 111122223333/)]);
  });

  test('nodegroups go with their entry, or leave it to the others', async () => {
    const app = (shared: string[], own: string[]) => synth((stack) => {
      const main = stack('Main');
      const [cluster, nodes] = [existingCluster(main), importedRole(main, 'nodes')];
      shared.forEach((id) => new SelfManagedNodegroup(main, id, { cluster, role: nodes }));
      own.forEach((id) => new SelfManagedNodegroup(main, id, { cluster }));
    });
    const before = app(['A', 'B'], ['C']);
    expect([await hazards(before, app(['B'], [])), await hazards(before, app([], ['C']))]).toEqual([[], []]);
  });

  test('the last step of a migration also drops adminRole from a handler that stays', async () => {
    const app = (authenticationMode: AuthenticationMode) => synth((stack) => {
      const main = stack('Main');
      const adminRole = authenticationMode === API ? undefined : iam.Role.fromRoleArn(main, 'AdminRole', `${A}:role/deployer`);
      const cluster = newCluster(main, { authenticationMode, accessMechanism: AccessMechanism.ACCESS_ENTRIES, adminRole });
      new KubernetesResources(main, 'Team', { cluster, manifests: [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'team' } }] });
    });
    expect(await hazards(app(API_AND_CONFIG_MAP), app(API))).toEqual([]);
  });

  test('a node entry stops being adopted, and so stays', async () => {
    expect(await hazards(grants({ nodes: { type: AccessEntryType.EC2_LINUX, adopt: true } }), grants({}))).toEqual([]);
  });
});

describe('hazardous', () => {
  test.each<[string, object, object | undefined, RegExp]>([
    ['admin narrows to a namespace', ADMIN, { policies: [AccessPolicy.clusterAdmin({ namespaces: ['a'] })] }, /^last-admin: .*compare with --cluster/],
    ['the entry of nodes from elsewhere goes', { type: 'HYBRID_LINUX' }, undefined, /^nodes-lose-access: Any nodes that run outside this app/],
    ['adopt is switched on', {}, { adopt: true }, /^entry-collision: .* switches adopt on/],
    ['the entryId changes', { entryId: 'a' }, { entryId: 'b' }, /^entry-collision: .* its logical id changes from AccessEntryA\w+ to AccessEntryB/],
  ])('%s', async (_, before, after, expected) => {
    expect(await hazards(grants({ one: before }), grants(after ? { one: after } : {}))).toEqual([expect.stringMatching(expected)]);
  });

  test('the handler and the creator do not count as the admins that are left', async () => {
    const app = (admins: string[]) => synth((stack) => {
      const cluster = newCluster(stack('Main'), { authenticationMode: API_AND_CONFIG_MAP, accessMechanism: AccessMechanism.AWS_AUTH });
      ['dev', ...admins].forEach((name) => cluster.grantAccess(name, { principal: role(name), ...name !== 'dev' && ADMIN }));
    });
    expect(await hazards(app(['admin']), app([]))).toEqual([expect.stringMatching(/^last-admin: .*Only .*creator.* would be left/)]);
  });

  test("a plain entry's type is written out", async () => {
    const app = (type?: string) => synth((stack) => new CfnAccessEntry(stack('Main'), 'Entry', { clusterName: 'prod', principalArn: `${A}:role/a`, type }));
    expect(await hazards(app(), app('STANDARD'))).toEqual([expect.stringMatching(/^entry-collision: .* from none to STANDARD/)]);
  });

  test("a node's entry moves to a stack that is deployed later", async () => {
    const app = (moved: boolean) => synth((stack) => {
      const [main, later] = [stack('Main'), stack('Next')];
      const cluster = existingCluster(main);
      new AccessEntryGrant(moved ? later : main, 'Nodes', { cluster, principal: role('nodes'), type: AccessEntryType.EC2_LINUX });
    });
    expect(await hazards(app(false), app(true))).toEqual([
      expect.stringMatching(/^nodes-lose-access: .* when Main is deployed\. They would get it back only with Next/),
      expect.stringMatching(/^entry-collision: .* It is gone between the two deployments/),
    ]);
  });

  test('nodes get a new instance profile, and only a rolling update takes the old ones away', async () => {
    const app = (name: string, rolls: boolean) => synth((stack) => {
      const main = stack('Main');
      const instanceProfile = iam.InstanceProfile.fromInstanceProfileName(main, 'Profile', name);
      const { autoScalingGroup } = new SelfManagedNodegroup(main, 'Nodes', { cluster: existingCluster(main), role: importedRole(main, name), instanceProfile });
      if (!rolls) {
        (autoScalingGroup.node.defaultChild as autoscaling.CfnAutoScalingGroup).cfnOptions.updatePolicy = undefined;
      }
    });
    expect(await hazards(app('old', true), app('new', true))).toEqual([]);
    expect(await hazards(app('old', false), app('new', false))).toEqual([expect.stringMatching(/^nodes-lose-access: The running nodes of Main\/Nodes/)]);
  });

  test('a cluster leaves the app, unless it is retained', async () => {
    const app = (removalPolicy?: RemovalPolicy) => synth((stack) => newCluster(stack('Main'), { removalPolicy }));
    const empty = synth((stack) => stack('Main'));
    expect([await hazards(app(), empty), await hazards(app(RemovalPolicy.RETAIN), empty)]).toEqual([[expect.stringMatching(/^cluster-deleted/)], []]);
  });

  test.each([
    [{ clusterName: 'renamed' }, 'Name'],
    [{ serviceIpv4Cidr: '10.100.0.0/16' }, 'KubernetesNetworkConfig.ServiceIpv4Cidr'],
  ])('%j replaces the cluster', async (change, property) => {
    const app = (props: object) => synth((stack) => newCluster(stack('Main'), { clusterName: 'prod', ...props }));
    expect(await hazards(app({}), app(change))).toEqual([expect.stringContaining(`cluster-replaced: ${property} cannot change in place`)]);
  });

  test('a cluster with a generated name moves to another construct path', async () => {
    const app = (id: string) => synth((stack) => newCluster(new Construct(stack('Main'), id) as Stack, { vpc: undefined }));
    expect(await hazards(app('A'), app('B'))).toEqual([expect.stringMatching(/^cluster-replaced: The cluster's stack or logical id changes/)]);
  });
});

describe('a note', () => {
  const notes = async (before: string, after: string) => {
    expect(await hazards(before, after)).toEqual([]);
    return (await json('diff', before, after)).clusters[0].notes;
  };

  test('says that an app cannot take an imported cluster out of CONFIG_MAP, and that its admins are interrupted', async () => {
    const app = (authenticationMode: AuthenticationMode) => synth((stack) => {
      const main = stack('Main');
      existingCluster(main, { authenticationMode, adminRole: importedRole(main, 'deployer') }).grantAccess('Admin', { principal: role('admin'), ...ADMIN });
    });
    expect(await notes(app(CONFIG_MAP), app(API)))
      .toEqual([expect.stringMatching(/^Refused for a moment.*role\/admin/), expect.stringContaining('CONFIG_MAP mode, which refuses access entries')]);
  });

  test('says that a stack which leaves the app stays deployed', async () => {
    expect(await notes(grants({ dev: {} }), synth((stack) => stack('Other')))).toEqual([expect.stringContaining('cdk deploy leaves Main in place')]);
  });
});
