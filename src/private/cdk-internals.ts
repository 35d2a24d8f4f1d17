/**
 * Every use of something that aws-cdk-lib does not promise.
 *
 * Each has no public equivalent, and test/cdk-internals.test.ts fails when a release of aws-cdk-lib changes it.
 */
import { CfnResource } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { IConstruct } from 'constructs';

/** Who can reach a cluster's Kubernetes API. */
export interface EndpointSettings {
  readonly privateAccess: boolean;
  readonly publicAccess: boolean;
  readonly publicCidrs?: string[];
}

/** What an `EndpointAccess` stands for. */
export function endpointSettings(access: eks.EndpointAccess): EndpointSettings {
  return access._config;
}

/** The settings of a cluster or a Fargate profile that aws-eks creates through a custom resource. */
export function customResourceConfig<T>(resource: CfnResource): T | undefined {
  return (resource as unknown as { _cfnProperties?: { Config?: T } })._cfnProperties?.Config;
}

/** Makes a stand-in VPC behave as the CDK's own pending lookups do: a selection of subnets that finds nothing is no error. */
export function markAsPendingLookup(vpc: ec2.IVpc): ec2.IVpc {
  return Object.assign(vpc, { incompleteSubnetDefinition: true });
}

/** The part of a kubectl provider that every manifest and chart refers to, and therefore waits for. */
export function kubectlEntryPoint(provider: eks.KubectlProvider): IConstruct {
  return provider.node.findChild('Provider');
}
