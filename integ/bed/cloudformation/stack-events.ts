import { randomUUID } from 'node:crypto';
import { Resource } from './resource';
import { now } from './run';

const VERBS: Record<string, string> = { create: 'CREATE', update: 'UPDATE', delete: 'DELETE', import: 'IMPORT' };

type Subject = Pick<Resource, 'logicalId' | 'physicalId' | 'type'>;

/** What DescribeStackEvents tells of a stack. A nested stack's events stand among its root's. */
export class StackEvents {
  private readonly events: object[] = [];

  public constructor(private readonly stackName: string, private readonly stackId: string) {}

  public newestFirst(): object[] {
    return [...this.events].reverse();
  }

  public ofStack(status: string, reason?: string): void {
    this.add({ logicalId: this.stackName, physicalId: this.stackId, type: 'AWS::CloudFormation::Stack' }, status, reason);
  }

  /** Runs a step between its events. A step that is only a part of an operation has an event if it fails, and none otherwise. */
  public async around(resource: Subject, action: string, step: () => Promise<void>): Promise<void> {
    const verb = VERBS[action];
    if (verb) {
      this.add(resource, `${verb}_IN_PROGRESS`);
    }
    try {
      await step();
    } catch (error) {
      this.add(resource, `${verb ?? 'UPDATE'}_FAILED`, (error as Error).message);
      throw error;
    }
    if (verb) {
      this.add(resource, `${verb}_COMPLETE`);
    }
  }

  private add({ logicalId, physicalId = '', type }: Subject, status: string, reason?: string): void {
    this.events.push({
      EventId: randomUUID(),
      StackId: this.stackId,
      StackName: this.stackName,
      Timestamp: now(),
      LogicalResourceId: logicalId,
      PhysicalResourceId: physicalId,
      ResourceType: type,
      ResourceStatus: status,
      ResourceStatusReason: reason,
    });
  }
}
