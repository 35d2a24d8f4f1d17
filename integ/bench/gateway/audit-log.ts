import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { XDS_USER } from './rig';

/** The API server's own record of the control plane's calls, but for those on the leader's lease, which go by the clock. */
export class AuditLog {
  public readonly flags: string[];
  private readonly folder = fs.mkdtempSync(path.join(os.tmpdir(), 'eks-access-audit-'));
  private readonly file = path.join(this.folder, 'audit.log');

  public constructor() {
    const policy = path.join(this.folder, 'policy.json');
    const rules = [
      { level: 'None', resources: [{ group: 'coordination.k8s.io', resources: ['leases'], resourceNames: ['eks-access-xds'] }] },
      { level: 'Metadata', users: [XDS_USER], omitStages: ['ResponseStarted', 'ResponseComplete'] },
    ];
    fs.writeFileSync(policy, JSON.stringify({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules }));
    this.flags = [`--audit-policy-file=${policy}`, `--audit-log-path=${this.file}`];
  }

  public calls(): number {
    return fs.readFileSync(this.file, 'utf8').split('\n').length - 1;
  }

  public stop(): void {
    fs.rmSync(this.folder, { recursive: true, force: true });
  }
}
