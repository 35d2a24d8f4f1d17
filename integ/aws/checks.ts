import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { CfnResource, Duration, Stack } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { TriggerFunction } from 'aws-cdk-lib/triggers';
import { Construct } from 'constructs';
import { buildSync } from 'esbuild';
import type { Plan } from './probe';

/** Paths that take some right to GET. */
export const PATHS = {
  secrets: '/api/v1/namespaces/kube-system/secrets?limit=1',
  nodes: '/api/v1/nodes',
  pods: (namespace: string): string => `/api/v1/namespaces/${namespace}/pods`,
};

let probeFolder: string | undefined;

/** The folder of the probe's bundle. */
export function bundleProbe(): string {
  if (!probeFolder) {
    const folder = probeFolder = fs.mkdtempSync(path.join(os.tmpdir(), 'eks-access-probe-'));
    process.once('exit', () => fs.rmSync(folder, { recursive: true, force: true }));
    buildSync({ entryPoints: [path.join(__dirname, 'probe.ts')], bundle: true, platform: 'node', outfile: path.join(folder, 'index.js') });
  }
  return probeFolder;
}

/** A stack whose deployment fails unless the plan's checks hold. Unlike an `IntegTest`'s assertions, it can stand between two deployments. */
export class Checks extends Stack {
  public constructor(scope: Construct, id: string, after: Stack, plan: Plan) {
    super(scope, id);
    this.addDependency(after);
    const timeout = Duration.seconds(plan.patienceSeconds + 60);
    const probe = new TriggerFunction(this, 'Probe', {
      runtime: lambda.Runtime.NODEJS_24_X,
      handler: 'index.handler',
      code: lambda.Code.fromAsset(bundleProbe()),
      memorySize: 256,
      timeout,
      environment: { PLAN: this.toJsonString(plan) },
      initialPolicy: [
        new iam.PolicyStatement({
          actions: ['eks:DescribeCluster'],
          resources: [this.formatArn({ service: 'eks', resource: 'cluster', resourceName: plan.clusterName })],
        }),
        new iam.PolicyStatement({ actions: ['sts:AssumeRole'], resources: [...new Set(plan.checks.map(({ roleArn }) => roleArn))] }),
      ],
    });
    // By default this id holds the bundle's hash, which would outdate the snapshots at each change of the source.
    (probe.currentVersion.node.defaultChild as CfnResource).overrideLogicalId('ProbeVersion');
  }
}
