import * as yaml from '../../src/contract/yaml';

const { YamlError, readYamlData } = yaml;
const GO_DIALECTS = ['MANIFEST_YAML', 'EKSCTL_YAML', 'TEMPLATE_YAML', 'AWS_AUTH_YAML', 'HELM_VALUES_YAML'];
const DIALECTS = Object.keys(yaml).filter((name) => name.endsWith('_YAML'));

test.each(GO_DIALECTS)('%s reads scalars as Go does', (name) => {
  expect(readYamlData('[no, On, 0644, 0o644, 0x1f, 1_000, 089, -1.5e3, 12e4567, 1:30, 2026-01-02, e5, ., ~, !!str 1, !!int "2"]', yaml[name]))
    .toEqual([false, true, 420, 420, 31, 1000, 89, -1500, '12e4567', '1:30', '2026-01-02', 'e5', '.', null, '1', 2]);
});

test('the dialects differ only where their peers do', () => {
  const text = '{a: no, b: 0644, id: 012345678901, y: 1}';
  expect(readYamlData(text, yaml.PROXY_PARAMETERS_YAML)).toEqual({ a: 'no', b: 644, id: 12345678901, y: 1 });
  expect(readYamlData(text, yaml.KUBECONFIG_YAML)).toEqual({ a: 'no', b: '0644', id: '012345678901', y: '1' });
  expect(readYamlData(text, yaml.EKSCTL_YAML)).toEqual({ a: false, b: 420, id: '012345678901', y: 1 });
  expect(readYamlData(text, yaml.HELM_VALUES_YAML)).toEqual({ a: false, b: 420, id: '012345678901', true: 1 });
});

test('of merged maps the first wins, and a key of its own wins over both', () => {
  const text = 'a: &a {p: 1, q: 1}\nb: &b {p: 2, r: 2}\nc: {q: 3, <<: [*a, *b]}';
  expect(readYamlData(text, yaml.MANIFEST_YAML)).toMatchObject({ c: { p: 1, q: 3, r: 2 } });
  expect(readYamlData(text, yaml.AWS_AUTH_YAML)).toMatchObject({ c: { p: 1, q: 1, r: 2 } });
});

describe.each(DIALECTS)('%s', (name) => {
  const read = (input) => readYamlData(input, yaml[name]);
  const clean = 'a: é\nb: |\n  one\n  two\n';
  const utf16 = Buffer.from(`\ufeff${clean}`, 'utf16le');

  test('reads a file however it was saved', () => {
    const wide = [utf16, Buffer.from(utf16).swap16()].flatMap((marked) => [marked, marked.subarray(2)]);
    for (const input of [`\ufeff${clean.replaceAll('\n', '\r\n')}`, ...wide, `---\n${clean}---\n`]) {
      expect(read(input)).toEqual({ a: 'é', b: 'one\ntwo\n' });
    }
  });

  const bomb = Array.from({ length: 12 }, (_, level) => `- &l${level} [${Array(9).fill(level ? `*l${level - 1}` : 'x')}]`).join('\n');
  const ladder = Array.from({ length: 270 }, (_, level) => `- &l${level} [${level ? `*l${level - 1}` : 'x'}]`).join('\n');
  test.each([
    ['bad syntax', 'a: 1\npassword: "hunter2', 'line 2: this is not valid YAML'],
    ['an alias with no anchor', 'password: *hunter2', 'line 1: an alias has no anchor'],
    ['an alias bomb', bomb, 'aliases expand'],
    ['deep nesting', '['.repeat(20_000), 'nested more than 256 levels'],
    ['deep nesting by aliases', ladder, 'nested more than 256 levels'],
    ['Latin-1', Buffer.from('a: hunter2\xe9', 'latin1'), 'not UTF-8'],
    ['half a character of UTF-16', Buffer.from('a: hunter2', 'utf16le').subarray(0, -1), 'Save it as UTF-8'],
    ['too much text', Buffer.alloc(yaml[name].maxBytes + 1), 'it is larger than'],
  ])('refuses %s, and quotes no value', (_, input, message) => {
    expect(() => read(input)).toThrow(YamlError);
    expect(() => read(input)).toThrow(message);
    expect(() => read(input)).not.toThrow('hunter2');
  });
});
