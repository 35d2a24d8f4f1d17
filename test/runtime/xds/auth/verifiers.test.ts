import { generateKeyPairSync } from 'node:crypto';
import { SignJWT, UnsecuredJWT } from 'jose';
import { AuthError } from '../../../../src/runtime/xds/auth/auth-error';
import { JwtVerifier } from '../../../../src/runtime/xds/auth/jwt-verifier';
import { TokenReviewVerifier } from '../../../../src/runtime/xds/auth/token-review-verifier';

const START = 1_800_000_000;
const keyNamed = (kid) => {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return { kid, privateKey, jwk: { ...publicKey.export({ format: 'jwk' }), kid, alg: 'ES256' } };
};
const [first, second] = ['first', 'second'].map(keyNamed);
const bound = { namespace: 'web', pod: { name: 'proxy', uid: 'p1' }, serviceaccount: { name: 'account', uid: 'a1' } };
const claims = { 'iss': 'https://issuer', 'aud': ['xds'], 'sub': 'system:serviceaccount:web:account', 'iat': START, 'nbf': START, 'exp': START + 3600, 'kubernetes.io': bound };
const sign = (changes = {}, key = first) => new SignJWT({ ...claims, ...changes }).setProtectedHeader({ alg: 'ES256', kid: key.kid }).sign(key.privateKey);
const proven = { namespace: 'web', pod: bound.pod, serviceAccount: bound.serviceaccount, expiresAtMs: (START + 3600) * 1000 };

describe('local verification', () => {
  function setUp() {
    const world = { seconds: START, keys: [first], down: false };
    const fetchKeys = jest.fn(async () => world.down ? Promise.reject(new Error('down')) : { keys: world.keys.map(({ jwk }) => jwk) });
    return { world, fetchKeys, verifier: new JwtVerifier({ issuer: 'https://issuer', audience: 'xds', fetchKeys, now: () => world.seconds * 1000 }) };
  }

  test('many tokens cost one fetch of the keys', async () => {
    const { verifier, fetchKeys } = setUp();
    const token = await sign();
    expect(await Promise.all(Array.from({ length: 50 }, () => verifier.verify(token)))).toEqual(Array(50).fill(proven));
    expect(fetchKeys).toHaveBeenCalledTimes(1);
  });

  test.each([
    ['another audience', () => sign({ aud: ['api'] }), /audience is not 'xds'/],
    ['another issuer', () => sign({ iss: 'https://other' }), /issuer/],
    ['a signature by another key', () => sign({}, { ...second, kid: 'first' }), /signature/],
    ['no signature', () => new UnsecuredJWT(claims).encode(), /signature/],
    ['a symmetric signature', () => new SignJWT(claims).setProtectedHeader({ alg: 'HS256', kid: 'first' }).sign(Buffer.alloc(32)), /signature/],
    ['an expiry one second ago', () => sign({ exp: START - 1 }), /expired/],
    ['an expiry long ago', () => sign({ exp: START - 1000 }), /expired/],
    ['no expiry', () => sign({ exp: undefined }), /must expire/],
    ['a life of 90 days', () => sign({ exp: START + 90 * 86_400 }), /must expire/],
    ['a start in the future', () => sign({ nbf: START + 61 }), /not valid yet/],
    ['no pod', () => sign({ 'kubernetes.io': { ...bound, pod: undefined } }), /not bound to a pod/],
    ["another account's subject", () => sign({ sub: 'system:serviceaccount:web:other' }), /not a service account's/],
    ['no structure', () => 'nonsense', /not a JWT/],
  ])('a token with %s is refused', async (_, token, message) => {
    await expect(setUp().verifier.verify(await token())).rejects.toMatchObject({ code: 16, message: expect.stringMatching(message) });
  });

  test('a new key is fetched, but unknown ids cause one fetch in five seconds', async () => {
    const { verifier, world, fetchKeys } = setUp();
    await verifier.refresh();
    world.seconds += 5;
    for (let index = 0; index < 10; index++) {
      await expect(verifier.verify(await sign({}, { ...second, kid: `unknown-${index}` }))).rejects.toBeInstanceOf(AuthError);
    }
    expect(fetchKeys).toHaveBeenCalledTimes(2);
    world.seconds += 5;
    world.keys = [first, second];
    expect(await verifier.verify(await sign({}, second))).toEqual(proven);
  });

  test('a withdrawn key stops working', async () => {
    const { verifier, world } = setUp();
    await verifier.refresh();
    Object.assign(world, { keys: [second], seconds: START + 301 });
    await verifier.verify(await sign());
    await expect(verifier.verify(await sign())).rejects.toThrow(/signature/);
  });

  test('with the API server down, known keys serve and an unknown one is no refusal', async () => {
    const { verifier, world } = setUp();
    await verifier.refresh();
    Object.assign(world, { down: true, seconds: START + 1000 });
    expect(await verifier.verify(await sign())).toEqual(proven);
    expect(await verifier.verify(await sign({}, second)).catch(AuthError.of)).toMatchObject({ code: 14 });
  });
});

describe('TokenReview', () => {
  const accepted = {
    authenticated: true,
    audiences: ['xds'],
    user: { username: claims.sub, extra: { 'authentication.kubernetes.io/pod-uid': ['p1'] } },
  };
  const verify = async (review, token = sign()) => new TokenReviewVerifier({ audience: 'xds', review, now: () => START * 1000 }).verify(await token);

  test('it asks about our audience, and learns the expiry from the token', async () => {
    const review = jest.fn(async () => accepted);
    expect(await verify(review)).toEqual(proven);
    expect(review).toHaveBeenCalledWith({ token: expect.any(String), audiences: ['xds'] });
  });

  test.each([
    ['an error', { error: 'bad' }],
    ['no authentication', { authenticated: false }],
    ["the API server's audience", { audiences: ['https://kubernetes.default.svc'] }],
    ['no audience', { audiences: undefined }],
    ['no pod', { user: { username: claims.sub } }],
    ['another user', { user: { ...accepted.user, username: 'admin' } }],
  ])('a review with %s is a refusal', async (_, change) => {
    await expect(verify(async () => ({ ...accepted, ...change }))).rejects.toMatchObject({ code: 16 });
  });

  test('an expired token is told so', async () => {
    await expect(verify(async () => accepted, sign({ exp: START - 1 }))).rejects.toThrow('the token has expired');
  });

  test('an outage is no refusal', async () => {
    expect(await verify(() => Promise.reject(new Error('down'))).catch(AuthError.of)).toMatchObject({ code: 14 });
  });
});
