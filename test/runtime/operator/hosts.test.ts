import { HostAllowList } from '../../../src/runtime/operator/hosts';

test.each([
  ['charts.example.com', 'https://charts.example.com:8443/a', true],
  ['Charts.Example.com.', 'https://CHARTS.example.com./a', true],
  ['charts.example.com', 'https://charts.example.com.example.org/', false],
  ['charts.example.com', 'https://charts.example.com@example.org/', false],
  ['*.example.com', 'https://a.b.example.com/', true],
  ['*.example.com', 'https://badexample.com/', false],
  ['*.example.com', 'https://example.com/', false],
  ['example.com:443', 'https://example.com/', true],
  ['example.com:443', 'http://example.com/', false],
  ['[::1]:8080', 'http://[::1]:8080/', true],
  ['*', 'http://example.org/', true],
])('%s and %s: %s', (entry, url, allowed) => expect(new HostAllowList('--flag', [entry]).allows(new URL(url))).toBe(allowed));

test('an empty list allows nothing', () => expect(new HostAllowList('--flag', []).allows(new URL('https://example.com'))).toBe(false));

test.each(['', 'https://example.com', 'example.com/path', '*example.com', 'a.com,b.com'])('%j is no entry', (entry) => {
  expect(() => new HostAllowList('--flag', [entry])).toThrow(`--flag: '${entry}' is not a host`);
});

test('an entry for one namespace allows nothing to another', () => {
  const hosts = new HostAllowList('--flag', ['a=*']);
  expect([hosts.for('a'), hosts.for('b'), hosts].map((each) => each.allows(new URL('https://example.com')))).toEqual([true, false, false]);
});
