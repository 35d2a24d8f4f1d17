import * as fs from 'node:fs';
import * as path from 'node:path';
import { parse } from 'yaml';
import { EksCluster } from '../bed/aws/eks-cluster';
import { Principal, Session } from '../bed/aws/iam';
import { Environment } from '../bed/aws/service';
import { Bed } from '../bed/bed';

/** Keeps an AWS profile for every role and user, and a kubectl context for each of them on every cluster. */
export class Identities {
  public readonly credentialsFile: string;
  public readonly kubeconfigFile: string;
  /** Whom the default profile and context stand for: an administrator of the account. */
  public readonly administrator: Principal;
  private readonly sessions = new WeakMap<Principal, Session>();
  private written = '';

  public constructor(private readonly bed: Bed, private readonly home: Environment, private readonly folder: string) {
    this.credentialsFile = path.join(folder, 'credentials');
    this.kubeconfigFile = path.join(folder, 'kubeconfig');
    this.administrator = bed.iam.addRole({ name: 'sandbox', account: home.account, allow: ['*'] });
  }

  /** The name of its profile and its context. */
  public nameOf({ name, account }: Principal): string {
    return account === this.home.account ? name : `${name}.${account}`;
  }

  /** Oldest first. */
  public clusters(): EksCluster[] {
    const all = [...this.bed.environments.values()].flatMap(({ eks }) => [...eks.clusters.values()]);
    return all.sort((a, b) => a.createdAt.getTime() - b.createdAt.getTime());
  }

  public token(principalArn: string, clusterArn: string): string {
    const cluster = this.clusters().find(({ arn }) => arn === clusterArn);
    const principal = this.bed.iam.find(principalArn);
    if (!cluster || !principal) {
      throw new Error(`The sandbox has no ${cluster ? principalArn : clusterArn} any more.`);
    }
    return this.bed.token(principalArn, sessionNameOf(principal), cluster);
  }

  /** Writes the files again if a principal or a cluster has come or gone. */
  public refresh(): void {
    const principals = this.bed.iam.all();
    const clusters = this.clusters();
    const contents = JSON.stringify([principals.map(({ id }) => id), clusters.map(({ arn }) => arn)]);
    if (contents !== this.written) {
      this.written = contents;
      const profiles = [this.profile('default', this.administrator), ...principals.map((each) => this.profile(this.nameOf(each), each))];
      replace(this.credentialsFile, profiles.join('\n'));
      replace(this.kubeconfigFile, JSON.stringify(this.kubeconfig(principals, clusters)));
    }
  }

  /** `kubectl config use-context` writes to the same file. */
  private chosenContext(): string | undefined {
    return fs.existsSync(this.kubeconfigFile) ? parse(fs.readFileSync(this.kubeconfigFile, 'utf8'))['current-context'] : undefined;
  }

  private profile(name: string, principal: Principal): string {
    const session = this.sessions.get(principal) ?? this.bed.iam.signIn(principal.arn, sessionNameOf(principal));
    this.sessions.set(principal, session);
    const token = session.sessionToken ? `aws_session_token = ${session.sessionToken}\n` : '';
    return `[${name}]\naws_access_key_id = ${session.accessKeyId}\naws_secret_access_key = ${session.secretAccessKey}\n${token}`;
  }

  /** `NAME@CLUSTER` is a principal on a cluster, and `NAME` alone is on the newest cluster. */
  private kubeconfig(principals: Principal[], clusters: EksCluster[]): object {
    const pairs = clusters.flatMap((cluster) => principals.flatMap((principal) => {
      const name = this.nameOf(principal);
      const names = [`${name}@${cluster.name}`, ...cluster === clusters.at(-1) ? [name] : []];
      return names.map((each) => [each, ['token', principal.arn, cluster.arn]] as const);
    }));
    const contexts = [...new Map(pairs)];
    const exec = { apiVersion: 'client.authentication.k8s.io/v1beta1', command: path.join(this.folder, 'bin', 'sandbox') };
    const { server, ca } = this.bed.plane;
    return {
      'apiVersion': 'v1',
      'kind': 'Config',
      'clusters': [{ name: 'sandbox', cluster: { server, 'certificate-authority-data': btoa(ca) } }],
      'users': contexts.map(([name, args]) => ({ name, user: { exec: { ...exec, args } } })),
      'contexts': contexts.map(([name]) => ({ name, context: { cluster: 'sandbox', user: name } })),
      'current-context': this.chosenContext() ?? this.administrator.name,
    };
  }
}

/** A node's role signs in under its instance's id, which its username needs. */
function sessionNameOf({ trust }: Principal): string {
  return JSON.stringify(trust).includes('"ec2.amazonaws.com"') ? 'i-0123456789abcdef0' : 'you';
}

/** A program may be reading the file. */
function replace(file: string, text: string): void {
  fs.writeFileSync(`${file}.new`, text, { mode: 0o600 });
  fs.renameSync(`${file}.new`, file);
}
