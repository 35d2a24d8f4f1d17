import { ReconcileError, failed } from '../../result';
import { WebRequest, allowedUrl, shownUrl } from '../download';
import { SourceContext } from '../kind';

const SERVICE = 'git-upload-pack';
const MAX_REFS_BYTES = 16 * 2 ** 20;
const FLUSH = '0000';
const DELIMITER = '0001';
const PACK_BAND = 1;
const VERSION_2 = { 'git-protocol': 'version=2' };

/**
 * Git's smart HTTP protocol, as far as one shallow fetch needs it. Every request goes through the allow-list and the limits, and the
 * renderer, which has no network, opens the pack.
 */
export class GitRemote {
  public readonly shown: string;
  private readonly base: string;
  private readonly login: WebRequest['login'];

  public constructor(url: string, private readonly context: SourceContext) {
    const parsed = allowedUrl(url, context.web.hosts);
    this.shown = shownUrl(parsed);
    this.base = this.shown.replace(/\/+$/, '');
    this.login = context.secret?.loginFor(parsed);
  }

  /** The commit of each ref. An annotated tag gives the commit that it is on. */
  public async refs(): Promise<Map<string, string>> {
    const refs = new Map<string, string>();
    for (const line of (await this.advertisement({})).lines) {
      const [, hash, name] = /^([0-9a-f]{40}) (HEAD|refs\/(?:heads|tags)\/[^\0\n^]+)/.exec(line) ?? [];
      if (name) {
        refs.set(name, hash);
      }
    }
    return refs;
  }

  /** A pack with one commit and its files. Only version 2 of the protocol gives a commit that no ref is on, unless the server is set to. */
  public async pack(commit: string): Promise<Buffer> {
    const { lines, base } = await this.advertisement(VERSION_2);
    const isVersion2 = lines.slice(0, 2).some((line) => line.trim() === 'version 2');
    const request = isVersion2
      ? [packet('command=fetch'), DELIMITER, ...[`want ${commit}`, 'deepen 1', 'ofs-delta', 'no-progress', 'done'].map(packet), FLUSH]
      : [packet(`want ${commit} multi_ack_detailed side-band-64k shallow no-progress`), packet('deepen 1'), FLUSH, packet('done')];
    const headers = { 'content-type': `application/x-${SERVICE}-request`, 'accept': `application/x-${SERVICE}-result`, ...isVersion2 && VERSION_2 };
    const { body } = await this.context.web.fetch(`${base}/${SERVICE}`, { method: 'POST', headers, body: Buffer.from(request.join('')), login: this.login });
    const pieces = this.packets(body).filter((each) => each[0] === PACK_BAND).map((each) => each.subarray(1));
    if (pieces.length === 0) {
      throw failed('SourceUnavailable', `${this.shown} does not give the commit ${commit}. Check that it has been pushed.`);
    }
    return Buffer.concat(pieces);
  }

  private async advertisement(headers: Record<string, string>): Promise<{ lines: string[]; base: string }> {
    const answer = await this.context.web.fetch(`${this.base}/info/refs?service=${SERVICE}`, { headers, login: this.login, maxBytes: MAX_REFS_BYTES });
    if (!answer.headers.at(-1)!['content-type']?.startsWith(`application/x-${SERVICE}-advertisement`)) {
      throw this.notGit();
    }
    return { lines: this.packets(answer.body).map(String), base: shownUrl(answer.url).replace(/\/info\/refs$/, '') };
  }

  /** Each begins with its length in four hex digits. One of a length below four is a marker, with no content. */
  private packets(bytes: Buffer): Buffer[] {
    const found: Buffer[] = [];
    for (let at = 0; at < bytes.length;) {
      const length = Math.max(4, Number(`0x${bytes.toString('latin1', at, at + 4)}`));
      if (!(at + length <= bytes.length)) {
        throw this.notGit();
      }
      if (length > 4) {
        found.push(bytes.subarray(at + 4, at + length));
      }
      at += length;
    }
    return found;
  }

  private notGit(): ReconcileError {
    return failed('InvalidSource', `${this.shown} does not answer as a Git server does. Give the URL that git clone takes.`);
  }
}

function packet(line: string): string {
  return `${(line.length + 5).toString(16).padStart(4, '0')}${line}\n`;
}
