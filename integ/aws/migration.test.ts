/** The migration app and its probe, on the bed, so that a run on AWS fails for AWS's reasons and not for the app's. */
import * as fs from 'node:fs';
import * as path from 'node:path';
import { App } from 'aws-cdk-lib';
import { PATHS, bundleProbe } from './checks';
import { Base, CLUSTER_NAME, STEPS, Step } from './migration';
import { Bed } from '../bed/bed';

let bed;
beforeAll(async () => {
  bed = await Bed.start();
});
afterAll(() => bed?.stop());

async function probe(mode, checks) {
  const trust = [{ Effect: 'Allow', Action: 'sts:AssumeRole', Principal: { Service: 'lambda.amazonaws.com' } }];
  const role = bed.iam.named('role', 'probe') ?? bed.iam.addRole({ name: 'probe', trust, allow: ['eks:DescribeCluster', 'sts:AssumeRole'] });
  const environment = { PLAN: JSON.stringify({ clusterName: CLUSTER_NAME, mode, checks, patienceSeconds: 0 }) };
  const options = { name: 'probe', code: bundleProbe(), handler: 'index.handler', roleArn: role.arn, timeoutSeconds: 60, environment };
  return bed.lambda.invoke(await bed.lambda.put(options), {});
}

test('each step updates the same stack, the mode changes alone, and the probe tells right from wrong', async () => {
  let checks;
  for (const [index, [mode]] of STEPS.entries()) {
    const app = new App({ outdir: fs.mkdtempSync(path.join(bed.folder, 'assembly-')) });
    const base = new Base(app, 'Base');
    new Step(app, base, index);
    const steps = await bed.cloudFormation.deploy(app.synth().directory);
    if (index === 1 || index === 4) {
      expect(steps.map(({ type }) => type)).toEqual(['AWS::EKS::Cluster']);
    }
    const deployed = Object.fromEntries(bed.cloudFormation.stack('Base').resources().map((each) => [each.logicalId, each]));
    checks = base.checks.map((check) => ({ ...check, roleArn: deployed[base.resolve(check.roleArn)['Fn::GetAtt'][0]].attributes.Arn }));
    await probe(mode, checks);
  }
  const [admin, developer] = checks;
  await expect(probe('CONFIG_MAP', [])).rejects.toThrow('is API, and should be CONFIG_MAP');
  await expect(probe('API', [{ ...admin, status: 403 }])).rejects.toThrow('it was allowed');
  await expect(probe('API', [{ ...developer, path: PATHS.nodes }])).rejects.toThrow('forbidden');
  await expect(probe('API', [{ ...admin, path: PATHS.nodes, ready: 1 }])).rejects.toThrow('0 are ready');
});
