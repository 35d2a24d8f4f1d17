/** `npm run demo:cluster`. It runs tour.ts in namespaces of its own. */
import * as path from 'node:path';
import { runIsolated } from '../bed/isolated';

const USAGE = `Usage: npm run demo:cluster [-- --keep]

Deploys examples/ onto a local test bed, and shows who is let in and who is refused.
With --keep, the cluster stays up until Ctrl-C.
`;

const args = process.argv.slice(2);
const unknown = args.find((arg) => arg !== '--keep' && arg !== '--help');
if (unknown !== undefined) {
  process.stderr.write(`There is no option '${unknown}'.\n${USAGE}`);
  process.exitCode = 2;
} else if (args.includes('--help')) {
  process.stdout.write(USAGE);
} else {
  void runIsolated('eks-access-demo-', path.join(__dirname, 'tour.ts'), args).then((status) => process.exit(status));
}
