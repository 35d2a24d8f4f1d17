import { Annotations, CfnOutput, CfnParameter, CfnResource, Fn, NestedStack, Stack, Stage, Tags } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import fc from 'fast-check';
import { AccessEntryGrant, AccessEntryType, AccessMechanism, AccessPolicy, AccessPrincipal, AuthenticationMode, GrantOptions } from '../../src';
import {
  A, ENTRY, ENV, existingCluster, flatten, importedRole, newApp, newCluster, newStack, only, policiesOf, properties, resources, role, warningIds,
} from '../app';

function granted(...grants: Partial<GrantOptions>[]) {
  const stack = newStack();
  const cluster = existingCluster(stack);
  grants.forEach((options, index) => new AccessEntryGrant(stack, `Grant${index}`, { cluster, principal: role('dev'), ...options }));
  return stack;
}

describe('an entry', () => {
  test('may have groups and a username, and no policy', () => {
    const stack = granted({ kubernetesGroups: ['dev'], username: 'dev:{{SessionName}}' });
    expect(only(stack, ENTRY).Properties).toEqual({
      ClusterName: 'prod', PrincipalArn: `${A}:role/dev`, Type: 'STANDARD', KubernetesGroups: ['dev'], Username: 'dev:{{SessionName}}',
    });
    expect(Object.keys(Template.fromStack(stack).toJSON().Resources)).toHaveLength(1);
  });

  test.each(Object.values(AccessEntryType))('of type %s has no empty fields', (type) => {
    expect(only(granted({ type }), ENTRY).Properties).toEqual({ ClusterName: 'prod', PrincipalArn: `${A}:role/dev`, Type: type });
  });

  test('has each policy with its scope', () => {
    const policies = [
      AccessPolicy.view({ namespaces: ['default', 'dev-*'] }), AccessPolicy.edit(), AccessPolicy.admin(), AccessPolicy.adminView(),
      AccessPolicy.clusterAdmin(), AccessPolicy.of('arn:aws:eks::aws:cluster-access-policy/AmazonEKSSecretReaderPolicy', { namespaces: ['a'] }),
    ];
    expect(policiesOf(only(granted({ policies }), ENTRY).Properties))
      .toEqual(['Admin: *', 'AdminView: *', 'ClusterAdmin: *', 'Edit: *', 'SecretReader: a', 'View: default,dev-*']);
  });

  test('of type EC2 takes policies', () => {
    const stack = granted({ type: AccessEntryType.EC2, policies: [AccessPolicy.of('AmazonEKSAutoNodePolicy')] });
    expect(policiesOf(only(stack, ENTRY).Properties)).toEqual(['AutoNode: *']);
  });

  test.each(['role/team/ci/runner', 'user/team/bob', 'role/service-role/build'])('keeps the path of %s', (resource) => {
    expect(only(granted({ principal: AccessPrincipal.fromArn(`${A}:${resource}`) }), ENTRY).Properties.PrincipalArn).toBe(`${A}:${resource}`);
  });

  test.each([
    ['aws-cn', 'cn-north-1'], ['aws-us-gov', 'us-gov-west-1'], ['aws-iso', 'us-iso-east-1'], ['aws-iso-b', 'us-isob-east-1'],
    ['aws-iso-e', 'eu-isoe-west-1'], ['aws-iso-f', 'us-isof-south-1'], ['aws-eusc', 'eusc-de-east-1'],
  ])('works in %s', (partition, region) => {
    const stack = new Stack(newApp(), 'Stack', { env: { ...ENV, region } });
    const arn = `arn:${partition}:iam::111122223333:role/dev`;
    existingCluster(stack).grantAccess('Dev', { principal: AccessPrincipal.fromArn(arn), policies: [AccessPolicy.view()] });
    const entry = only(stack, ENTRY).Properties;
    expect(entry.PrincipalArn).toBe(arn);
    expect(entry.AccessPolicies[0].PolicyArn['Fn::Join'][1]).toContainEqual({ Ref: 'AWS::Partition' });
  });

  test("gets the stack's tags only if it is STANDARD, and its own either way", () => {
    const stack = granted(
      { principal: role('a'), tags: { own: '1' } },
      { principal: role('b'), type: AccessEntryType.EC2_LINUX },
      { principal: role('c'), type: AccessEntryType.EC2_LINUX, tags: { own: '1' } },
    );
    Tags.of(stack).add('team', 'x');
    expect(properties(stack, ENTRY).map((entry) => entry.Tags?.map((tag) => tag.Key))).toEqual([['own', 'team'], undefined, ['own']]);
  });

  test('is what a dependant of the grant waits for, and its ARN is an attribute', () => {
    const stack = newStack();
    const grant = existingCluster(stack).grantAccess('Dev', { principal: role('dev') });
    new CfnResource(stack, 'After', { type: 'Test::After::Grant' }).node.addDependency(grant);
    new CfnOutput(stack, 'Arn', { value: grant.accessEntryArn });
    const { id } = only(stack, ENTRY);
    expect(only(stack, 'Test::After::Grant').DependsOn).toEqual([id]);
    expect(Template.fromStack(stack).toJSON().Outputs.Arn.Value).toEqual({ 'Fn::GetAtt': [id, 'AccessEntryArn'] });
  });

  test("does not change with the caller's arrays", () => {
    const groups = ['a'];
    const namespaces = ['a'];
    const stack = granted({ kubernetesGroups: groups, policies: [AccessPolicy.view({ namespaces })] });
    groups.push('b');
    namespaces.push('b');
    const entry = only(stack, ENTRY).Properties;
    expect([entry.KubernetesGroups, policiesOf(entry)]).toEqual([['a'], ['View: a']]);
  });
});

describe('synth refuses', () => {
  const arn = (text: string) => ({ principal: AccessPrincipal.fromArn(text) });
  const node = { type: AccessEntryType.EC2_LINUX };
  test.each<[string, Partial<GrantOptions>, RegExp]>([
    ['what is no ARN', arn('not-an-arn'), /'not-an-arn' is not an ARN.*role\/name/],
    ['a session', arn('arn:aws:sts::111122223333:assumed-role/dev/me'), /STS session.*role's own ARN/],
    ['a group', arn(`${A}:group/devs`), /IAM group.*Grant a role/],
    ['an instance profile', arn(`${A}:instance-profile/n`), /instance profile.*role inside it/],
    ['a wildcard', arn(`${A}:role/dev-*`), /wildcard/],
    ['a short account id', arn('arn:aws:iam::123:role/dev'), /account id '123'.*12 digits/],
    ['a trailing space', arn(`${A}:role/dev `), /invalid name/],
    ['an unknown partition', arn('arn:amazon:iam::111122223333:role/dev'), /unknown partition 'amazon'/],
    ['another partition', arn('arn:aws-cn:iam::111122223333:role/dev'), /another partition.*of aws/],
    ['a service-linked role', arn(`${A}:role/aws-service-role/eks.amazonaws.com/R`), /service-linked.*Remove/],
    ['an SSO role without its path', arn(`${A}:role/AWSReservedSSO_Admin_0123456789abcdef`), /without its path.*permission set/],
    ['system:masters', { kubernetesGroups: ['system:masters'] }, /'system:masters'.*clusterAdmin\(\)/],
    ['a node group', { kubernetesGroups: ['system:nodes'] }, /'system:nodes'.*EC2_LINUX/],
    ...['eks:', 'aws:', 'amazon:', 'iam:'].flatMap((prefix): [string, Partial<GrantOptions>, RegExp][] => [
      [`a group under ${prefix}`, { kubernetesGroups: [`${prefix}x`] }, new RegExp(`'${prefix}x'.*reserve.*another name`)],
      [`a username under ${prefix}`, { username: `${prefix}x` }, new RegExp(`'${prefix}x'.*reserve.*another name`)],
    ]),
    ['a session name with no colon', { username: 'dev-{{SessionName}}' }, /'dev-{{SessionName}}' needs a colon/],
    ['a raw session name with a late colon', { username: '{{SessionNameRaw}}:dev' }, /needs a colon/],
    ['an empty username', { username: '' }, /username is empty/],
    ['an empty group', { kubernetesGroups: [''] }, /group is empty/],
    ['a string for a list', { kubernetesGroups: 'dev' as any }, /"dev" is not a list/],
    ['policies for a node', { ...node, policies: [AccessPolicy.view()] }, /EC2_LINUX takes no access policies/],
    ['groups for a node', { type: AccessEntryType.FARGATE_LINUX, kubernetesGroups: ['a'] }, /FARGATE_LINUX takes no Kubernetes groups/],
    ['a username for a node', { type: AccessEntryType.EC2, username: 'a' }, /EC2 takes no username/],
    ['a user as a node', { ...node, ...arn(`${A}:user/bob`) }, /needs a role/],
    ['a node in another account', { ...node, ...arn('arn:aws:iam::444455556666:role/n') }, /cluster's account.*111122223333/],
    ['an unknown type', { type: 'EC2_Windows' as any }, /'EC2_Windows' is not a type.*EC2_WINDOWS/],
    ['an IAM policy', { policies: [AccessPolicy.of('arn:aws:iam::aws:policy/AdministratorAccess')] }, /not an EKS access policy/],
    ["another partition's policy", { policies: [AccessPolicy.of('arn:aws-cn:eks::aws:cluster-access-policy/P')] }, /another partition/],
    ['no namespaces', { policies: [AccessPolicy.view({ namespaces: [] })] }, /empty list of namespaces/],
    ['two namespaces in one string', { policies: [AccessPolicy.view({ namespaces: ['a,b'] })] }, /'a,b', which no namespace/],
    ['21 policies', { policies: Array.from({ length: 21 }, (_, i) => AccessPolicy.of(`P${i}`)) }, /21 access policies.*holds 20/],
    ['a reserved tag', { tags: { 'aws:x': 'y' } }, /tag 'aws:x' is invalid/],
    ['a whole account', { principal: AccessPrincipal.fromAccount('111122223333') }, /whole account.*AWS_AUTH/],
    ['an opaque token', arn(Fn.importValue('Role')), /only at deploy time.*entryId/],
    ['a token for the account', arn(`arn:aws:iam::${Fn.importValue('Account')}:role/dev`), /only at deploy time.*entryId/],
    ['a string for a principal', { principal: `${A}:role/dev` as any }, /not an AccessPrincipal/],
    ['a bad permission set', { principal: AccessPrincipal.fromPermissionSet('a b') }, /'a b' is not the name of a permission set/],
  ])('%s', (_, options, message) => {
    expect(() => granted(options)).toThrow(new RegExp(`^Stack/Grant0: .*${message.source}`));
  });

  test('a service-linked role whose name is a token', () => {
    expect(() => granted({ ...arn(`${A}:role/aws-service-role/x/${Fn.importValue('Name')}`), entryId: 'x' })).toThrow(/service-linked/);
  });

  test('nothing that EKS takes', () => {
    const stack = granted({ ...arn('arn:aws:iam::444455556666:user/bob'), kubernetesGroups: ['sts:x'], username: 'a:b-{{SessionNameRaw}}' });
    expect(only(stack, ENTRY).Properties.KubernetesGroups).toEqual(['sts:x']);
    expect(warningIds(stack)).toEqual([]);
  });
});

describe('a warning', () => {
  test.each<[string, Partial<GrantOptions>]>([
    ['rootPrincipal', { principal: AccessPrincipal.fromArn(`${A}:root`) }],
    ['unknownPolicy', { policies: [AccessPolicy.of('AmazonEKSVeiwPolicy')] }],
    ['servicePolicy', { policies: [AccessPolicy.of('AmazonEKSComputePolicy')] }],
  ])('%s can be acknowledged', (id, options) => {
    expect(warningIds(granted(options))).toEqual([id]);
    const quiet = granted(options);
    Annotations.of(quiet).acknowledgeWarning(`cdk-eks-access:${id}`);
    expect(warningIds(quiet)).toEqual([]);
  });

  test('says when a stack with no account may name one role twice', () => {
    const stack = new Stack(newApp(), 'Stack');
    const cluster = existingCluster(stack);
    cluster.grantAccess('A', { principal: role('dev') });
    cluster.grantAccess('B', { principal: AccessPrincipal.fromRole(iam.Role.fromRoleName(stack, 'Role', 'dev')) });
    expect(warningIds(stack)).toEqual(['possiblySamePrincipal']);
  });
});

describe('grants for one principal', () => {
  test('unite groups and namespaces, and cluster scope absorbs namespaces', () => {
    const entry = only(granted(
      { kubernetesGroups: ['b', 'a'], policies: [AccessPolicy.view({ namespaces: ['y'] }), AccessPolicy.edit({ namespaces: ['x'] })] },
      { kubernetesGroups: ['a', 'c'], policies: [AccessPolicy.view({ namespaces: ['x', 'y'] }), AccessPolicy.edit()], username: 'dev' },
      { policies: [AccessPolicy.of('arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy', { namespaces: ['z'] })] },
    ), ENTRY).Properties;
    expect([entry.KubernetesGroups, entry.Username, policiesOf(entry)]).toEqual([['a', 'b', 'c'], 'dev', ['Edit: *', 'View: x,y,z']]);
  });

  test.each<[string, Partial<GrantOptions>, Partial<GrantOptions>]>([
    ['type', { type: AccessEntryType.EC2_LINUX }, {}],
    ['username', { username: 'a' }, { username: 'b' }],
    ['entryId', { entryId: 'a' }, { entryId: 'b' }],
    ['IAM path', { principal: role('a/dev') }, { principal: role('b/dev') }],
    ['value of the tag k', { tags: { k: 'a' } }, { tags: { k: 'b' } }],
  ])('may not differ in %s', (what, first, second) => {
    expect(() => granted(first, second)).toThrow(new RegExp(`^Stack/Grant1: .* its ${what} is '.*' here but '.*' in Stack/Grant0`));
  });

  test('merge however the role is written, and the entry refers to the role itself', () => {
    const stack = newStack();
    const cluster = existingCluster(stack);
    const created = new iam.Role(stack, 'Created', { assumedBy: new iam.AccountRootPrincipal(), roleName: 'Dev', path: '/team/' });
    [AccessPrincipal.fromRole(iam.Role.fromRoleName(stack, 'ByName', 'dev')), role('team/DEV'), AccessPrincipal.fromRole(created)]
      .forEach((principal, index) => cluster.grantAccess(`G${index}`, { principal, kubernetesGroups: [`g${index}`] }));
    const entry = only(stack, ENTRY);
    expect(entry.Properties).toMatchObject({ PrincipalArn: stack.resolve(created.roleArn), KubernetesGroups: ['g0', 'g1', 'g2'] });
    expect(entry.id).toBe(only(granted({}), ENTRY).id);
  });

  test('keep the spelling that has the path', () => {
    expect(only(granted({}, { principal: role('team/dev') }), ENTRY).Properties.PrincipalArn).toBe(`${A}:role/team/dev`);
  });

  test('merge for a generated name', () => {
    const stack = newStack();
    const cluster = existingCluster(stack);
    const user = new iam.User(stack, 'Bob');
    const ci = new iam.Role(stack, 'Ci', { assumedBy: new iam.AccountRootPrincipal() });
    [
      AccessPrincipal.fromUser(user), AccessPrincipal.fromArn(user.userArn), AccessPrincipal.fromRole(ci),
      AccessPrincipal.fromRole(ci.withoutPolicyUpdates()), AccessPrincipal.fromRole(iam.Role.fromRoleName(stack, 'Again', ci.roleName)),
    ].forEach((principal, index) => cluster.grantAccess(`G${index}`, { principal }));
    expect(properties(stack, ENTRY).map((entry) => entry.PrincipalArn)).toEqual(stack.resolve([user.userArn, ci.roleArn]));
  });

  test('stay apart for another account or kind', () => {
    const others = [`${A}:user/dev`, 'arn:aws:iam::444455556666:role/dev'].map((arn) => ({ principal: AccessPrincipal.fromArn(arn) }));
    expect(properties(granted({}, ...others), ENTRY)).toHaveLength(3);
  });

  test('merge across two imports of one cluster, and not across clusters', () => {
    const stack = granted({});
    existingCluster(stack, {}, 'Again').grantAccess('Dev', { principal: role('dev') });
    existingCluster(stack, { clusterName: 'test' }, 'Test').grantAccess('Dev', { principal: role('dev') });
    expect(properties(stack, ENTRY).map((entry) => entry.ClusterName)).toEqual(['prod', 'test']);
  });

  test.each([AccessMechanism.ACCESS_ENTRIES, AccessMechanism.BOTH])('give the same template in any order, by %s', (accessMechanism) => {
    const grant = fc.record({
      who: fc.integer({ min: 0, max: 6 }),
      groups: fc.subarray([0, 1, 2, 3]),
      policies: fc.array(fc.tuple(fc.constantFrom('view', 'edit', 'clusterAdmin'), fc.option(fc.subarray(['a', 'b', 'c-*'], { minLength: 1 })))),
      named: fc.boolean(),
      pinned: fc.boolean(),
      tagged: fc.boolean(),
      adopt: fc.integer({ min: 0, max: 7 }),
    });
    const synth = (grants: [any, number][]) => {
      const stack = newStack();
      const cluster = existingCluster(stack, { authenticationMode: AuthenticationMode.API_AND_CONFIG_MAP, accessMechanism });
      const created = new iam.Role(stack, 'Created', { assumedBy: new iam.AccountRootPrincipal() });
      const principals = [
        role('dev'), role('team/dev'), role('Dev'), AccessPrincipal.fromRole(iam.Role.fromRoleName(stack, 'ByName', 'dev')),
        role('ops'), AccessPrincipal.fromRole(created), AccessPrincipal.fromPermissionSet('Admin'),
      ];
      for (const [{ who, groups, policies, named, pinned, tagged, adopt }, index] of grants) {
        new AccessEntryGrant(stack, `Grant${index}`, {
          cluster,
          principal: principals[who],
          kubernetesGroups: groups.map((group) => (group < 2 ? `g${group}` : Fn.importValue(`Group${group}`))),
          policies: policies.map(([name, namespaces]) => AccessPolicy[name]({ namespaces: namespaces ?? undefined })),
          username: named ? 'name' : undefined,
          entryId: pinned && who === 4 ? 'ops' : undefined,
          tags: tagged ? { [`k${index}`]: 'v' } : undefined,
          adopt: adopt === 0,
        });
      }
      return Template.fromStack(stack).toJSON();
    };
    const orders = fc.array(grant, { minLength: 2, maxLength: 10 })
      .map((grants) => grants.map((each, index): [any, number] => [each, index]))
      .chain((grants) => fc.tuple(fc.constant(grants), fc.shuffledSubarray(grants, { minLength: grants.length })));
    fc.assert(fc.property(orders, ([one, other]) => {
      expect(synth(other)).toEqual(synth(one));
    }), { seed: 1, numRuns: 25 });
  });
});

describe('a token', () => {
  const opaque = (name: string, entryId: string) => ({ principal: AccessPrincipal.fromArn(Fn.importValue(name)), entryId });

  test('is merged by its entryId', () => {
    const stack = granted({ ...opaque('Ci', 'ci'), kubernetesGroups: ['a'] }, { ...opaque('Ci', 'ci'), kubernetesGroups: ['b'] });
    expect(only(stack, ENTRY).Properties).toMatchObject({ PrincipalArn: { 'Fn::ImportValue': 'Ci' }, KubernetesGroups: ['a', 'b'] });
  });

  test('may not share an entryId with another, or have two', () => {
    expect(() => Template.fromStack(granted(opaque('Ci', 'ci'), opaque('Cd', 'ci')))).toThrow(/Grant0.*different token in Stack\/Grant1/);
    expect(() => Template.fromStack(granted(opaque('Ci', 'ci'), opaque('Ci', 'cd')))).toThrow(/Grant1.*same token as in Stack\/Grant0/);
    expect(() => granted({ entryId: 'ci' }, opaque('Ci', 'ci'))).toThrow(/entryId 'ci' is for .* in Stack\/Grant0/);
  });

  test('may be a whole list, but is then never merged', () => {
    const build = (...more: string[]) => {
      const stack = newStack();
      const cluster = existingCluster(stack);
      const list = new CfnParameter(stack, 'List', { type: 'CommaDelimitedList' }).valueAsList;
      cluster.grantAccess('A', { principal: role('dev'), kubernetesGroups: list, policies: [AccessPolicy.view({ namespaces: list })] });
      cluster.grantAccess('B', { principal: role('dev'), kubernetesGroups: more });
      return only(stack, ENTRY).Properties;
    };
    expect(build()).toMatchObject({ KubernetesGroups: { Ref: 'List' }, AccessPolicies: [{ AccessScope: { Namespaces: { Ref: 'List' } } }] });
    expect(() => build('other')).toThrow(/list token, which cannot be merged/);
  });
});

describe('a logical id', () => {
  test('is pinned', () => {
    expect(only(granted({}), ENTRY).id).toMatchInlineSnapshot('"AccessEntryDev36AFAEF374D8"');
    expect(only(granted({ entryId: 'ci-role' }), ENTRY).id).toMatchInlineSnapshot('"AccessEntryCiRole8A50D6FC97E6"');
  });

  test('does not depend on the names of grants, imports, stacks or stages', () => {
    const build = (scope: Construct, name: string) => {
      const stack = new Stack(scope, name, { env: ENV });
      const cluster = newCluster(stack);
      const ci = new iam.Role(stack, 'Ci', { assumedBy: new iam.AccountRootPrincipal() });
      const folder = new Construct(stack, name);
      new AccessEntryGrant(folder, `${name}1`, { cluster, principal: AccessPrincipal.fromRole(ci) });
      new AccessEntryGrant(folder, `${name}2`, { cluster: existingCluster(stack, {}, `${name}Import`), principal: role('dev') });
      return Object.keys(resources(stack, ENTRY));
    };
    expect(build(new Stage(newApp(), 'Prod'), 'One')).toEqual(build(newApp(), 'Two'));
  });

  test('is kept through a refactoring by giving it as the entryId', () => {
    const { id } = only(granted({}), ENTRY);
    expect(only(granted({ principal: AccessPrincipal.fromArn(Fn.importValue('Dev')), entryId: id }), ENTRY).id).toBe(id);
  });
});

describe('an entry lives', () => {
  function twoStacks() {
    const app = newApp();
    const base = newStack(app, 'Base');
    return { app, base, team: newStack(app, 'Team'), cluster: newCluster(base) };
  }

  test("in its grant's stack, in the cluster's by grantAccess, or in its entryStack", () => {
    const { base, team, cluster } = twoStacks();
    new AccessEntryGrant(team, 'A', { cluster, principal: role('a') });
    cluster.grantAccess('B', { principal: role('b') });
    new AccessEntryGrant(team, 'C', { cluster, principal: role('c'), entryStack: base });
    const names = (stack: Stack) => properties(stack, ENTRY).map((entry) => entry.PrincipalArn.split('/')[1]);
    expect([names(base), names(team)]).toEqual([['b', 'c'], ['a']]);
  });

  test('in a nested stack too', () => {
    const { base, cluster } = twoStacks();
    const nested = new NestedStack(base, 'Nested');
    new AccessEntryGrant(nested, 'A', { cluster, principal: role('a') });
    expect(flatten(only(nested, ENTRY).Properties.ClusterName)).toMatch(/^<referenceto/);
  });

  test('in one stack only', () => {
    const { team, cluster } = twoStacks();
    cluster.grantAccess('A', { principal: role('a') });
    expect(() => new AccessEntryGrant(team, 'B', { cluster, principal: AccessPrincipal.fromRole(importedRole(team, 'a')) }))
      .toThrow(/^Team\/B: .*Base\/Cluster\/A.*cluster\.grantAccess\(\)/);
  });

  test("in one stack only, also when the other stack imports the cluster by the cluster's own token", () => {
    const { team, cluster } = twoStacks();
    cluster.grantAccess('A', { principal: role('a') });
    expect(() => existingCluster(team, { clusterName: cluster.clusterName }).grantAccess('B', { principal: role('a') })).toThrow(/EKS allows one/);
  });
});

describe('many grants', () => {
  function spread(stacks: number, each: number) {
    const app = newApp();
    const cluster = existingCluster(newStack(app, 'Base'));
    for (let s = 0; s < stacks; s++) {
      const stack = newStack(app, `Team${s}`);
      for (let g = 0; g < each; g++) {
        new AccessEntryGrant(stack, `G${g}`, { cluster, principal: role(`r${s}-${g}`), policies: [AccessPolicy.view()] });
      }
    }
    return app;
  }

  test('2,000 fit in five stacks', () => {
    const sizes = spread(5, 400).synth().stacks.map(({ template }) => Object.keys(template.Resources ?? {}).length);
    expect(sizes).toEqual([0, 400, 400, 400, 400, 400]);
  });

  test("past CloudFormation's limit, the error says where new ones go", () => {
    expect(() => spread(1, 501).synth()).toThrow(/\[Team0\] This stack has 501 resources.*Put new grants and nodegroups in another stack/);
  });

  test("past EKS's quota, the error says so", () => {
    expect(() => spread(7, 429).synth()).toThrow(/3003 access entries are more than the 3000/);
  });
});
