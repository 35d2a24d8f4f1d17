import { Stack, StackProps } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { AccessManagedCluster, AccessPolicy, AccessPrincipal, AuthenticationMode } from 'cdk-eks-access';
import { Construct } from 'constructs';

/** The same kind of grants on an existing cluster that knows only aws-auth. A Lambda function adds their rows, and touches no others. */
export class AwsAuthStack extends Stack {
  constructor(scope: Construct, id: string, props?: StackProps) {
    super(scope, id, props);
    const legacy = AccessManagedCluster.fromClusterAttributes(this, 'Legacy', {
      clusterName: 'legacy',
      authenticationMode: AuthenticationMode.CONFIG_MAP,
      adminRole: iam.Role.fromRoleName(this, 'AdminRole', 'legacy-admin'),
    });
    legacy.grantAccess('OnCall', {
      principal: AccessPrincipal.fromArn('arn:aws:iam::111122223333:role/teams/on-call'),
      policies: [AccessPolicy.clusterAdmin()],
    });
    legacy.grantAccess('Developers', {
      principal: AccessPrincipal.fromArn('arn:aws:iam::111122223333:role/dev'),
      kubernetesGroups: ['developers'],
      username: 'dev:{{SessionName}}',
    });
  }
}
