import { REF, ScriptedServer, answer } from './server';
import { LeadershipLostError, runAsLeader, sleep } from '../../../src/runtime/kube';

let server;
let lease;
beforeEach(async () => {
  server = await new ScriptedServer().start();
  // A clock far ahead of ours must not keep a dead holder's lease alive.
  lease = {
    metadata: { namespace: 'n', name: 'l', resourceVersion: '1' },
    spec: { holderIdentity: 'dead', leaseDurationSeconds: 0.05, renewTime: '2999' },
  };
  server.handler = (request, response) => {
    lease = { ...request.body || lease, apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' };
    answer(200, lease)(request, response);
  };
});
afterEach(() => server.stop());

const lead = (leaseSeconds, work) =>
  runAsLeader(server.client(), { namespace: 'n', name: 'l', identity: 'me', signal: new AbortController().signal, retryMs: 10, leaseSeconds }, work);

test("a dead holder's lease is taken over, and released when the work ends", async () => {
  let held;
  await lead(60, async () => { held = lease.spec; });
  expect(held).toMatchObject({ holderIdentity: 'me', leaseTransitions: 1, renewTime: expect.stringMatching(/\.\d{6}Z$/) });
  expect(lease.spec.holderIdentity).toBe('');
});

test('the work is stopped when another process holds the lease, which is then left alone', async () => {
  await expect(lead(60, (signal) => {
    server.handler = (request, response) => request.method === 'GET'
      ? answer(200, { ...lease, spec: { holderIdentity: 'other', leaseDurationSeconds: 60 } })(request, response)
      : answer(409)(request, response);
    return sleep(60_000, signal);
  })).rejects.toThrow('Lost the lease n/l: another process holds it.');
});

test('the work is stopped when renewals get no answer', async () => {
  await expect(lead(1, (signal) => {
    server.handler = () => undefined;
    return sleep(60_000, signal);
  })).rejects.toThrow(LeadershipLostError);
});

test('a leader that wakes after two thirds of its lease may not write, though no timer has fired', async () => {
  const writes = [];
  const now = jest.spyOn(performance, 'now');
  await expect(lead(60, async (_, assertLeading) => {
    server.handler = (request, response) => {
      writes.push(...request.url.includes('configmaps') ? [request.method] : []);
      answer(500)(request, response);
    };
    const started = performance.now();
    now.mockReturnValue(started + 30_000);
    assertLeading();
    now.mockReturnValue(started + 40_001);
    await server.client({ beforeWrite: assertLeading }).delete(REF);
  }).finally(() => now.mockRestore())).rejects.toThrow(LeadershipLostError);
  expect(writes).toEqual([]);
});
