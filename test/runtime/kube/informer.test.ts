import { CONFIG_MAP, ScriptedServer, answer, reset, until } from './server';
import { Informer } from '../../../src/runtime/kube';

let server;
let stop;
let running;
beforeEach(async () => { [server, stop] = [await new ScriptedServer().start(), new AbortController()]; });
afterEach(async () => {
  stop.abort();
  await running;
  server.stop();
});

const item = (name, resourceVersion = '1', uid = name) => ({ metadata: { namespace: 'n', name, uid, resourceVersion } });
const list = (items, next?) => answer(200, { items, metadata: { resourceVersion: '5', continue: next } });
const events = (...each) => (_, response) => response.write(each.map(([type, object]) => `${JSON.stringify({ type, object })}\n`).join(''));
const stall = (_, response) => response.flushHeaders();

function start(options = {}) {
  const log = [];
  const informer = new Informer(server.client(), {
    ...CONFIG_MAP,
    maxBackoffMs: 5,
    onChange: ({ type, object }) => log.push(`${type} ${object.metadata.name}: ${informer.list().map(({ metadata }) => metadata.name)}`),
    ...options,
  });
  running = informer.run(stop.signal);
  return { informer, log };
}

test('after a stall, a reset, a 500, half a list and a 410 it catches up, and never shows half a list', async () => {
  const world = [list([item('a')], 'more'), list([item('kept')])];
  server.script(
    list([item('b'), item('kept')]), stall, reset, reset, answer(500),
    list([item('a')], 'more'), answer(500),
    list([item('b'), item('kept')]), events(['ERROR', { code: 410, reason: 'Expired' }]),
    ...world, stall,
  );
  const errors = [];
  const { log } = start({ idleTimeoutMs: 200, onError: (error) => errors.push(error.status ?? error.name) });
  await until(() => log.length === 4);
  expect(log).toEqual(['added b: b,kept', 'added kept: b,kept', 'deleted b: a,kept', 'added a: a,kept']);
  expect(errors.slice(-3)).toEqual(['ConnectionError', 500, 500]);
});

test('it resumes from the last bookmark, through events that are split inside a character', async () => {
  const line = Buffer.from(`${JSON.stringify({ type: 'ADDED', object: item('é', '6') })}\n`);
  const cut = line.indexOf('é') + 1;
  let resumedFrom;
  server.script(list([]), (request, response) => response.write(line.subarray(0, cut), () => setTimeout(() => {
    response.write(line.subarray(cut));
    events(['BOOKMARK', { metadata: { resourceVersion: '9' } }])(request, response);
    response.end();
  }, 10)), (request) => { resumedFrom = request.query.get('resourceVersion'); });
  const { informer } = start();
  await until(() => resumedFrom);
  expect([resumedFrom, informer.get('n', 'é').kind]).toEqual(['9', 'ConfigMap']);
});

test('a quiet watch is opened again where it was, with no new list', async () => {
  const asked = [];
  server.handler = (request, response) => {
    asked.push(request.query.get('resourceVersion'));
    (request.query.has('watch') ? stall : list([]))(request, response);
  };
  start({ idleTimeoutMs: 20 });
  await until(() => asked.length >= 4);
  expect(asked.slice(0, 4)).toEqual([null, '5', '5', '5']);
});

test('garbage makes it list again, and a name with a new uid is a deletion and an addition', async () => {
  server.script(list([item('a')]), (_, response) => response.write('<html>\n'), list([item('a', '2', 'other')]), stall);
  const { log } = start();
  await until(() => log.length === 3);
  expect(log).toEqual(['added a: a', 'deleted a: a', 'added a: a']);
});

test("a listener's exception is reported, and stops nothing", async () => {
  server.script(list([item('a')]), events(['MODIFIED', item('a', '6')], ['DELETED', item('a', '7')]));
  const errors = [];
  const { informer } = start({ onChange: ({ type }) => { throw new Error(type); }, onError: ({ message }) => errors.push(message) });
  await until(() => errors.length === 3);
  expect([errors, informer.size, informer.position]).toEqual([['added', 'modified', 'deleted'], 0, '7']);
});
