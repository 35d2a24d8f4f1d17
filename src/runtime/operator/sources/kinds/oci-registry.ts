import { OciRepository } from '../../../../contract/component';
import { failed } from '../../result';
import { Download, WebRequest, allowedUrl, shownUrl, successful } from '../download';
import { SourceContext } from '../kind';
import { registryHost } from '../login';

const REFERENCE = /^oci:\/\/([^/@]+)\/([a-z0-9][a-z0-9._/-]*?)\/*$/;
const ECR = /^oci:\/\/\d{12}\.dkr[.-]ecr(?:-fips)?\.([a-z0-9-]+)\.(?:amazonaws\.com(?:\.cn)?|on\.aws)\//;
const MAX_JSON_BYTES = 4 * 2 ** 20;
const MAX_TAG_PAGES = 50;

export function ecrRegion(url: string): string | undefined {
  return ECR.exec(url)?.[1];
}

/** One repository of a registry, by the OCI distribution protocol. */
export class Registry {
  private readonly base: URL;
  private readonly name: string;
  private login?: WebRequest['login'];

  public constructor(private readonly spec: OciRepository, private readonly context: SourceContext) {
    const [, host, name] = REFERENCE.exec(spec.url) ?? [];
    if (!name || name.split('/').includes('..')) {
      throw failed('InvalidSource', "The source's URL must be oci://HOST/REPOSITORY, in lower case and with no tag, digest or password.");
    }
    this.name = name;
    this.base = allowedUrl(`${spec.insecure ? 'http' : 'https'}://${registryHost(host)}/v2/${name}/`, context.web.hosts);
  }

  /** Logs in when the registry asks, and again when a token has expired. */
  public async get(path: string, request: WebRequest = {}): Promise<Download> {
    const { web, secret } = this.context;
    const url = new URL(path, this.base).href;
    let answer = await web.request(url, { ...request, login: this.login });
    if (answer.status === 401 && answer.url.origin === this.base.origin) {
      this.login = await this.answerChallenge(answer.headers.at(-1)!['www-authenticate'] ?? '');
      answer = await web.request(url, { ...request, login: this.login });
    }
    return successful(answer, secret || ecrRegion(this.spec.url) ? { login: this.login } : {});
  }

  public async tags(): Promise<string[]> {
    let tags: string[] = [];
    let next: string | undefined = 'tags/list';
    for (let page = 0; next !== undefined; page++) {
      if (page === MAX_TAG_PAGES) {
        throw failed('SourceTooLarge', `${this.spec.url} lists more than ${MAX_TAG_PAGES} pages of tags. Name a tag instead of a range.`);
      }
      const answer = await this.get(next, { maxBytes: MAX_JSON_BYTES });
      tags = tags.concat([jsonOf(answer).tags ?? []].flat().map(String));
      const link = /<([^>]+)>\s*;\s*rel="?next/.exec(String(answer.headers.at(-1)!.link))?.[1];
      next = link && allowedUrl(link, this.context.web.hosts, answer.url).href;
    }
    return tags;
  }

  private async answerChallenge(challenge: string): Promise<WebRequest['login']> {
    const { web, secret } = this.context;
    const region = ecrRegion(this.spec.url);
    const own = secret ? secret.loginFor(this.base) : region === undefined ? undefined : await this.ecrLogin(region);
    const parameter = (name: string): string | undefined => new RegExp(`\\b${name}="([^"]*)"`, 'i').exec(challenge)?.[1];
    if (!/^bearer /i.test(challenge) || own?.authorization.startsWith('Bearer ')) {
      return own;
    }
    // The registry names the service that checks its passwords. That may be another host, if the allow-list has it.
    const realm = allowedUrl(parameter('realm') ?? '', web.hosts, this.base);
    realm.searchParams.set('service', parameter('service') ?? '');
    realm.searchParams.set('scope', parameter('scope') ?? `repository:${this.name}:pull`);
    const granted = jsonOf(await web.fetch(realm.href, { login: own && { ...own, origin: realm.origin }, maxBytes: MAX_JSON_BYTES }));
    const token = granted.token ?? granted.access_token;
    if (typeof token !== 'string' || !/^[!-~]+$/.test(token)) {
      throw failed('LoginFailed', `${shownUrl(realm)} gave no token for ${this.spec.url}.`);
    }
    return { origin: this.base.origin, authorization: `Bearer ${token}` };
  }

  private async ecrLogin(region: string): Promise<WebRequest['login']> {
    const { ECRClient, GetAuthorizationTokenCommand } = await import('@aws-sdk/client-ecr');
    const ecr = new ECRClient({ region, credentials: await this.context.aws(region) });
    try {
      const abortSignal = AbortSignal.timeout(this.context.web.limits.timeoutMs);
      const { authorizationData } = await ecr.send(new GetAuthorizationTokenCommand({}), { abortSignal });
      return { origin: this.base.origin, authorization: `Basic ${authorizationData![0].authorizationToken}` };
    } catch (cause) {
      throw failed('LoginFailed', `Cannot log in to ECR for ${this.spec.url}: ${(cause as Error).message}`, { cause });
    } finally {
      ecr.destroy();
    }
  }
}

function jsonOf({ url, body }: Download): Record<string, unknown> {
  try {
    return JSON.parse(body.toString()) ?? {};
  } catch {
    throw failed('InvalidSource', `${shownUrl(url)} does not answer with JSON, as a registry does.`);
  }
}
