/** `npm run demo:cluster`. It runs tour.ts in namespaces of its own, and stays outside them to let the user in and to clean up. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as net from 'node:net';
import * as os from 'node:os';
import * as path from 'node:path';
import type { Door, Standing } from './tour';
import { kubeconfigText } from '../bed/control-plane';
import { REPOSITORY, tool } from '../bed/tools/installer';

const USAGE = `Usage: npm run demo:cluster [-- --keep]

Deploys examples/ onto a local test bed, and shows who is let in and who is refused.
With --keep, the cluster stays up until Ctrl-C.
`;

async function main(keep: boolean): Promise<number> {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'eks-access-demo-'));
  const env: NodeJS.ProcessEnv = { ...process.env, TMPDIR: folder, TSX_TSCONFIG_PATH: path.join(REPOSITORY, 'tsconfig.dev.json') };
  // New namespaces even inside another bed, since it is their end that ends every process.
  delete env.BED_NETWORK_NAMESPACE;
  const command = [path.join(REPOSITORY, 'integ/bed/isolate.sh'), process.execPath, '--import', 'tsx', path.join(__dirname, 'tour.ts')];
  // Detached, so that Ctrl-C reaches this process alone.
  const tour = spawn('bash', command, { cwd: REPOSITORY, env, stdio: ['ignore', 'inherit', 'inherit', 'ipc'], detached: true });

  let status: number | undefined;
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => {
      status ??= 128 + os.constants.signals[signal];
      tour.kill('SIGTERM');
    });
  }

  /** A loopback port out here, whose connections are handed to the tour. */
  const open = async (door: Door): Promise<string> => {
    const server = net.createServer({ pauseOnConnect: true, allowHalfOpen: true }, (socket) => tour.send(door, socket, () => {}));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return `127.0.0.1:${(server.address() as net.AddressInfo).port}`;
  };
  tour.once('message', async ({ ca, cert, key }: Standing) => {
    if (!keep) {
      tour.send('stop');
      return;
    }
    const kubeconfig = path.join(folder, 'kubeconfig');
    const cluster = { 'server': `https://${await open('api')}`, 'certificate-authority-data': btoa(ca) };
    fs.writeFileSync(kubeconfig, kubeconfigText(cluster, { 'client-certificate-data': btoa(cert), 'client-key-data': btoa(key) }), { mode: 0o600 });
    process.stdout.write(`
The cluster stays up until Ctrl-C. In another terminal:

  export KUBECONFIG=${kubeconfig}
  ${tool('kubectl')} get components,gateways,pods --all-namespaces
  curl http://${await open('gateway')}/
`);
  });

  const [code] = await once(tour, 'exit');
  fs.rmSync(folder, { recursive: true, force: true });
  return status ?? code ?? 1;
}

const args = process.argv.slice(2);
const unknown = args.find((arg) => arg !== '--keep' && arg !== '--help');
if (unknown !== undefined) {
  process.stderr.write(`There is no option '${unknown}'.\n${USAGE}`);
  process.exitCode = 2;
} else if (args.includes('--help')) {
  process.stdout.write(USAGE);
} else {
  void main(args.includes('--keep')).then((status) => process.exit(status));
}
