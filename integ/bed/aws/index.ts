import { AutoScaling } from './auto-scaling';
import { CloudControl } from './cloud-control';
import { cloudTrail } from './cloud-trail';
import { Ec2 } from './ec2';
import { Ec2Api } from './ec2-api';
import { Ecr } from './ecr';
import { Eks } from './eks';
import { EksApi } from './eks-api';
import { Endpoint, Service } from './endpoint';
import { EventBridge } from './event-bridge';
import { Fleet } from './fleet';
import { Iam } from './iam';
import { Lambda } from './lambda';
import { Logs } from './logs';
import { S3 } from './s3';
import { Environment } from './service';
import { Ssm } from './ssm';
import type { Resource } from '../cloudformation/resource';
import type { Stack } from '../cloudformation/stack';
import type { ControlPlane } from '../control-plane';
import type { KubeClient } from '../kube-client';

/** What all accounts and regions share. */
export interface Cloud {
  readonly plane: ControlPlane;
  readonly endpoint: Endpoint;
  readonly iam: Iam;
  readonly s3: S3;
  readonly folder: string;
  readonly environments: Map<string, Aws>;
  /** The models of an environment, which is bootstrapped at its first use. */
  in(environment: Partial<Environment>): Aws;
  kubeAs(principalArn: string, sessionName?: string, cluster?: string): KubeClient;
  /** Runs before each invocation of a function, and returns what runs after it. */
  beforeInvocation(): Promise<() => Promise<void>>;
}

/** The models of one account in one region. */
export class Aws implements Environment {
  public readonly account: string;
  public readonly region: string;
  public readonly endpoint: Endpoint;
  public readonly iam: Iam;
  public readonly s3: S3;
  public readonly eks: Eks;
  public readonly ec2: Ec2;
  public readonly ecr: Ecr;
  public readonly logs: Logs;
  public readonly lambda: Lambda;
  public readonly eventBridge: EventBridge;
  public readonly autoScaling: AutoScaling;
  public readonly fleet: Fleet;
  /** SSM's parameters, by name. */
  public readonly parameters = new Map<string, string>();
  /** CloudFormation's top-level stacks, by name. */
  public readonly stacks = new Map<string, Stack>();
  /** The regional APIs, by the name in a signature's scope. */
  public readonly services = new Map<string, Service>();

  public constructor(public readonly cloud: Cloud, { account, region }: Environment) {
    this.account = account;
    this.region = region;
    this.endpoint = cloud.endpoint;
    this.iam = cloud.iam;
    this.s3 = cloud.s3;
    this.eks = new Eks(this.iam, cloud.plane, { account, region });
    this.ec2 = new Ec2(this.iam);
    this.ecr = new Ecr(this);
    this.logs = new Logs(this);
    this.lambda = new Lambda(this);
    this.eventBridge = new EventBridge(this);
    this.autoScaling = new AutoScaling({ account, region });
    this.fleet = new Fleet(this);
    this.services.set('eks', new EksApi(this.eks, this.iam)).set('autoscaling', this.autoScaling).set('logs', this.logs);
    this.services.set('ecr', this.ecr).set('ssm', new Ssm(this)).set('ec2', new Ec2Api(this));
    this.services.set('cloudcontrolapi', new CloudControl(this)).set('cloudtrail', cloudTrail);
  }

  /** The resources of a type that the environment's stacks hold. */
  public deployed(type: string): Resource[] {
    return [...this.stacks.values()].flatMap((stack) => stack.resources(type));
  }

  /** A parameter of the account, or one of AWS's own that names an image. */
  public parameter(name: string): string | undefined {
    return this.parameters.get(name) ?? this.ec2.latestImage(name);
  }

  /** What services do some minutes after a deployment has ended. */
  public passTime(): void {
    this.ec2.deleteUnusedInterfaces();
    this.logs.lastWrites.splice(0).forEach((name) => this.logs.ensure(name));
  }

  public async reset(): Promise<void> {
    await this.lambda.reset();
    await this.fleet.reset();
    this.ec2.reset();
    this.ecr.repositories.clear();
    const held = [this.stacks, this.eks.clusters, this.autoScaling.groups, this.parameters, this.logs.groups, this.eventBridge.rules];
    held.forEach((each) => each.clear());
    this.eks.propagationMs = 0;
    this.autoScaling.breaks = undefined;
  }
}
