import { WebRequest } from './download';
import { failed } from '../result';

/** A source's Secret, with the keys that Flux reads. */
export class SourceSecret {
  /** @param origin names it in messages, which never quote it */
  public constructor(private readonly origin: string, private readonly data: Readonly<Record<string, string>>) {}

  public get ca(): string | undefined {
    return this.text('ca.crt') ?? this.text('caFile');
  }

  /** Undefined if it holds only an authority. */
  public loginFor({ origin, host }: URL): WebRequest['login'] {
    const [username, password, token, docker] = ['username', 'password', 'bearerToken', '.dockerconfigjson'].map((key) => this.text(key));
    if (token) {
      return { origin, authorization: /^[!-~]+$/.test(token) ? `Bearer ${token}` : this.refuse('has a bearerToken that is not one word of ASCII') };
    }
    if (username && password) {
      return { origin, authorization: basic(`${username}:${password}`) };
    }
    if (docker) {
      return { origin, authorization: this.dockerLogin(docker, host) };
    }
    return this.ca && !username && !password ? undefined : this.refuse('has no credentials. Give username and password, bearerToken or .dockerconfigjson');
  }

  public awsKeys(): { accessKeyId: string; secretAccessKey: string } {
    const [accessKeyId, secretAccessKey] = [this.text('accesskey'), this.text('secretkey')];
    return accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey } : this.refuse('has no keys for S3. Give accesskey and secretkey');
  }

  private dockerLogin(text: string, host: string): string {
    let entries: [string, { auth?: string; username?: string; password?: string } | null][];
    try {
      entries = Object.entries(JSON.parse(text).auths);
    } catch {
      this.refuse('has a .dockerconfigjson that is not JSON with auths. Make it with kubectl create secret docker-registry');
    }
    const [, entry] = entries.find(([server]) => registryHost(server.replace(/^https?:\/\//, '').split('/')[0]) === host) ?? [];
    if (!entry?.auth && !entry?.password) {
      this.refuse(`has no entry for ${host} in its .dockerconfigjson`);
    }
    return basic(entry.auth ? Buffer.from(String(entry.auth), 'base64').toString() : `${entry.username}:${entry.password}`);
  }

  /** A file that an editor or `echo` wrote ends in a line break, which is no part of the value. */
  private text(key: string): string | undefined {
    return Buffer.from(this.data[key] ?? '', 'base64').toString().replace(/^\ufeff|[\r\n]+$/g, '') || undefined;
  }

  private refuse(problem: string): never {
    throw failed('LoginFailed', `${this.origin} ${problem}.`);
  }
}

/** Docker Hub's registry is not where its name says. */
export function registryHost(name: string): string {
  return ['docker.io', 'index.docker.io'].includes(name) ? 'registry-1.docker.io' : name;
}

function basic(pair: string): string {
  return `Basic ${Buffer.from(pair).toString('base64')}`;
}
