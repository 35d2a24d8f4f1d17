import { AutoScalingClient } from '@aws-sdk/client-auto-scaling';
import { EKSClient } from '@aws-sdk/client-eks';
import { IAMClient } from '@aws-sdk/client-iam';
import { S3Client } from '@aws-sdk/client-s3';
import { STSClient } from '@aws-sdk/client-sts';
import { adoptedEntry } from './adopted-entry';
import { awsAuthRows } from './aws-auth-rows';
import { CustomResourceEvent, LambdaContext, ResourceHandlers, handleCustomResource } from './cloudformation';
import { kubernetesResources } from './kubernetes-resources';
import { DrainEvent, handleLifecycleHook } from './lifecycle-hook';
import { permissionSetRole } from './permission-set-role';
import { Environment } from './resource';
import { HANDLER_ENVIRONMENT, RESOURCE_TYPES } from '../../contract/resources';

const RESOURCES: ResourceHandlers = {
  [RESOURCE_TYPES.awsAuth]: awsAuthRows,
  [RESOURCE_TYPES.adoptedEntry]: adoptedEntry,
  [RESOURCE_TYPES.permissionSetRole]: permissionSetRole,
  [RESOURCE_TYPES.kubernetesResources]: kubernetesResources,
};

/** The Lambda's entry point. */
export async function handler(event: CustomResourceEvent | DrainEvent, lambda: LambdaContext): Promise<void> {
  // The SDK would wait for ever on a route that drops packets.
  const config = () => ({ requestHandler: { connectionTimeout: 10_000, requestTimeout: 30_000, throwOnRequestTimeout: true } });
  const environment: Environment = {
    aws: {
      eks: new EKSClient(config()),
      sts: new STSClient(config()),
      iam: new IAMClient(config()),
      s3: new S3Client(config()),
      autoScaling: new AutoScalingClient(config()),
    },
    clusterName: process.env[HANDLER_ENVIRONMENT.clusterName] ?? '',
    adminRoleArn: process.env[HANDLER_ENVIRONMENT.adminRoleArn] || undefined,
    log: (message, fields) => process.stdout.write(`${JSON.stringify({ message, ...fields })}\n`),
  };
  try {
    if ('drain' in event) {
      await handleLifecycleHook(event, lambda, environment);
    } else if ('ResponseURL' in event) {
      await handleCustomResource(event, lambda, environment, RESOURCES);
    } else {
      throw new Error('The event is neither a request of CloudFormation nor a lifecycle action to drain for');
    }
  } finally {
    Object.values(environment.aws).forEach((client) => client.destroy());
  }
}
