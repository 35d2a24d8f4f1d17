import * as net from 'node:net';
import * as path from 'node:path';
import { parseArgs } from 'node:util';
import { Docker } from './docker';
import { existingCluster } from './existing-cluster';
import { Identities } from './identities';
import { checkAccount } from './options';
import { MODES } from '../bed/aws/eks-cluster';
import { Environment } from '../bed/aws/service';
import { Bed } from '../bed/bed';
import { addPlaceholder } from '../bed/cloudformation/types';
import { Outside } from '../bed/isolated';

const HELP = `Usage: sandbox COMMAND

  add role|user [PATH/]NAME [--account ID] [--admin]   One that exists outside your app. --admin allows it all of AWS.
  add cluster NAME [--mode MODE] [--creator NAME]      One that exists outside your app. The default mode is API.
  list                                                 The principals and the clusters.
  placeholder TYPE...                                  Deploy resources of a type that has no model, and do nothing.
  forward ADDRESS:PORT                                 Open a port here that leads to a Service or a Gateway.

Each principal's name is an AWS profile and a kubectl context: 'kubectl --context NAME', 'AWS_PROFILE=NAME'.`;

const OPTIONS = { account: { type: 'string' }, admin: { type: 'boolean' }, mode: { type: 'string' }, creator: { type: 'string' } } as const;

export interface Call {
  readonly args: string[];
  /** The caller's working directory. */
  readonly directory: string;
}

export interface Answer {
  readonly output: string;
  readonly failed: boolean;
}

interface Parts {
  readonly bed: Bed;
  readonly home: Environment;
  readonly identities: Identities;
  readonly docker: Docker;
  readonly outside: Outside;
}

/** What the `sandbox` command does. */
export class Commands {
  public constructor(private readonly parts: Parts) {}

  public async run(call: Call): Promise<Answer> {
    try {
      const output = await this.dispatch(call) ?? '';
      this.parts.identities.refresh();
      return { output, failed: false };
    } catch (error) {
      return { output: (error as Error).message, failed: true };
    }
  }

  private async dispatch({ args: [command = 'help', ...args], directory }: Call): Promise<string | void> {
    const { docker, identities } = this.parts;
    switch (command) {
      case 'add':
        return this.add(args);
      case 'list':
        return this.list();
      case 'placeholder':
        return placeholders(args);
      case 'forward':
        return this.forward(args[0] ?? '');
      case 'docker':
        return docker.run(args, directory);
      case 'token': {
        const status = { token: identities.token(args[0], args[1]) };
        return JSON.stringify({ apiVersion: 'client.authentication.k8s.io/v1beta1', kind: 'ExecCredential', status });
      }
      case 'help':
      case '--help':
        return HELP;
      default:
        throw new Error(`There is no command '${command}'.\n\n${HELP}`);
    }
  }

  private add(args: string[]): string | Promise<string> {
    const { values, positionals: [kind, name, ...extra] } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
    const account = checkAccount(values.account ?? this.parts.home.account);
    if (!['role', 'user', 'cluster'].includes(kind) || name === undefined || extra.length > 0) {
      throw new Error(`'add' takes role, user or cluster, and one name.\n\n${HELP}`);
    }
    return kind === 'cluster' ? this.addCluster(name, account, values.mode, values.creator) : this.addPrincipal(kind, name, account, values.admin);
  }

  private addPrincipal(kind: string, pathAndName: string, account: string, admin: boolean = false): string {
    const { dir, base: name } = path.posix.parse(`/${pathAndName}`);
    if (!/^[\w+=,.@-]{1,64}$/.test(name) || name === 'default') {
      throw new Error(`The name '${name}' must have 1 to 64 letters, digits and _+=,.@-, and 'default' is the name of your own profile.`);
    }
    const { iam } = this.parts.bed;
    const options = { name, account, path: path.posix.join(dir, '/'), allow: admin ? ['*'] : undefined };
    const trust = [{ Effect: 'Allow' as const, Action: 'sts:AssumeRole', Principal: { AWS: `arn:aws:iam::${account}:root` } }];
    return (kind === 'role' ? iam.addRole({ ...options, trust }) : iam.addUser(options)).arn;
  }

  private async addCluster(name: string, account: string, mode: string = 'API', creatorName?: string): Promise<string> {
    const { bed, home, identities } = this.parts;
    const aws = bed.in({ account, region: home.region });
    const creator = creatorName === undefined ? identities.administrator : bed.iam.all().find((each) => identities.nameOf(each) === creatorName);
    if (!creator) {
      throw new Error(`There is no principal '${creatorName}'. Run 'sandbox add role ${creatorName}' first.`);
    }
    if (!MODES.includes(mode)) {
      throw new Error(`--mode is '${mode}'. Give one of ${MODES.join(', ')}.`);
    }
    if (aws.eks.clusters.has(name)) {
      throw new Error(`The cluster ${name} exists already.`);
    }
    const stack = { name: `existing-${name}`, environment: aws, template: existingCluster(name, mode), tags: {} };
    await bed.cloudFormation.deployStack(stack, { roleArn: creator.arn });
    return aws.eks.cluster(name).arn;
  }

  private list(): string {
    const { bed, identities } = this.parts;
    const principals = bed.iam.all().map((each) => `${identities.nameOf(each)}\t${each.arn}`);
    return [...principals, ...identities.clusters().map(({ name, arn, mode }) => `${name}\t${arn}\t${mode}`)].join('\n');
  }

  private async forward(target: string): Promise<string> {
    const [host, port] = target.split(':');
    if (!net.isIPv4(host) || !(Number(port) > 0 && Number(port) < 65_536)) {
      throw new Error(`'${target}' is no ADDRESS:PORT. 'kubectl get services,gateways' shows the addresses.`);
    }
    return `127.0.0.1:${await this.parts.outside.forward({ host, port: Number(port) })}`;
  }
}

function placeholders(types: string[]): void {
  if (types.length === 0 || !types.every((type) => /^\w+::\w+::\w+$/.test(type))) {
    throw new Error(`'placeholder' takes resource types such as AWS::SQS::Queue, not '${types.join(' ')}'.`);
  }
  types.forEach(addPlaceholder);
}
