import * as fs from 'node:fs';
import * as path from 'node:path';
import { Browser, chromium } from 'playwright-core';

/** Starts the Chromium that `CHROMIUM` names, or the one on PATH, with nothing that calls home. */
export function launchChromium(): Promise<Browser> {
  const executablePath = process.env.CHROMIUM ?? (process.env.PATH ?? '').split(path.delimiter)
    .flatMap((folder) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => path.join(folder, name))).find((file) => fs.existsSync(file));
  if (!executablePath) {
    throw new Error('Chromium is not on PATH. Install it, or set CHROMIUM to its path.');
  }
  const args = ['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking', '--disable-component-update', '--disable-sync'];
  return chromium.launch({ executablePath, args });
}
