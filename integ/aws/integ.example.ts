/** The example on real EKS: who gets in, whether all three kinds of node join, and a request from the load balancer to a tenant's pod. */
import { ExpectedResult, IntegTest } from '@aws-cdk/integ-tests-alpha';
import { App, Stack } from 'aws-cdk-lib';
import * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import * as iam from 'aws-cdk-lib/aws-iam';
import { AccessPrincipal, SelfManagedNodegroup } from 'cdk-eks-access';
import { Checks, PATHS } from './checks';
import { AccessStack } from '../../examples/access';
import { PlatformStack } from '../../examples/platform';

const app = new App();
const people = new Stack(app, 'EksAccessExamplePeople');
const [developer, stranger] = ['Developer', 'Stranger'].map((id) => new iam.Role(people, id, { assumedBy: new iam.AccountRootPrincipal() }));
const access = new AccessStack(app, 'EksAccessExample', {
  developers: AccessPrincipal.fromRole(developer),
  auditor: AccessPrincipal.fromUser(new iam.User(people, 'Auditor')),
});
const { cluster, adminRole } = access;
const platform = new PlatformStack(app, 'EksAccessExamplePlatform', { cluster });

// The example's Bottlerocket group begins empty, and so would prove nothing.
const batch = access.node.findChild('Batch') as SelfManagedNodegroup;
(batch.autoScalingGroup.node.defaultChild as autoscaling.CfnAutoScalingGroup).minSize = '1';

const checks = new Checks(app, 'EksAccessExampleChecks', platform, {
  clusterName: cluster.clusterName,
  mode: 'API',
  patienceSeconds: 780,
  checks: [
    { roleArn: adminRole.roleArn, path: PATHS.secrets },
    { roleArn: developer.roleArn, path: PATHS.pods('dev-web') },
    { roleArn: developer.roleArn, path: PATHS.pods('default') },
    { roleArn: developer.roleArn, path: PATHS.pods('shop'), status: 403 },
    { roleArn: stranger.roleArn, path: PATHS.pods('default'), status: 401 },
    { roleArn: adminRole.roleArn, path: PATHS.nodes, ready: 4 },
    { roleArn: adminRole.roleArn, path: '/apis/components.eks-access.dev/v1alpha1/namespaces/shop/components', ready: 1 },
    { roleArn: adminRole.roleArn, path: '/apis/gateway.networking.k8s.io/v1/namespaces/eks-access-gateway/gateways/default', answer: 'Hello from' },
  ],
});

const { assertions } = new IntegTest(app, 'EksAccessExampleTest', { testCases: [people, access, platform, checks] });
const entry = assertions.awsApiCall('EKS', 'describeAccessEntry', { clusterName: cluster.clusterName, principalArn: developer.roleArn });
entry.expect(ExpectedResult.objectLike({ accessEntry: { type: 'STANDARD', username: 'dev:{{SessionName}}', kubernetesGroups: ['developers'] } }));
