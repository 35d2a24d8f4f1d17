import fc from 'fast-check';
import { audienceProblem, gatewayNameLabel, proxyName, tokenLifetimeProblem } from '../../src/contract/gateway';

const gatewayNames = fc.array(fc.stringMatching(/^[a-z0-9]([a-z0-9-]{0,40}[a-z0-9])?$/), { minLength: 1, maxLength: 5 }).map((parts) => parts.join('.'));

test("a proxy's name is stable, since a new one would replace the load balancer", () => {
  expect(proxyName('edge')).toBe('xds-proxy-edge');
  expect(proxyName('a.b')).toBe('xds-proxy-a-b-2e7336dc8e');
});

test('any Gateway name gives a Service name and a label value', () => {
  fc.assert(fc.property(gatewayNames, (name) => {
    expect(proxyName(name)).toMatch(/^xds-proxy-[a-z0-9-]{0,52}[a-z0-9]$/);
    expect(gatewayNameLabel(name)).toMatch(/^[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?$/);
  }), { seed: 1 });
});

test('names that shorten alike stay apart', () => {
  const long = 'a'.repeat(252);
  expect(new Set(['a.b', 'a-b', `${long}1`, `${long}2`].map(proxyName)).size).toBe(4);
});

test.each([599, 3607, 86_401, 600.5, NaN])('a token lifetime of %d is refused', (seconds) => {
  expect(tokenLifetimeProblem(seconds)).toContain(String(seconds));
});

test.each(['', 'two words', 'https://kubernetes.default.svc', 'sts.amazonaws.com'])("the audience '%s' is refused", (audience) => {
  expect(audienceProblem(audience)).toContain(`'${audience}'`);
});
