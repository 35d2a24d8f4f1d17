/** Deploys the examples onto a bed and plays the scenes. It runs inside the bed's namespaces, as a child of main.ts. */
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { App } from 'aws-cdk-lib';
import { addAddon, serveRepository } from './addon';
import { PEOPLE, gatewayAddress, showAddon, showGateway, showPeople, showTenant } from './scenes';
import { addExamples } from '../../examples/stacks';
import { ACCOUNT } from '../bed/aws/service';
import { Bed } from '../bed/bed';
import { kubeconfigText } from '../bed/control-plane';
import { Outside } from '../bed/isolated';
import { BedNode } from '../bed/node';
import { REPOSITORY, tool } from '../bed/tools/installer';
import { gatewayApiCrds } from '../bed/tools/installers/gateway-api-crds';

async function timed<T>(what: string, work: () => T | Promise<T>): Promise<T> {
  const start = Date.now();
  process.stdout.write(`  ${what} ...`);
  const result = await work();
  process.stdout.write(` ${Math.round((Date.now() - start) / 1000)} s\n`);
  return result;
}

/** What the examples expect to find in the account. */
function addExisting({ iam, eks }: Bed): void {
  Object.values(PEOPLE).forEach((role) => iam.addRole(role));
  iam.addUser({ name: 'auditor' });
  const trust = [{ Effect: 'Allow' as const, Action: 'sts:AssumeRole', Principal: { AWS: `arn:aws:iam::${ACCOUNT}:root` } }];
  eks.addCluster({ name: 'legacy', mode: 'CONFIG_MAP', creatorArn: iam.addRole({ name: 'legacy-admin', trust }).arn });
}

function synth(outdir: string, repository: string): { directory: string; stacks: string[] } {
  const { context } = JSON.parse(fs.readFileSync(path.join(REPOSITORY, 'cdk.json'), 'utf8'));
  const app = new App({ outdir, context: { ...context, gatewayApiCrds: gatewayApiCrds() } });
  const stacks = addExamples(app).map(({ stackName }) => stackName);
  addAddon(app, repository);
  return { directory: app.synth().directory, stacks };
}

/** Lets the user in from outside. */
async function keep({ plane }: Bed, outside: Outside): Promise<void> {
  const api = await outside.forward({ host: '127.0.0.1', port: plane.port });
  const gateway = await outside.forward({ host: await gatewayAddress(plane.admin), port: 80 });
  const kubeconfig = path.join(os.tmpdir(), 'kubeconfig');
  const { cert, key } = plane.adminKeyPair;
  const cluster = { 'server': `https://127.0.0.1:${api}`, 'certificate-authority-data': btoa(plane.ca) };
  fs.writeFileSync(kubeconfig, kubeconfigText(cluster, { 'client-certificate-data': btoa(cert), 'client-key-data': btoa(key) }), { mode: 0o600 });
  process.stdout.write(`
The cluster stays up until Ctrl-C. In another terminal:

  export KUBECONFIG=${kubeconfig}
  ${tool('kubectl')} get components,gateways,pods --all-namespaces
  curl http://127.0.0.1:${gateway}/
`);
}

async function tour(outside: Outside): Promise<void> {
  process.stdout.write('Kubernetes and Envoy are real here. CloudFormation, EKS, IAM and the node are models.\n\n');
  const bed = await timed('Starting a control plane', () => Bed.start({ controllers: true }));
  const node = await BedNode.start(bed.plane);
  try {
    addExisting(bed);
    const repository = await serveRepository(bed.folder, node.address);
    const { directory, stacks } = await timed('Synthesizing examples/', () => synth(path.join(bed.folder, 'cdk.out'), repository));
    node.addAssembly(directory);
    for (const stack of stacks) {
      await timed(`Deploying the stack ${stack}`, () => bed.cloudFormation.deploy(directory, { stacks: [stack] }));
    }
    await showPeople(bed);
    await showTenant(bed.plane);
    await showAddon(bed.plane.admin);
    await showGateway(bed.plane.admin);
  } catch (cause) {
    throw new Error(`${(cause as Error).message}\n\nThe pods:\n${node.describe()}`, { cause });
  }
  if (process.argv.includes('--keep')) {
    await keep(bed, outside);
    return;
  }
  await node.stop();
  await bed.stop();
  process.exit(0);
}

tour(new Outside()).catch((error: Error) => {
  process.stderr.write(`\n${error.message}\n`);
  process.exit(1);
});
