/** Follows docs/getting-started.md in the sandbox, as it is written. run.sh has created the app. */
import * as path from 'node:path';
import { APPS } from './apps';
import { INSTALLING, blocks, edit } from './getting-started';
import { SandboxSession } from '../sandbox/session';

const app = path.join(APPS, 'platform');
let sandbox;

beforeAll(async () => {
  sandbox = await SandboxSession.start();
});
afterAll(() => sandbox?.interrupt());

const steps = blocks().filter(({ section }) => section !== INSTALLING);

test.each([...new Set(steps.map(({ section }) => section))])('%s', async (title) => {
  for (const block of steps.filter(({ section }) => section === title)) {
    if (block.language === 'ts') {
      edit(app, block);
      continue;
    }
    for (const line of block.code.trim().split('\n')) {
      const [, printed = ''] = line.split(/ +# /);
      // Unset, as on a laptop: jest writes no snapshot in CI.
      const { status, output } = await sandbox.attempt(`unset CI; ${line}`, app);
      expect({ line, status, output }).toEqual({ line, status: printed === 'no' ? 1 : 0, output: expect.stringContaining(printed) });
    }
  }
  expect(sandbox.output).not.toContain('does not model');
}, 400_000);

test('nothing of the app is left', async () => {
  expect(await sandbox.run('sandbox list', app)).not.toContain('demo');
});
