import { gunzipSync, gzipSync } from 'node:zlib';
import { Entry, pack } from './pack';
import { layoutOf } from '../../../../src/runtime/operator/release/layout';
import { MAX_FILES, SourceFiles, unpack } from '../../../../src/runtime/operator/sources/archive';

const read = async (...entries: Entry[]) => unpack(await pack(...entries), 'the archive', 100_000);

test('files are read by clean path, with long names and hard links, and without macOS attributes', async () => {
  const long = `${'folder/'.repeat(40)}ü.yaml`;
  const { files } = await read(
    { name: './', type: 'directory' }, { name: './a//b.yaml', content: 'b' }, { name: 'a/._b.yaml', content: 'attributes' },
    { name: 'c.yaml', type: 'link', linkname: './a/b.yaml' }, { name: long, content: 'long' }, { name: 'windows\\d.yaml', content: 'd' },
  );
  expect(Object.fromEntries([...files].map(([name, content]) => [name, content.toString()])))
    .toEqual({ 'a/b.yaml': 'b', 'c.yaml': 'b', [long]: 'long', 'windows/d.yaml': 'd' });
});

test('the digest follows names and contents, not order or times', async () => {
  const [a, b] = [{ name: 'a', content: '1' }, { name: 'b', content: '2' }];
  const { digest } = await read(a, b);
  expect((await read(b, { ...a, mtime: new Date(0) })).digest).toBe(digest);
  expect((await read(a, { ...b, name: 'c' })).digest).not.toBe(digest);
  expect((await read({ ...a, content: '12' }, { ...b, content: '' })).digest).not.toBe(digest);
});

test.each<[Entry, string]>([
  [{ name: '../a' }, 'holds the path "../a"'],
  [{ name: 'a/../../b' }, "no '..'"],
  [{ name: '/a' }, 'Give relative paths'],
  [{ name: 'a', type: 'symlink', linkname: '../b' }, '"a", a link that leads out of it'],
  [{ name: 'a', type: 'symlink', linkname: '/b' }, '"a", a link that leads out of it'],
  [{ name: 'a', type: 'link', linkname: 'missing' }, '"a", a link'],
  [{ name: 'a', type: 'fifo' }, '"a", a fifo'],
])('%j is refused', (entry, message) => expect(read(entry)).rejects.toThrow(message));

test('symbolic links lead to files and folders, and one that leads nowhere matters only if it would be rendered', async () => {
  const link = (name: string, linkname: string): Entry => ({ name, type: 'symlink', linkname });
  const source = await read(
    link('app/charts/lib', '../../lib/'), link('lib/values.yaml', '../chain'), link('chain', 'defaults'), { name: 'defaults', content: 'd' },
    { name: 'lib/Chart.yaml', content: 'c' }, link('app/README', 'missing'), link('other/a.yaml', 'missing'), link('other/self', '.'),
  );
  expect([...source.files.keys()].filter((name) => name.startsWith('app/')).sort()).toEqual(['app/charts/lib/Chart.yaml', 'app/charts/lib/values.yaml']);
  expect(layoutOf(source, './app/')).toEqual({ folder: 'app', isChart: false });
  expect(() => layoutOf(source, 'other')).toThrow('"other/a.yaml" is a link to nothing');
});

test('the size limit counts unpacked bytes and hard links', async () => {
  await expect(read({ name: 'a', content: ' '.repeat(100_000) })).rejects.toThrow('unpacks to more than 100000 bytes');
  const links = ['b', 'c'].map((name): Entry => ({ name, type: 'link', linkname: 'a' }));
  await expect(read({ name: 'a', content: ' '.repeat(40_000) }, ...links)).rejects.toThrow('unpacks to more than');
});

test('what is not a whole tar.gz is refused', async () => {
  const whole = await pack({ name: 'a', content: 'x'.repeat(5000) });
  for (const bytes of [Buffer.from('<html>'), whole.subarray(0, 40), gzipSync(gunzipSync(whole).subarray(0, 2000)), gzipSync('a: b\n'.repeat(200))]) {
    await expect(unpack(bytes, 'the archive', 100_000)).rejects.toThrow('the archive is not a tar.gz archive');
  }
});

test('an archive with no file is refused, since it would prune everything', async () => {
  await expect(unpack(gzipSync(''), 'the archive', 100_000)).rejects.toThrow('holds no file');
  await expect(unpack(Buffer.alloc(0), 'the archive', 100_000)).rejects.toThrow('the archive');
});

test('there is a limit on the number of files', () => {
  const files = new SourceFiles('the source');
  Array.from({ length: MAX_FILES }, (_, index) => files.add(`${index}`, Buffer.alloc(0)));
  expect(() => files.add('more', Buffer.alloc(0))).toThrow(`more than ${MAX_FILES} files`);
});
