import * as http from 'node:http';
import { AutoScalingClient } from '@aws-sdk/client-auto-scaling';
import { CloudFormationClient } from '@aws-sdk/client-cloudformation';
import { EKSClient } from '@aws-sdk/client-eks';
import { IAMClient } from '@aws-sdk/client-iam';
import { S3Client } from '@aws-sdk/client-s3';
import { STSClient } from '@aws-sdk/client-sts';
import { addonVersion } from './addon-version';
import { adoptedEntry } from './adopted-entry';
import { awsAuthRows } from './aws-auth-rows';
import { CustomResourceEvent, LambdaContext, ResourceHandlers, handleCustomResource } from './cloudformation';
import { kubernetesResources } from './kubernetes-resources';
import { DrainEvent, JoinEvent, handleLaunch, handleTermination } from './lifecycle-hook';
import { permissionSetRole } from './permission-set-role';
import { FROM_ENVIRONMENT, proxiedAgent } from './proxy';
import { Environment } from './resource';
import { HANDLER_ENVIRONMENT, RESOURCE_TYPES } from '../../contract/resources';

const RESOURCES: ResourceHandlers = {
  [RESOURCE_TYPES.awsAuth]: awsAuthRows,
  [RESOURCE_TYPES.adoptedEntry]: adoptedEntry,
  [RESOURCE_TYPES.permissionSetRole]: permissionSetRole,
  [RESOURCE_TYPES.addonVersion]: addonVersion,
  [RESOURCE_TYPES.kubernetesResources]: kubernetesResources,
};

/** The Lambda's entry point. */
export async function handler(event: CustomResourceEvent | DrainEvent | JoinEvent, lambda: LambdaContext): Promise<void> {
  const config = () => ({
    requestHandler: {
      // The SDK would wait for ever on a route that drops packets.
      connectionTimeout: 10_000,
      requestTimeout: 30_000,
      throwOnRequestTimeout: true,
      httpAgent: new http.Agent({ keepAlive: true, ...FROM_ENVIRONMENT }),
      httpsAgent: proxiedAgent(),
    },
  });
  const environment: Environment = {
    aws: {
      eks: new EKSClient(config()),
      sts: new STSClient(config()),
      iam: new IAMClient(config()),
      s3: new S3Client(config()),
      autoScaling: new AutoScalingClient(config()),
      cloudFormation: new CloudFormationClient(config()),
    },
    clusterName: process.env[HANDLER_ENVIRONMENT.clusterName] ?? '',
    adminRoleArn: process.env[HANDLER_ENVIRONMENT.adminRoleArn] || undefined,
    log: (message, fields) => process.stdout.write(`${JSON.stringify({ message, ...fields })}\n`),
  };
  try {
    if ('drain' in event) {
      await handleTermination(event, lambda, environment);
    } else if ('join' in event) {
      await handleLaunch(event, lambda, environment);
    } else if ('ResponseURL' in event) {
      await handleCustomResource(event, lambda, environment, RESOURCES);
    } else {
      throw new Error('The event is neither a request of CloudFormation nor a lifecycle action');
    }
  } finally {
    Object.values(environment.aws).forEach((client) => client.destroy());
  }
}
