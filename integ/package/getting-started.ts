/** The steps of docs/getting-started.md. Run as a program, it takes those that need the package registry, in the folder that it is given. */
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';

const PAGE = path.join(__dirname, '../../docs/getting-started.md');
export const INSTALLING = 'Create the app';

export interface Block {
  readonly section: string;
  /** The paragraph before it. */
  readonly lead: string;
  readonly language: string;
  readonly code: string;
}

/** Every block but the `console` one, which builds the package as run.sh does. */
export function blocks(): Block[] {
  return fs.readFileSync(PAGE, 'utf8').split(/^## /m).flatMap((text) => {
    const [section] = text.split('\n');
    return [...text.matchAll(/^```(sh|ts)\n([^]*?)^```/gm)].map(({ 1: language, 2: code, index }) =>
      ({ section, language, code, lead: text.slice(0, index).trim().split('\n\n').at(-1)! }));
  });
}

/** Does to the app in `folder` what the paragraph before a `ts` block says. */
export function edit(folder: string, { lead, code }: Block): void {
  const file = path.join(folder, /`([\w/.-]+\.ts)`:$/.exec(lead)![1]);
  const old = fs.readFileSync(file, 'utf8');
  fs.writeFileSync(file, lead.startsWith('Replace') ? code : old.replace(/^ {2}\}\n\}\n$/m, (end) => code + end));
}

if (require.main === module) {
  for (const { code } of blocks().filter(({ section }) => section === INSTALLING)) {
    execFileSync('bash', ['-ec', code], { cwd: process.argv[2], stdio: ['ignore', 'ignore', 'inherit'] });
  }
}
