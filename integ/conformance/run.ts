import '../../test/environment';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as path from 'node:path';
import * as readline from 'node:readline';
import { App, Duration, Stack } from 'aws-cdk-lib';
import { KubernetesVersion } from 'aws-cdk-lib/aws-eks-v2';
import { ECHO_SERVER, OUTPUT, SUITE } from './programs';
import { CORE_TESTS, Outcomes, problemsOf, summaryOf } from './results';
import { AccessManagedCluster, GatewayExposure, LoadBalancerProvider, XdsGateway } from '../../src';
import { Bed } from '../bed/bed';
import { BedNode } from '../bed/node';
import { REPOSITORY } from '../bed/tools/installer';
import { gatewayApiCrds } from '../bed/tools/installers/gateway-api-crds';

const CLASS_NAME = 'eks-access';
const REPORT = path.join(OUTPUT, 'report.yaml');
const POD_LOG_LINES = 5000;
/** The last of the node's addresses for load balancers, and one that no IPv4 subnet can have. */
const ADDRESS_FLAGS = ['--usable-address=10.200.255.254', '--unusable-address=2001:db8::1'];
/** Stands in for CoreDNS, of which the suite asks only that a query is answered. The answer is the query, marked as a response. */
const DNS_SERVER = `
const socket = require('dgram').createSocket('udp4', (query, { port, address }) => socket.send(query.fill(0x81, 2, 3), port, address));
socket.bind(53);
process.on('SIGTERM', () => process.exit());
`;

/** Runs the named tests, or the whole suite, and returns what went wrong. */
async function run(tests: string[]): Promise<string[]> {
  fs.rmSync(REPORT, { force: true });
  const bed = await Bed.start({ controllers: true });
  try {
    const assembly = synth(path.join(bed.folder, 'cdk.out'));
    const node = await BedNode.start(bed.plane, { assemblies: [assembly] });
    try {
      node.addImage('gateway-api/echo-basic', { entrypoint: ['/echo-basic'], files: { '/echo-basic': ECHO_SERVER }, user: '65532:65532' });
      node.addImage('coredns/coredns', { entrypoint: ['/node', '-e', DNS_SERVER, '--'], files: { '/node': process.execPath } });
      await bed.cloudFormation.deploy(assembly);
      const outcomes = await runSuite(bed.plane.kubeconfig, tests.length > 0 ? [`-test.run=^TestConformance$/^(${tests.join('|')})$`] : reportFlags());
      const report = fs.existsSync(REPORT) ? fs.readFileSync(REPORT, 'utf8') : undefined;
      process.stdout.write(summaryOf(outcomes, report));
      return problemsOf(outcomes, tests, report);
    } finally {
      fs.writeFileSync(path.join(OUTPUT, 'pods.log'), node.describe(POD_LOG_LINES));
      await node.stop();
    }
  } finally {
    await bed.stop();
  }
}

/** The suite meets what users deploy: two replicas of the control plane, under their RBAC and the admission policy. */
function synth(outdir: string): string {
  const app = new App({ outdir });
  const stack = new Stack(app, 'Conformance');
  const cluster = new AccessManagedCluster(stack, 'Cluster', { version: KubernetesVersion.of('1.34') });
  new XdsGateway(stack, 'Edge', {
    cluster,
    crdsPath: gatewayApiCrds('experimental'),
    // Only an internal load balancer of this provider takes both UDP beside TCP, and a fixed IP address.
    loadBalancerProvider: LoadBalancerProvider.LOAD_BALANCER_CONTROLLER,
    service: { exposure: GatewayExposure.VPC },
    proxy: { drainTime: Duration.seconds(0), concurrency: 1 },
  });
  return app.synth().directory;
}

function reportFlags(): string[] {
  const { name, version, repository } = JSON.parse(fs.readFileSync(path.join(REPOSITORY, 'package.json'), 'utf8'));
  return [
    `--conformance-profiles=${Object.keys(CORE_TESTS).join(',')}`,
    `--report-output=${REPORT}`,
    `--organization=${name}`,
    `--project=${name}`,
    `--version=${version}`,
    `--url=${repository.url}`,
    `--contact=${repository.url}`,
  ];
}

/** No features are named, so the suite tests those that the GatewayClass advertises. */
async function runSuite(kubeconfig: string, flags: string[]): Promise<Outcomes> {
  const log = fs.openSync(path.join(OUTPUT, 'suite.log'), 'w');
  const args = ['-test.v', '-test.timeout=60m', `--gateway-class=${CLASS_NAME}`, '--cleanup-base-resources=false', ...ADDRESS_FLAGS, ...flags];
  const suite = spawn(SUITE, args, { env: { KUBECONFIG: kubeconfig }, stdio: ['ignore', 'pipe', log] });
  const tests = new Map<string, string>();
  readline.createInterface({ input: suite.stdout! }).on('line', (line) => {
    fs.writeSync(log, `${line}\n`);
    const [, verdict, name] = /^(?:=== RUN  | {4}--- (PASS|FAIL|SKIP):) TestConformance\/(\w+)(?: \(|$)/.exec(line) ?? [];
    if (verdict) {
      tests.set(name, verdict);
    } else if (name && process.stdout.isTTY) {
      process.stdout.write(`${name}\x1b[K\r`);
    }
  });
  const [exitCode] = await once(suite, 'close');
  fs.closeSync(log);
  return { exitCode, tests };
}

process.stdout.write(`Running the suite. Its logs and its report go to ${path.relative(REPOSITORY, OUTPUT)}.\n`);
void run(process.argv.slice(2)).catch((error: Error) => [error.stack!]).then((problems) => {
  problems.forEach((problem) => process.stderr.write(`${problem}\n`));
  process.exitCode = problems.length > 0 ? 1 : 0;
});
