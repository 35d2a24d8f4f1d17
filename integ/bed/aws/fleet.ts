import { randomBytes } from 'node:crypto';
import type { Aws } from '.';
import { privateDnsName } from './authenticator';
import { Group, Instance } from './auto-scaling';
import { busEvent } from './event-bridge';
import { AwsError } from './service';
import { bootFrom } from '../judges/user-data';

const NODES = '/api/v1/nodes';

/** Launches and terminates the instances of Auto Scaling groups, with their hooks. An instance is a record: its user data is read, and never run. */
export class Fleet {
  private readonly registered = new Set<string>();

  public constructor(private readonly aws: Aws) {}

  /** With `register`, the instance also boots, and makes its Node as a kubelet would. */
  public async launch(group: Group, register: boolean): Promise<Instance> {
    const { autoScaling, ec2, eventBridge } = this.aws;
    const { ImageId, UserData = '' } = ec2.launchData(group.launchTemplate!.id, group.launchTemplate!.version);
    const imageId = ImageId?.startsWith('resolve:ssm:') ? this.aws.parameter(ImageId.slice('resolve:ssm:'.length)) : ImageId;
    if (imageId === undefined) {
      throw new AwsError('ValidationError', `You must use a valid fully-formed launch template. There is no image ${ImageId}.`);
    }
    const id = `i-${randomBytes(9).toString('hex').slice(1)}`;
    const instance: Instance = { id, imageId, userData: Buffer.from(UserData, 'base64').toString() };
    group.instances.push(instance);
    if (register || group.launchHooks.size > 0) {
      instance.problem = await this.register(group, instance);
    }
    for (const [hook, { metadata, defaultResult }] of group.launchHooks) {
      const action = autoScaling.hold(group, id, 'LAUNCHING', hook, metadata);
      await eventBridge.publish(action.event);
      action.result ??= defaultResult;
      if (action.result === 'ABANDON') {
        await this.terminate(group, instance);
        return instance;
      }
    }
    const detail = { AutoScalingGroupName: group.name, EC2InstanceId: id, StatusCode: 'InProgress' };
    await eventBridge.publish(busEvent(this.aws, 'aws.autoscaling', 'EC2 Instance Launch Successful', [group.arn], detail));
    return instance;
  }

  public async terminate(group: Group, instance: Instance): Promise<void> {
    for (const [hook, metadata] of group.hooks) {
      const action = this.aws.autoScaling.hold(group, instance.id, 'TERMINATING', hook, metadata);
      await this.aws.eventBridge.publish(action.event);
      action.result ??= 'TIMED OUT';
    }
    group.instances.splice(group.instances.indexOf(instance), 1);
    group.terminated.push(instance);
    await this.deleteNode(privateDnsName(instance.id));
  }

  public async reset(): Promise<void> {
    await Promise.all([...this.registered].map((name) => this.deleteNode(name)));
  }

  /** Returns why the instance did not join, if it did not. */
  private async register(group: Group, instance: Instance): Promise<string | undefined> {
    const { clusterName, problem } = bootFrom(instance.userData);
    if (problem !== undefined || this.aws.autoScaling.breaks?.(instance)) {
      return problem ?? 'The test broke it.';
    }
    const name = privateDnsName(instance.id);
    const { status, body } = await this.aws.cloud.kubeAs(group.roleArn!, instance.id, clusterName).request('POST', NODES, {
      metadata: { name },
      spec: { providerID: `aws:///${this.aws.region}a/${instance.id}` },
      status: { conditions: [{ type: 'Ready', status: 'True', lastHeartbeatTime: new Date().toISOString() }] },
    });
    this.registered.add(name);
    return status === 201 ? undefined : `${status} ${body.message}`;
  }

  /** As the cloud controller does when an instance has gone. */
  private async deleteNode(name: string): Promise<void> {
    if (this.registered.delete(name)) {
      await this.aws.cloud.plane.admin.delete(`${NODES}/${name}`);
    }
  }
}
