import { parseManifests } from '../../src/contract/manifest-yaml';

const parse = (text) => parseManifests(Buffer.from(text), 'app.yaml');
const CLEAN = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: "123"\n  labels:\n    account: "012345678901"\n'
  + 'data:\n  version: "1.10"\n  text: |\n    é\n';
const OBJECT = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: '123', labels: { account: '012345678901' } },
  data: { version: '1.10', text: 'é\n' },
};

test.each([
  ['clean', CLEAN],
  ['with a BOM and CRLF', `\ufeff${CLEAN.replace(/\n/g, '\r\n')}`],
  ['in UTF-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
  ['with unquoted ids', CLEAN.replace(/"/g, '')],
  ['as JSON with tabs', JSON.stringify(OBJECT, undefined, '\t')],
  ['as a JSON list', JSON.stringify([OBJECT])],
  ['among empty documents', `---\n# nothing\n---\n${CLEAN}---\n`],
])('a file %s', (_, text) => {
  expect(parse(text)).toEqual([OBJECT]);
});

test("scalars mean what they mean to Kubernetes' tools", () => {
  expect(parse('{mode: 0644, a: yes, b: off, day: 2024-01-02, time: 1:30, big: 9007199254740993, dot: ., e: e5, on: 1.5, 80: x}')).toEqual([
    { mode: 420, a: true, b: false, day: '2024-01-02', time: '1:30', big: 9007199254740993n, dot: '.', e: 'e5', on: 1.5, 80: 'x' },
  ]);
  expect(parse('a: &base {x: 1}\nb: {<<: *base, z: 2}')).toEqual([{ a: { x: 1 }, b: { x: 1, z: 2 } }]);
});

test('a large value may be repeated in many objects, and an object of 200 levels may stand in a List', () => {
  const [{ items }]: any[] = parse(`text: &text ${'x'.repeat(500_000)}\nitems: [${Array(100).fill('{data: *text}')}]`);
  expect(items.map(({ data }) => data.length)).toEqual(Array(100).fill(500_000));
  expect(parse(`kind: List\nitems: [${'{a: '.repeat(200)}1${'}'.repeat(200)}]`)).toHaveLength(1);
});

const bomb = Array.from({ length: 12 }, (_, level) => `l${level}: &l${level} [${Array(9).fill(level ? `*l${level - 1}` : 'x')}]`).join('\n');

test.each([
  ['bad syntax', 'a: 1\npassword: "hunter2\n', /^app.yaml, line \d: this is not valid YAML: [a-z ]+$/],
  ['a missing separator', CLEAN + CLEAN, /line 11: the key 'apiVersion' is there twice/],
  ['an alias bomb', bomb, /aliases expand to more than 512 MiB/],
  ['a smaller alias bomb', bomb.split('\n').slice(0, 8).join('\n'), /aliases expand to more than 10000 copies/],
  ['deep nesting', '['.repeat(20_000), /app.yaml, line 1: values are nested/],
  ['an empty file', '\n', /app.yaml is empty/],
  ['a Markdown fence', Buffer.from(`\`\`\`yaml\n${CLEAN}\`\`\``), /line 1: .*remove the ``` lines/],
  ['a no-break space', Buffer.from(CLEAN.replace(': ', ':\u00a0')), /line 1: .*replace the no-break space/],
  ['a comment in JSON', Buffer.from('// generated\n{ "kind": "List" }'), /line 1: .*remove the \/\/ comment/],
  ['Latin-1', Buffer.from(CLEAN, 'latin1'), /is not UTF-8/],
  ['too many bytes', Buffer.alloc(17 * 2 ** 20), /larger than 16 MiB/],
])('%s is refused', (_, text, message) => {
  expect(() => parse(text)).toThrow(message);
});
