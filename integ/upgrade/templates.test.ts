import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { STACKS, releasedLibrary, synth } from './app';
import { correctionsSince } from './corrections';
import { templateDifferences } from './differences';
import { RELEASES } from './releases';
import * as library from '../../src';

const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'eks-access-upgrade-'));
let current;
beforeAll(() => { current = synth(library, folder); });
afterAll(() => fs.rmSync(folder, { recursive: true }));

describe.each(RELEASES)('an unchanged app, written against %s', (release) => {
  const corrections = correctionsSince(release);
  let differences;
  beforeAll(() => { differences = templateDifferences(synth(releasedLibrary(release), folder), current, STACKS); });

  test('synthesizes the same templates, but for what corrections.ts lists', () => {
    const unlisted = differences.filter(({ where }) => !corrections.some((correction) => correction.where.test(where)));
    expect(unlisted.map(({ where, before, after }) => `${where}: ${JSON.stringify(before)} -> ${JSON.stringify(after)}`.slice(0, 400))).toEqual([]);
  });

  test('shows each listed correction', () => {
    expect(corrections.filter((correction) => !differences.some(({ where }) => correction.where.test(where)))).toEqual([]);
  });
});

test('a changed app is seen to differ, inside its manifests too', () => {
  const places = templateDifferences(current, synth(library, folder, 'second'), STACKS).map(({ where }) => where);
  expect(places).toContainEqual(expect.stringMatching(/^Access\/AccessEntry/));
  expect(places).toContainEqual(expect.stringMatching(/^Platform\/.*Document\.Component\/ledger\.spec\.values\.edition$/));
});
