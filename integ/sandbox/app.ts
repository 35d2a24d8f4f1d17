/** The app of sandbox.test.ts. The context value `variants` chooses what it has. */
import { App, CfnResource, Stack } from 'aws-cdk-lib';
import { CfnRole } from 'aws-cdk-lib/aws-iam';
import { AccessManagedCluster, AccessPolicy, AccessPrincipal, KubernetesResources, SelfManagedNodegroup } from 'cdk-eks-access';

const app = new App();
const variants: string[] = app.node.tryGetContext('variants')?.split(',') ?? [];
const env = { account: process.env.CDK_DEFAULT_ACCOUNT, region: process.env.CDK_DEFAULT_REGION };
const stack = new Stack(app, 'Grants', { env });
const cluster = AccessManagedCluster.fromLookup(stack, 'Cluster', { clusterName: 'shop' });

function grant(name: string, policy: AccessPolicy): void {
  cluster.grantAccess(name, { principal: AccessPrincipal.fromArn(`arn:aws:iam::${env.account}:role/${name}`), policies: [policy] });
}

new SelfManagedNodegroup(stack, 'Nodes', { cluster });
new KubernetesResources(stack, 'Namespace', { cluster, manifests: [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } }] });
grant('dev', variants.includes('edit') ? AccessPolicy.edit({ namespaces: ['shop'] }) : AccessPolicy.view({ namespaces: ['shop', 'later-*'] }));
if (variants.includes('missing')) {
  grant('nobody', AccessPolicy.view());
}
if (variants.includes('table')) {
  new CfnResource(stack, 'Table', { type: 'AWS::DynamoDB::Table' });
}
if (variants.includes('import')) {
  new CfnRole(stack, 'Stray', { roleName: 'stray', assumeRolePolicyDocument: { Statement: [] } });
}
