/** The sandbox itself. It runs inside the bed's namespaces, as a child of main.ts. */
import { randomUUID } from 'node:crypto';
import * as os from 'node:os';
import { serveWebhook, webhookFlags } from './absent-namespaces';
import { Call, Commands } from './commands';
import { Docker } from './docker';
import { Identities } from './identities';
import { Options, optionsOf } from './options';
import { writeShellEnvironment } from './shell';
import { Call as AwsCall } from '../bed/aws/endpoint';
import { ACCOUNT, AwsError, jsonResult } from '../bed/aws/service';
import { Bed } from '../bed/bed';
import { Outside } from '../bed/isolated';
import { BedNode } from '../bed/node';

/** The accounts of AWS's own documentation, which nobody has. */
const EXAMPLE_ACCOUNTS = [ACCOUNT, '444455556666', '777788889999', '123456789012'];
const LOOKUP = /^(ec2:Describe|cloudformation:GetResource$|ssm:GetParameter$)/;

/** The CDK keeps each answer in cdk.context.json under the account's id, and would later use it for the real account. */
function refuseLookupInRealAccount({ action, resource, caller }: AwsCall): void {
  const account = caller.split(':')[4];
  if (LOOKUP.test(action) && !resource?.includes(':parameter/cdk-bootstrap/') && !EXAMPLE_ACCOUNTS.includes(account)) {
    throw new AwsError('LookupRefused', `The sandbox answers no lookup for the account ${account}, because cdk.context.json would keep its `
      + 'made-up answer for the real account. Deploy from a copy of the app, and start the sandbox with --lookups.');
  }
}

async function serve(options: Options): Promise<void> {
  process.stdout.write('Starting. Kubernetes is real here; AWS and the node are models.\n');
  const outside = new Outside();
  const folder = os.tmpdir();
  const [port, endpointPort] = [await outside.forward(), await outside.forward()];
  const bed = await Bed.start({ controllers: true, port, endpointPort, apiServerFlags: webhookFlags(folder, endpointPort) });
  serveWebhook(bed);
  bed.bootstrapped = false;
  await bed.reset();
  const node = await BedNode.start(bed.plane);

  const identities = new Identities(bed, options, folder);
  const commands = new Commands({ bed, home: options, identities, outside, docker: new Docker(bed, node, folder) });
  // Other users of the machine can reach the port, and cannot read the folder that holds this path.
  const control = `/sandbox/${randomUUID()}`;
  bed.endpoint.unsigned.set(control, async ({ body }) => jsonResult(await commands.run(JSON.parse(body.toString()) as Call)));
  bed.endpoint.onFault = (fault) => process.stderr.write(`${(fault as Error).message}\n`);
  bed.endpoint.beforeCall = (call) => {
    // A deployment's last call thus leaves the files up to date.
    identities.refresh();
    if (!options.lookups) {
      refuseLookupInRealAccount(call);
    }
  };

  identities.refresh();
  const file = writeShellEnvironment({ folder, endpoint: bed.endpoint.url, control, region: options.region, identities });
  process.stdout.write(`
The account ${options.account} is up until Ctrl-C. In another terminal, in your app's folder:

  source ${file}
  npx cdk bootstrap
  npx cdk deploy

That shell then reaches this sandbox and no real account. 'sandbox help' lists what else it can do.
`);
}

serve(optionsOf(process.argv.slice(2))).catch((error: Error) => {
  process.stderr.write(`${error.message}\n`);
  process.exit(1);
});
