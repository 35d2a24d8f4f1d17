/** `npm run sandbox`. */
import * as path from 'node:path';
import { USAGE, optionsOf } from './options';
import { runIsolated } from '../bed/isolated';

async function main(args: string[]): Promise<number> {
  try {
    if (optionsOf(args).help) {
      process.stdout.write(USAGE);
      return 0;
    }
  } catch (error) {
    process.stderr.write(`${(error as Error).message}\n\n${USAGE}`);
    return 2;
  }
  return runIsolated('eks-access-sandbox-', path.join(__dirname, 'server.ts'), args);
}

void main(process.argv.slice(2)).then((status) => process.exit(status));
