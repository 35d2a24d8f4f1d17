import { Stack } from 'aws-cdk-lib';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { AccessEntryGrant, AccessManagedCluster, AccessPolicy, AccessPrincipal, AuthenticationMode } from 'cdk-eks-access';
import { IAM, synthesize } from './given';

const STACKS = 5;

// GRANTS principals with a namespaced policy each, spread over five stacks. The peer's entries are neither merged nor checked.
synthesize((main) => {
  const ours = AccessManagedCluster.fromClusterAttributes(main, 'Ours', { clusterName: 'prod', authenticationMode: AuthenticationMode.API });
  const theirs = eks.Cluster.fromClusterAttributes(main, 'Theirs', { clusterName: 'prod' });
  const stacks = Array.from({ length: STACKS }, (_, index) => new Stack(main.node.scope, `Team${index}`, { env: main.env }));
  for (let index = 0; index < Number(process.env.GRANTS); index++) {
    const [stack, id, arn, namespaces] = [stacks[index % STACKS], `Grant${index}`, `${IAM}:role/team-${index}`, [`team-${index}`]];
    if (process.env.PEER) {
      const policy = eks.AccessPolicy.fromAccessPolicyName('AmazonEKSViewPolicy', { accessScopeType: eks.AccessScopeType.NAMESPACE, namespaces });
      new eks.AccessEntry(stack, id, { cluster: theirs, principal: arn, accessPolicies: [policy] });
    } else {
      new AccessEntryGrant(stack, id, { cluster: ours, principal: AccessPrincipal.fromArn(arn), policies: [AccessPolicy.view({ namespaces })] });
    }
  }
});
