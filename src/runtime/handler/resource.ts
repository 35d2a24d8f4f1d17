import { AutoScalingClient } from '@aws-sdk/client-auto-scaling';
import { CloudFormationClient } from '@aws-sdk/client-cloudformation';
import { EKSClient } from '@aws-sdk/client-eks';
import { IAMClient } from '@aws-sdk/client-iam';
import { S3Client } from '@aws-sdk/client-s3';
import { STSClient } from '@aws-sdk/client-sts';
import { CommonProperties } from '../../contract/resources';
import { LiveCluster } from '../eks';
import { KubeClient } from '../kube';

export interface AwsClients {
  readonly eks: EKSClient;
  readonly sts: STSClient;
  readonly iam: IAMClient;
  readonly s3: S3Client;
  readonly autoScaling: AutoScalingClient;
  readonly cloudFormation: CloudFormationClient;
}

/** The message is constant; what varies goes in the fields. */
export type Log = (message: string, fields?: Record<string, unknown>) => void;

/** What the entry point makes of the function's configuration. */
export interface Environment {
  readonly aws: AwsClients;
  readonly clusterName: string;
  readonly adminRoleArn?: string;
  readonly log: Log;
}

/** What one invocation may use. */
export interface Context {
  readonly aws: AwsClients;
  readonly adminRoleArn?: string;
  readonly log: Log;
  /** Aborts at `deadline`, which leaves time to answer. Work that then throws at once has its own message reported. */
  readonly signal: AbortSignal;
  /** In milliseconds since the epoch. */
  readonly deadline: number;
  /** How long new access may take to come into force. */
  readonly propagationMs: number;
  /** Throws `ClusterGone` if it has gone or is going. */
  cluster(): Promise<LiveCluster>;
  /** Resolves once the handler's own access works. The client is closed when the invocation ends. */
  connect(cluster: LiveCluster): Promise<KubeClient>;
  /** Repeats an action that is safe to repeat, while it is throttled, cannot connect, or is denied by access that may be new. */
  retry<T>(action: () => Promise<T>): Promise<T>;
}

export interface ResourceContext extends Context {
  /** Call it before the first write. A Create that then fails answers with this id, so that its Delete undoes the write. */
  willWrite(physicalId: string): void;
}

export interface ResourceRequest<Properties> {
  readonly type: 'Create' | 'Update' | 'Delete';
  readonly stackId: string;
  readonly logicalId: string;
  readonly requestId: string;
  /** When CloudFormation signed the request's response URL, in seconds since the epoch. */
  readonly signedAt?: number;
  /** Absent in a Create. In a Delete after a cancelled Create, CloudFormation has invented it. */
  readonly physicalId?: string;
  readonly properties: Properties;
  readonly oldProperties?: Properties;
}

export interface ResourceResult {
  /** Not used after a Delete. */
  readonly physicalId: string;
  readonly data?: Record<string, string>;
  /** Something that the user should know though all went well. */
  readonly note?: string;
}

/** One type of custom resource. The message of what it throws is the reason that the user sees. */
export interface ResourceHandler<Properties extends CommonProperties> {
  (request: ResourceRequest<Properties>, context: ResourceContext): Promise<ResourceResult>;
  /** Takes the Delete of a Create that failed before it wrote. It has a few seconds, and may fail. */
  abandon?(request: ResourceRequest<Properties>, context: Context): Promise<void>;
}

/** A Delete that throws this has succeeded. */
export class ClusterGone extends Error {}

/** Lambda may deliver a request twice, and for six hours. One that CloudFormation has moved on from changes nothing. */
export class Superseded extends Error {
  public constructor() {
    super('CloudFormation has sent a later request for this resource, so this one was not carried out');
  }
}
