import { Metadata } from '@grpc/grpc-js';
import fc from 'fast-check';
import { DAY_MS, newCa, newLeaf } from './credentials';
import { decodeState, encodeState, phaseOf, trustedRoots } from '../../../../src/runtime/xds/certificates/ca-state';
import { fingerprint } from '../../../../src/runtime/xds/certificates/credential';
import { adopt, advance, isOverdue, needsNewRoot } from '../../../../src/runtime/xds/certificates/rotation';
import { ROOTS_HEADER, TrustObserver, awaited } from '../../../../src/runtime/xds/certificates/trust';

const now = Date.now();
let a; let b; let c; let stable; let publishing; let switching;
const wish = (credential, source: any = 'generated') => ({ credential, source, request: '' });

beforeAll(async () => {
  [a, b, c] = [await newCa(), await newCa(60 * DAY_MS), await newCa()];
  stable = adopt(undefined, wish(a), now);
  publishing = adopt(stable, wish(b), now);
  switching = advance(publishing, now);
});

describe('phases', () => {
  test('the new root is trusted before it is served, and the old one is dropped last', () => {
    const states = [stable, publishing, switching, advance(switching, now)];
    expect(states.map((state) => [phaseOf(state), state.current.root, trustedRoots(state)])).toEqual([
      ['Stable', a.root, [a.root]],
      ['Publishing', a.root, [a.root, b.root]],
      ['Switching', b.root, [a.root, b.root]],
      ['Stable', b.root, [b.root]],
    ]);
  });

  test('whatever is supplied and whenever, each write serves a root that was trusted, and trusts the root that was served', () => {
    fc.assert(fc.property(fc.array(fc.constantFrom(a, b, c, undefined), { maxLength: 12 }), (events) => {
      let state = stable;
      for (const credential of events) {
        const next = credential ? adopt(state, wish(credential, 'supplied'), now) : advance(state, now);
        expect(trustedRoots(state)).toContain(next.current.root);
        expect(trustedRoots(next)).toContain(state.current.root);
        state = next;
      }
    }), { seed: 1 });
  });

  test('a renewal under the same root needs no rotation', async () => {
    const renewed = await newLeaf(a);
    expect(adopt(stable, wish(renewed), now)).toMatchObject({ current: renewed, next: undefined });
  });

  test('supplying the old CA again goes back to it', () => {
    expect(trustedRoots(adopt(publishing, wish(a), now))).toEqual([a.root]);
    expect(adopt(switching, wish(a), now)).toMatchObject({ current: a, previousRoot: b.root });
  });

  test('a wish that is being met changes nothing', () => {
    expect(adopt(stable, wish(a), now)).toBe(stable);
    expect(adopt(publishing, wish(b), now)).toBe(publishing);
    expect(adopt(switching, wish(b), now)).toBe(switching);
  });

  test('nothing waits for an expired root', () => {
    const later = now + 31 * DAY_MS;
    expect([publishing, switching].map((state) => [isOverdue(state, now), isOverdue(state, later)])).toEqual([[false, true], [false, true]]);
    expect(trustedRoots(adopt(stable, wish(b), later))).toEqual([b.root]);
  });

  test('a root is made at first, after two thirds of its life, on request, and when none is supplied any more', () => {
    expect(needsNewRoot(undefined, '', now)).toBe(true);
    expect(needsNewRoot(stable, '', now + 19 * DAY_MS)).toBe(false);
    expect(needsNewRoot(stable, '', now + 21 * DAY_MS)).toBe(true);
    expect(needsNewRoot(stable, 'today', now)).toBe(true);
    expect(needsNewRoot({ ...stable, request: 'today' }, 'today', now)).toBe(false);
    expect(needsNewRoot({ ...stable, request: 'today' }, '', now)).toBe(false);
    expect(needsNewRoot({ ...stable, source: 'supplied' }, '', now)).toBe(true);
    expect(needsNewRoot(publishing, 'today', now)).toBe(false);
  });
});

describe('the stored form', () => {
  test('it keeps every phase', () => {
    for (const state of [stable, publishing, switching]) {
      expect(decodeState(encodeState(state))).toEqual(state);
    }
    expect(Object.keys(encodeState(publishing))).toEqual([
      'format-version', 'phase', 'since', 'source', 'request', 'current.crt', 'current.key', 'current.root', 'next.crt', 'next.key', 'next.root',
    ]);
  });

  test('a later version or a damaged key is refused, and no key is quoted', () => {
    expect(() => decodeState({ ...encodeState(stable), 'format-version': '2' })).toThrow("format-version is '2'");
    expect(() => decodeState({ ...encodeState(stable), 'current.key': b.key })).toThrow(/^its current.crt, current.key or current.root is missing or damaged/);
  });
});

describe('evidence', () => {
  const stream = (podUid, root, mounted): any => {
    const metadata = new Metadata();
    metadata.set(ROOTS_HEADER, mounted.map((each) => fingerprint(each.root)).join(','));
    return { identity: { podUid }, metadata, connection: { root: fingerprint(root.root), close: jest.fn() } };
  };
  const fleet = { pods: ['one', 'two'].map((uid) => ({ name: uid, uid })), configMaps: [] };
  let replicas = 0;
  const report = (state, ...streams) => new TrustObserver(`replica-${replicas++}`).observe(state, fingerprint(state.current.root), streams);

  test('publishing waits for every proxy to have the root, at whichever replica', () => {
    const [quick, slow, caughtUp] = [stream('one', a, [a, b]), stream('two', a, [a]), stream('two', a, [a, b])];
    expect(awaited(publishing, [report(publishing, quick, slow)], fleet)).toEqual(['Pod two']);
    expect([quick, slow].map(({ connection }) => connection.close.mock.calls.length)).toEqual([0, 1]);
    expect(awaited(publishing, [report(publishing, quick), report(publishing, caughtUp)], fleet)).toEqual([]);
  });

  test('publishing waits for the ConfigMap of a Gateway that has no pod yet', () => {
    expect(awaited(publishing, [], { pods: [], configMaps: [{ name: 'web/x', roots: fingerprint(a.root) }] })).toEqual(['ConfigMap web/x']);
  });

  test("switching takes a handshake, and not a proxy's word", () => {
    const earlier = report(publishing, stream('one', a, [a, b]), stream('two', a, [a, b]));
    const later = report(switching, stream('one', b, [a, b]), stream('two', a, [a, b]));
    expect(awaited(switching, [earlier, later], fleet)).toEqual(['Pod two', `Replica ${earlier.place}`]);
  });

  test('switching does not wait for a replica that crashed and has started again', () => {
    const crashed = report(publishing);
    const restarted = { ...report(switching), place: crashed.place, startedAtMs: crashed.startedAtMs + 1 };
    expect(awaited(switching, [crashed, restarted], { pods: [], configMaps: [] })).toEqual([]);
  });

  test('a slow proxy is made to reconnect ever less often', () => {
    let clock = 0;
    const observer = new TrustObserver('replica', () => clock);
    const closings: number[] = [];
    let open;
    for (; clock <= 300_000; clock += 1000) {
      if (!open || open.connection.close.mock.calls.length > 0) {
        open && closings.push(clock);
        observer.admitted(open = stream('two', a, [a]));
      }
      observer.observe(publishing, '', [open]);
    }
    expect(closings.length).toBeLessThan(12);
    expect(closings.at(-1)! - closings.at(-2)!).toBe(61_000);
  });
});
