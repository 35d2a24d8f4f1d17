import * as fs from 'node:fs';
import * as path from 'node:path';

const ROOT = path.join(__dirname, '..');
const read = (file) => fs.readFileSync(path.resolve(ROOT, file), 'utf8');
const filesIn = (folder, ending) =>
  fs.readdirSync(path.join(ROOT, folder), { recursive: true }).filter((file: any) => file.endsWith(ending)).map((file) => `${folder}/${file}`);
const prose = (file) => read(file).replace(/^```[^]*?^```/gm, '');
const captured = (text, pattern) => [...text.matchAll(pattern)].map(([, match]) => match);
const anchors = (file) => captured(prose(file), /^#+ (.+)/gm).map((title) => title.toLowerCase().replace(/[^\w -]/g, '').replace(/ /g, '-'));
const pages = filesIn('docs', '.md');

test.each(['README.md', ...pages])('every link of %s leads somewhere', (page) => {
  const broken = captured(prose(page), /\]\((?!https?:)([^)]+)\)/g).filter((link) => {
    const [file, anchor] = link.split('#');
    const target = path.resolve(ROOT, path.dirname(page), file || path.basename(page));
    return !fs.existsSync(target) || (anchor !== undefined && !anchors(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test('the index lists every page', () => {
  const index = 'docs/README.md';
  expect(pages.filter((page) => page !== index && !read(index).includes(`(${path.relative('docs', page)})`))).toEqual([]);
});

test('the table of warnings has exactly the ids that the constructs raise', () => {
  const raised = filesIn('src', '.ts').flatMap((file) => captured(read(file), /\bwarn\([\w.]+, '(\w+)',/g));
  expect(captured(read('docs/guides/troubleshooting.md').split('## Warnings')[1], /^\| `(\w+)`/gm).sort()).toEqual([...new Set(raised)].sort());
});

// jsii calls a destructured parameter __0, __1 and so on, from which no Java can be compiled.
test('every parameter in the API reference has a name', () => {
  expect(captured(read('API.md'), /id="([\w.-]+\.parameter\.__\d+)"/g)).toEqual([]);
});
