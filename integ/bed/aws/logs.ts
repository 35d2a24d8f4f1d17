import { AwsError, Environment, HttpRequest, NotModelled, Operation, arnIn, jsonParameters, jsonResult, onlyKnown } from './service';

export interface LogGroup {
  retentionInDays?: number;
  /** What functions have written to it. */
  text: string;
}

/** CloudWatch's log groups. */
export class Logs {
  public readonly groups = new Map<string, LogGroup>();
  /** The groups that a service will still write to, after the deployment has ended. */
  public readonly lastWrites: string[] = [];

  public constructor(private readonly environment: Environment) {}

  public arn(name: string): string {
    return arnIn(this.environment, 'logs', `log-group:${name}:*`);
  }

  public create(name: string): LogGroup {
    if (this.groups.has(name)) {
      throw new AwsError('ResourceAlreadyExistsException', `Resource of type 'AWS::Logs::LogGroup' with identifier '${name}' already exists.`);
    }
    return this.ensure(name);
  }

  /** As a service does before it writes. */
  public ensure(name: string): LogGroup {
    const group = this.groups.get(name) ?? { text: '' };
    this.groups.set(name, group);
    return group;
  }

  public group(name: string): LogGroup {
    const group = this.groups.get(name);
    if (!group) {
      throw new AwsError('ResourceNotFoundException', 'The specified log group does not exist.');
    }
    return group;
  }

  public route(request: HttpRequest): Operation {
    const { action, input } = jsonParameters(request);
    onlyKnown(action, input, ['logGroupName', 'retentionInDays']);
    const { logGroupName: name, retentionInDays } = input;
    const effects: Record<string, () => unknown> = {
      CreateLogGroup: () => this.create(name),
      DeleteLogGroup: () => this.group(name) && this.groups.delete(name),
      PutRetentionPolicy: () => this.group(name).retentionInDays = retentionInDays,
      DeleteRetentionPolicy: () => this.group(name).retentionInDays = undefined,
    };
    if (!effects[action]) {
      throw new NotModelled(`logs:${action}`);
    }
    return {
      action: `logs:${action}`,
      resource: arnIn(this.environment, 'logs', `log-group:${name}:log-stream:`),
      run: () => {
        effects[action]();
        return jsonResult({});
      },
    };
  }
}
