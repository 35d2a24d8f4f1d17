import { once } from 'node:events';
import * as http from 'node:http';
import { AddressInfo } from 'node:net';
import { pack } from './pack';
import { HostAllowList } from '../../../../src/runtime/operator/hosts';
import { Archives } from '../../../../src/runtime/operator/sources/archives';
import { Web, allowedUrl, contentDigest } from '../../../../src/runtime/operator/sources/download';
import { httpRepository } from '../../../../src/runtime/operator/sources/kinds/http';
import { PolledSources } from '../../../../src/runtime/operator/sources/polled';

const server = http.createServer((request, response) => {
  requests.push(`${request.method} ${request.url}`);
  answer(request, response);
});
let requests: string[];
let answer: http.RequestListener;
let sources;
let url: string;
let archive: Buffer;

function create(timeoutMs: number = 30_000) {
  const web = new Web(new HostAllowList('--hosts', [new URL(url).host]), { maxBytes: 10_000, timeoutMs }, new AbortController().signal);
  const [archives, changed] = [new Archives(10_000), []];
  const polled = new PolledSources((component) => changed.push(component));
  const offer = async (spec, pin?) => {
    const key = JSON.stringify(spec);
    const { artifact, download } = await polled.current('app', key, () => httpRepository.resolve(spec, { web, pin } as any));
    return { artifact, load: () => archives.load(key, artifact, download) };
  };
  return { offer, polled, changed, refresh: () => polled.refresh(JSON.stringify({ url })) };
}

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/a.tgz`;
  archive = await pack({ name: 'a.yaml', content: 'a' });
});
beforeEach(() => {
  requests = [];
  sources = create();
});
afterAll(() => server.close().closeAllConnections());

test('Components that share a URL share one HEAD and one GET', async () => {
  answer = (_, response) => response.writeHead(200, { 'etag': '"1"', 'x-revision': 'v1' }).end(archive);
  const offers = await Promise.all([1, 2, 3].map(() => sources.offer({ url, revisionHeader: 'X-Revision' })));
  await Promise.all(offers.map((offer) => offer.load()));
  expect(offers[0].artifact).toEqual({ url, digest: '"1"', revision: 'v1' });
  expect(requests).toEqual(['HEAD /a.tgz', 'GET /a.tgz']);
});

test('a server that refuses HEAD and sends no ETag is known by its bytes', async () => {
  answer = ({ method }, response) => response.writeHead(method === 'GET' ? 200 : 403).end(archive);
  const offer = await sources.offer({ url });
  expect(offer.artifact.digest).toBe(contentDigest(archive));
  expect([...(await offer.load()).files.keys()]).toEqual(['a.yaml']);
});

test('the first answer in a chain of redirects that has the digest header counts', async () => {
  answer = (request, response) => request.url === '/a.tgz'
    ? response.writeHead(302, { 'location': '/blob', 'x-digest': 'first' }).end()
    : response.writeHead(200, { 'x-digest': 'second' }).end(archive);
  expect((await sources.offer({ url, digestHeader: 'x-digest' })).artifact.digest).toBe('first');
  await expect(sources.offer({ url, digestHeader: 'x-other' })).rejects.toThrow('sends no x-other header');
});

test('bytes are never kept under the tag of another version', async () => {
  answer = ({ method }, response) => response.writeHead(200, { etag: method === 'HEAD' ? 'old' : 'new' }).end(archive);
  await expect((await sources.offer({ url })).load()).rejects.toThrow('changed from old to new');
});

test('a tag that only HEAD carries is good enough', async () => {
  answer = ({ method }, response) => response.writeHead(200, method === 'HEAD' ? { etag: '1' } : {}).end(archive);
  expect((await (await sources.offer({ url })).load()).files.size).toBe(1);
});

test('a header that is a content digest is checked', async () => {
  answer = (_, response) => response.writeHead(200, { etag: `sha256:${'0'.repeat(64)}` }).end(archive);
  await expect((await sources.offer({ url })).load()).rejects.toThrow(`has the digest ${contentDigest(archive)}`);
});

test("knowing a digest does not yield another URL's archive", async () => {
  answer = (request, response) => response.writeHead(request.url === '/a.tgz' ? 200 : 404).end(archive);
  await (await sources.offer({ url }, contentDigest(archive))).load();
  await expect((await sources.offer({ url: `${url}?other` }, contentDigest(archive))).load()).rejects.toThrow('answered 404');
});

test('polling reports a change once, and stops for a source that nobody uses', async () => {
  let etag = '1';
  answer = (_, response) => response.writeHead(200, { etag }).end();
  await sources.offer({ url });
  await sources.refresh();
  etag = '2';
  await sources.refresh();
  await sources.refresh();
  expect(sources.changed).toEqual(['app']);
  expect((await sources.offer({ url })).artifact.digest).toBe('2');
  sources.polled.forget('app');
  await sources.refresh();
  expect(requests).toHaveLength(4);
});

test('a silent server holds up no pass, and is asked only once at a time', async () => {
  answer = (_, response) => response.writeHead(200, { etag: '1' }).end();
  await sources.offer({ url });
  const asked = new Promise<http.ServerResponse>((resolve) => { answer = (_, response) => resolve(response); });
  const first = sources.refresh();
  await sources.refresh();
  expect((await sources.offer({ url })).artifact.digest).toBe('1');
  (await asked).destroy();
  await first;
  expect(requests).toHaveLength(2);
});

test.each<[string, http.RequestListener, string]>([
  ['declares too much', (_, response) => response.writeHead(200, { 'content-length': 10_001 }).flushHeaders(), 'is larger than 10000 bytes'],
  ['sends too much', (_, response) => { response.write(Buffer.alloc(10_001)); response.end(); }, 'is larger than 10000 bytes'],
  ['redirects for ever', (_, response) => response.writeHead(307, { location: '/again' }).end(), 'redirects more than 5 times'],
  ['hangs up', (_, response) => response.destroy(), 'Cannot fetch'],
])('a server that %s is given up on', async (_, listener, message) => {
  answer = listener;
  await expect(sources.offer({ url })).rejects.toThrow(message);
});

test('a body that never ends meets the time limit', async () => {
  answer = (_, response) => response.write('a');
  await expect((await create(100).offer({ url }, contentDigest(archive))).load()).rejects.toThrow('took more than 0.1s');
});

test.each([
  ['ftp://example.com/a', undefined, 'must be an http or https URL'],
  ['https://me:hunter2@example.com/a', undefined, 'no user name or password'],
  ['http://example.com/a', new URL('https://example.com/b'), 'leads to plain http'],
])('%s is no source', (text, base, message) => expect(() => allowedUrl(text, new HostAllowList('--hosts', ['*']), base)).toThrow(message));
