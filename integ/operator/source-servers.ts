/** What the remote sources are tested against: real programs where there is one, and small models of AWS and of a token service. */
import { execFileSync, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as http from 'node:http';
import * as path from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { ControlPlane } from '../bed/control-plane';
import { eventually } from '../bed/eventually';
import { freePort } from '../bed/processes';
import { tool } from '../bed/tools/installer';

export const LOGIN = { username: 'reader', password: 'open-sesame' };
export const BASIC = `Basic ${Buffer.from(`${LOGIN.username}:${LOGIN.password}`).toString('base64')}`;

/** Git's own server, as the CGI program that it is. */
export async function gitBackend(root: string, request: http.IncomingMessage, response: http.ServerResponse, protocol?: string): Promise<void> {
  const { pathname, search } = new URL(request.url!, 'http://any');
  const backend = spawn('git', ['http-backend'], {
    env: {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROTOCOL: protocol,
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers['content-type'],
    },
  });
  request.pipe(backend.stdin.on('error', () => undefined));
  const output = await buffer(backend.stdout);
  const end = output.indexOf('\r\n\r\n');
  const { Status = '200', ...headers } = Object.fromEntries(output.toString('latin1', 0, end).split('\r\n').map((line) => line.split(': ')));
  response.writeHead(parseInt(Status), headers).end(output.subarray(end + 4));
}

/** Starts the real registry, which takes `LOGIN`, and returns its host. */
export async function startRegistry(plane: ControlPlane): Promise<string> {
  const host = `127.0.0.1:${await freePort()}`;
  const folder = fs.mkdtempSync(path.join(plane.folder, 'registry-'));
  // Helm has the one bcrypt among the tools.
  fs.mkdirSync(path.join(folder, 'templates'));
  fs.writeFileSync(path.join(folder, 'Chart.yaml'), 'apiVersion: v2\nname: users\nversion: 1.0.0');
  fs.writeFileSync(path.join(folder, 'templates/a.yaml'), `line: {{ htpasswd "${LOGIN.username}" "${LOGIN.password}" }}`);
  const users = execFileSync(tool('helm'), ['template', folder], { env: { HOME: folder }, encoding: 'utf8' }).split('line: ')[1];
  fs.writeFileSync(path.join(folder, 'users'), users);
  fs.writeFileSync(path.join(folder, 'config.yaml'), JSON.stringify({
    version: '0.1',
    storage: { inmemory: {} },
    http: { addr: host },
    auth: { htpasswd: { realm: 'bed', path: path.join(folder, 'users') } },
  }));
  const { signal } = plane.run('registry', tool('docker-registry'), ['serve', path.join(folder, 'config.yaml')]);
  await eventually(() => fetch(`http://${host}/`), { signal });
  return host;
}

/** STS, S3, ECR's login and KMS. A role is named for the namespace whose `deployer` it trusts, and may use what is named for that too. */
export class AwsModel {
  /** By `/BUCKET/KEY`. The key begins with the namespace. */
  public readonly objects = new Map<string, Buffer>();
  private readonly dataKeys = new Map<string, { Plaintext: string; KeyId: string; EncryptionContext?: object }>();

  public async handle(request: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
    const body = await text(request);
    const caller = /Credential=ASIA([^/]+)\//.exec(request.headers.authorization ?? '')?.[1];
    const operation = String(request.headers['x-amz-target']).split('.')[1];
    if (body.includes('AssumeRoleWithWebIdentity')) {
      this.assumeRole(new URLSearchParams(body), response);
    } else if (operation) {
      const answer = caller && this.call(operation, JSON.parse(body), caller);
      response.writeHead(answer ? 200 : 400).end(JSON.stringify(answer || { __type: 'AccessDeniedException', message: 'Not allowed' }));
    } else {
      const { pathname } = new URL(request.url!, 'http://any');
      const object = this.objects.get(pathname);
      const etag = object && `"${createHash('md5').update(object).digest('hex')}"`;
      const status = !pathname.includes(`/${caller}`) ? 403 : !object ? 404 : (request.headers['if-match'] ?? etag) === etag ? 200 : 412;
      response.writeHead(status, status === 200 ? { etag, 'content-length': object!.length } : {}).end(status === 200 ? object : undefined);
    }
  }

  private assumeRole(form: URLSearchParams, response: http.ServerResponse): void {
    const { sub, aud } = JSON.parse(Buffer.from(form.get('WebIdentityToken')!.split('.')[1], 'base64url').toString());
    const role = form.get('RoleArn')!.split('/')[1];
    if (sub !== `system:serviceaccount:${role}:deployer` || !aud.includes('sts.amazonaws.com')) {
      response.writeHead(403).end('<ErrorResponse><Error><Code>AccessDenied</Code><Message>Not authorized</Message></Error></ErrorResponse>');
      return;
    }
    const credentials = `<Credentials><AccessKeyId>ASIA${role}</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken></Credentials>`;
    response.end(`<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult>${credentials}</AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`);
  }

  private call(operation: string, input: any, caller: string): object | undefined {
    if (operation === 'GetAuthorizationToken') {
      return { authorizationData: [{ authorizationToken: BASIC.split(' ')[1] }] };
    }
    if (operation === 'Encrypt') {
      const CiphertextBlob = Buffer.from(`blob ${this.dataKeys.size}`).toString('base64');
      this.dataKeys.set(CiphertextBlob, input);
      return { CiphertextBlob };
    }
    const stored = this.dataKeys.get(input.CiphertextBlob);
    const sameContext = JSON.stringify(stored?.EncryptionContext ?? {}) === JSON.stringify(input.EncryptionContext ?? {});
    return operation === 'Decrypt' && stored?.KeyId.endsWith(`/${caller}`) && sameContext ? { Plaintext: stored.Plaintext } : undefined;
  }
}
