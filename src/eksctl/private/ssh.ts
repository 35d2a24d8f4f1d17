import * as fs from 'node:fs';
import * as os from 'node:os';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { Construct } from 'constructs';
import { FileContext } from './context';
import { newSecurityGroup } from './network';
import { CommonNodeConfig } from './schema-nodes';
import { attribute } from '../../private/attribute';
import { fail } from '../../private/diagnostics';

const DEFAULT_KEY_PATH = '~/.ssh/id_rsa.pub';
const MAX_KEY_BYTES = 16 * 1024;

export interface SshAccess {
  readonly keyPair?: ec2.IKeyPair;
  readonly groups: ec2.ISecurityGroup[];
}

export function sshAccess(scope: Construct, group: CommonNodeConfig, { cluster, findings }: FileContext, windows: boolean): SshAccess {
  const { ssh } = group;
  const keys = [ssh?.publicKeyName, ssh?.publicKey, ssh?.publicKeyPath].filter(Boolean);
  // As in eksctl, a key alone allows SSH.
  if (!ssh || !(ssh.allow ?? keys.length > 0)) {
    return { groups: [] };
  }
  if (keys.length > 1) {
    fail(scope, 'ssh has more than one of publicKeyName, publicKey and publicKeyPath. Keep one.');
  }
  const path = ssh.publicKeyName || ssh.publicKey ? undefined : ssh.publicKeyPath ?? DEFAULT_KEY_PATH;
  const publicKeyMaterial = path === undefined ? ssh.publicKey?.trim() : readPublicKey(scope, path);
  if (!ssh.publicKeyName && publicKeyMaterial === undefined) {
    findings.unsupported(ssh.at, `there is no SSH key in ${path}. Put one there, or give a publicKey or the publicKeyName of an EC2 key pair.`);
    return { groups: [] };
  }
  const securityGroup = newSecurityGroup(scope, 'Ssh', cluster, `Remote access to the nodes of ${group.name}`);
  const insideVpc = (): string => attribute(() => cluster.vpc.vpcCidrBlock)
    ?? fail(scope, "ssh to private nodes is opened to the VPC's range. Give vpc.cidr.");
  const peers = ssh.sourceSecurityGroupIds?.length
    ? ssh.sourceSecurityGroupIds.map((id) => ec2.Peer.securityGroupId(id))
    : [group.privateNetworking ? ec2.Peer.ipv4(insideVpc()) : ec2.Peer.anyIpv4()];
  peers.forEach((peer) => securityGroup.addIngressRule(peer, windows ? ec2.Port.RDP : ec2.Port.SSH, 'Remote access'));
  return {
    groups: [securityGroup],
    keyPair: ssh.publicKeyName
      ? ec2.KeyPair.fromKeyPairName(scope, 'KeyPair', ssh.publicKeyName)
      : new ec2.KeyPair(scope, 'KeyPair', { publicKeyMaterial }),
  };
}

/** The key goes into the template, so anything but a public one is refused, and never quoted. */
function readPublicKey(scope: Construct, path: string): string | undefined {
  const file = path.replace(/^~(?=[/\\])/, os.homedir());
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile()) {
    return undefined;
  }
  const key = stats.size > MAX_KEY_BYTES ? '' : fs.readFileSync(file, 'utf8').trim();
  return /^ssh-(rsa|ed25519) [\w+/=]+( .*)?$/.test(key) ? key : fail(scope, `${path} is not a public RSA or ED25519 key. Give the file that ends in .pub.`);
}
