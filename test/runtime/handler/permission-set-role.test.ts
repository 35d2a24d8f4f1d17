import { failed, succeeded } from './invoker';
import { A, World } from './world';

const path = '/aws-reserved/sso.amazonaws.com/eu-west-1/';

let world: World;
beforeEach(async () => {
  world = await new World().start('API', ['iam:ListRoles']);
  world.iam.addRole({ name: 'AWSReservedSSO_Admin_ffffffffffffffff' });
  for (const set of ['Admin_Ops', 'Admin_face', 'SuperAdmin', 'a.b', 'Admin']) {
    world.iam.addRole({ name: `AWSReservedSSO_${set}_0123456789abcdef`, path });
  }
});
afterEach(() => world.stop());

const role = () => world.invoker.resource('Custom::EksAccessPermissionSetRole');

test.each(['Admin', 'Admin_Ops', 'a.b'])('%s resolves to its own role, with the path, on any page', async (PermissionSetName) => {
  const resource = role();
  expect(await resource.put({ PermissionSetName })).toMatchObject({ Data: { Arn: `${A}:role${path}AWSReservedSSO_${PermissionSetName}_0123456789abcdef` } });
  expect(await resource.delete()).toMatchObject(succeeded());
});

test('no match is an error that lists the sets there are', async () => {
  expect(await role().put({ PermissionSetName: 'Adm.n' })).toMatchObject(failed(/'Adm.n' has no role.*Admin, Admin_Ops, Admin_face, SuperAdmin, a.b/));
});

test('two matches are an error that names both', async () => {
  world.iam.addRole({ name: 'AWSReservedSSO_Admin_1111111111111111', path });
  expect(await role().put({ PermissionSetName: 'Admin' })).toMatchObject(failed(/has 2 roles.*0123456789abcdef.*1111111111111111/));
});
