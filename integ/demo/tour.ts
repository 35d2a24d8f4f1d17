/** Deploys the examples onto a bed and plays the scenes. It runs inside the bed's namespaces, as a child of main.ts. */
import * as fs from 'node:fs';
import * as net from 'node:net';
import * as path from 'node:path';
import { App } from 'aws-cdk-lib';
import { PEOPLE, gatewayAddress, showGateway, showPeople, showTenant } from './scenes';
import { addExamples } from '../../examples/stacks';
import { ACCOUNT } from '../bed/aws/service';
import { Bed } from '../bed/bed';
import { BedNode } from '../bed/node';
import { REPOSITORY } from '../bed/tools/installer';
import { gatewayApiCrds } from '../bed/tools/installers/gateway-api-crds';

/** Where a connection from outside leads. */
export type Door = 'api' | 'gateway';

/** Sent when the scenes are over: the admin's credentials, in PEM. */
export interface Standing {
  readonly ca: string;
  readonly cert: string;
  readonly key: string;
}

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

function synth(outdir: string): { directory: string; stacks: string[] } {
  const { context } = JSON.parse(fs.readFileSync(path.join(REPOSITORY, 'cdk.json'), 'utf8'));
  const app = new App({ outdir, context: { ...context, gatewayApiCrds: gatewayApiCrds() } });
  const stacks = addExamples(app).map(({ stackName }) => stackName);
  return { directory: app.synth().directory, stacks };
}

/** Serves connections from outside until it is told to stop. */
function stand(bed: Bed, gateway: string): Promise<void> {
  const targets = { api: { host: '127.0.0.1', port: bed.plane.port }, gateway: { host: gateway, port: 80 } };
  return new Promise((resolve) => {
    process.on('message', (door: Door | 'stop', handle) => {
      if (door === 'stop') {
        resolve();
      } else if (handle instanceof net.Socket) {
        const inner = net.connect(targets[door]).on('error', () => handle.destroy());
        handle.on('error', () => inner.destroy()).pipe(inner).pipe(handle);
      }
    });
    const { cert, key } = bed.plane.adminKeyPair;
    process.send!({ ca: bed.plane.ca, cert, key } satisfies Standing);
  });
}

async function tour(): Promise<void> {
  process.stdout.write('Kubernetes and Envoy are real here. CloudFormation, EKS, IAM and the node are models.\n\n');
  const bed = await timed('Starting a control plane', () => Bed.start({ controllers: true }));
  const node = await BedNode.start(bed.plane);
  try {
    addExisting(bed);
    const { directory, stacks } = await timed('Synthesizing examples/', () => synth(path.join(bed.folder, 'cdk.out')));
    node.addAssembly(directory);
    for (const stack of stacks) {
      await timed(`Deploying the stack ${stack}`, () => bed.cloudFormation.deploy(directory, { stacks: [stack] }));
    }
    await showPeople(bed);
    await showTenant(bed.plane);
    await showGateway(bed.plane.admin);
  } catch (cause) {
    throw new Error(`${(cause as Error).message}\n\nThe pods:\n${node.describe()}`, { cause });
  }
  await stand(bed, await gatewayAddress(bed.plane.admin));
  await node.stop();
  await bed.stop();
}

// With this process the namespaces end, and all that runs in them.
process.on('disconnect', () => process.exit(1));
tour().then(() => process.exit(0), (error: Error) => {
  process.stderr.write(`\n${error.message}\n`);
  process.exit(1);
});
