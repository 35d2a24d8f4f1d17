import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';

export const HEAD = 'apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata:\n  name: shop\n  region: eu-west-1\n';

export const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'eksctl-'));
afterAll(() => fs.rmSync(folder, { recursive: true, force: true }));

export function saved(content: string | Buffer) {
  const file = path.join(fs.mkdtempSync(path.join(folder, 'f')), 'cluster.yaml');
  fs.writeFileSync(file, content);
  return file;
}
