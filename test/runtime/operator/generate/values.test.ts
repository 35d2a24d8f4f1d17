import { mergeValues, parseValues } from '../../../../src/runtime/operator/generate';

describe('parseValues', () => {
  test.each([
    ['0644', 420],
    ['0o644', 420],
    ['yes', true],
    ['off', false],
    ['"yes"', 'yes'],
    ['1e3', 1000],
    ['e3', 'e3'],
    ['.', '.'],
    ['1:30', '1:30'],
    ['2026-01-02', '2026-01-02'],
    ['111122223333', 111122223333],
    ['012345670123', '012345670123'],
    ['9007199254740993', '9007199254740993'],
    ['~', null],
  ])('reads %s as %j', (text, value) => {
    expect(parseValues(`a: ${text}`, 'values')).toEqual({ a: value });
  });

  const clean = 'name: wéb\nscript: |\n  one\n  two\n';
  test.each<[string, string | Buffer]>([
    ['a byte order mark', Buffer.from(`\uFEFF${clean}`)],
    ['CRLF', clean.replace(/\n/g, '\r\n')],
    ['UTF-16', Buffer.from(`\uFEFF${clean}`, 'utf16le')],
    ['JSON with tabs', JSON.stringify({ name: 'wéb', script: 'one\ntwo\n' }, null, '\t')],
    ['several documents', `---\nname: old\n---\n${clean}---\n`],
    ['a merge key', '<<: { name: wéb }\nscript: "one\\ntwo\\n"'],
  ])('reads a file with %s', (_, content) => {
    expect(parseValues(content, 'values')).toEqual({ name: 'wéb', script: 'one\ntwo\n' });
  });

  test.each(['', '# nothing\n', 'null'])('reads %j as no values', (text) => {
    expect(parseValues(text, 'values')).toEqual({});
  });

  test.each<[string | Buffer, string]>([
    ['a: 1\npassword: "hunter2', ', line 2: this is not valid YAML'],
    ['a:\u00A0hunter2\nb: 2', ', line 1: this is not valid YAML: replace the no-break space'],
    ['password: *hunter2', ', line 1: an alias has no anchor'],
    ['hunter2', ': it must hold a mapping'],
    ['a: .inf', ', line 1: a value reads as an infinite number'],
    ['a: &a [*a]', ', line 1: an alias has no anchor'],
    [Buffer.from('a: hunter2\xe9', 'latin1'), ': it is not UTF-8'],
  ])('refuses %j without quoting it', (content, message) => {
    expect(() => parseValues(content, 'Secret a/b')).toThrow(`Secret a/b${message}`);
    expect(() => parseValues(content, 'Secret a/b')).not.toThrow('hunter2');
  });

  test.each([
    ['small values', `a: [${'1,'.repeat(70_000)}]`, "more than about 25000 lines' worth"],
    ['copies of a long value', `a: &a ${'x'.repeat(100_000)}\nb: [${'*a,'.repeat(50)}]`, 'aliases expand to more than 4 MiB'],
  ])('refuses too many %s', (_, content, message) => {
    expect(() => parseValues(content, 'values')).toThrow(message);
  });

  test('refuses a file that is too large or too deep', () => {
    expect(() => parseValues('#'.repeat(2 ** 20 + 1), 'values')).toThrow('values: it is larger than 1 MiB');
    expect(() => parseValues(`a: ${'['.repeat(20_000)}${']'.repeat(20_000)}`, 'values')).toThrow('values, line 1: values are nested');
  });
});

describe('mergeValues', () => {
  test('merges mappings, replaces lists, keeps nulls and changes no layer', () => {
    const first = { image: { name: 'web', tag: '1' }, ports: [80, 443], probe: { path: '/' } };
    const before = structuredClone(first);
    expect(mergeValues(first, undefined, { image: { tag: '2' }, ports: [8080], probe: null }))
      .toEqual({ image: { name: 'web', tag: '2' }, ports: [8080], probe: null });
    expect(first).toEqual(before);
  });

  test('treats __proto__ as any other key', () => {
    expect(JSON.stringify(mergeValues(parseValues('__proto__: { a: 1 }', 'values'), JSON.parse('{"__proto__":{"b":2}}')))).toBe('{"__proto__":{"a":1,"b":2}}');
  });
});
