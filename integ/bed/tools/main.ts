import * as fs from 'node:fs';
import * as path from 'node:path';
import { BIN, Installer, TOOLS } from './installer';

const INSTALLERS = path.join(__dirname, 'installers');

async function install(name: string, named: boolean): Promise<void> {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  const installer: Installer = require(path.join(INSTALLERS, name)).default;
  if (installer.onDemand && !named) {
    return;
  }
  const folder = path.join(TOOLS, name);
  const stamp = path.join(TOOLS, `${name}.installed`);
  const fingerprint = installer.fingerprint();
  const complete = installer.programs.every((program) => fs.existsSync(path.join(BIN, program)));
  if (complete && fs.existsSync(stamp) && fs.readFileSync(stamp, 'utf8') === fingerprint) {
    return;
  }
  process.stdout.write(`Installing ${installer.programs.join(', ') || name}\n`);
  fs.rmSync(stamp, { force: true });
  fs.rmSync(folder, { recursive: true, force: true });
  fs.mkdirSync(folder, { recursive: true });
  fs.mkdirSync(BIN, { recursive: true });
  await installer.install(folder);
  fs.writeFileSync(stamp, fingerprint);
}

async function main(requested: string[]): Promise<void> {
  const known = fs.readdirSync(INSTALLERS).map((file) => path.basename(file, '.ts'));
  const unknown = requested.find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new Error(`There is no installer '${unknown}'. Name one of: ${known.join(', ')}.`);
  }
  for (const name of requested.length > 0 ? requested : known) {
    await install(name, requested.length > 0);
  }
}

main(process.argv.slice(2)).catch((error: Error) => {
  process.stderr.write(`${error.message}\n`);
  process.exitCode = 1;
});
