import { execFile, spawn } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { promisify } from 'node:util';
import { KubeObject } from '../kube-client';

const MOST_NODES = 16;
const LOAD_BALANCER_OCTET = 255;

/** A pod's network and host name, which its containers share. */
export interface Sandbox {
  readonly pid: number;
  readonly address: string;
  close(): Promise<void>;
}

/** A bridge with a /16 of its own: the node is .0.1, pods follow it, and load balancers are in .255.0/24. */
export class Network {
  public static async create(serviceRange: string): Promise<Network> {
    if (process.env.BED_NETWORK_NAMESPACE !== fs.readlinkSync('/proc/self/ns/net')) {
      throw new Error("The node adds devices and routes, so it runs only in a network namespace of its own. Use 'bash integ/bed/isolate.sh COMMAND'.");
    }
    const index = [...Array(MOST_NODES).keys()].find((each) => !fs.readFileSync('/proc/net/dev', 'utf8').includes(`bed${each}:`));
    if (index === undefined) {
      throw new Error(`${MOST_NODES} nodes are running already. Stop each node that you start.`);
    }
    const network = new Network(index);
    // Without an address of its own, a bridge takes its lowest port's, which would change as pods come and go.
    await ip(`link add name ${network.bridge} address 02:00:00:00:00:${index.toString(16).padStart(2, '0')} type bridge`);
    await ip(`address add ${network.address}/16 dev ${network.bridge}`);
    await ip(`link set ${network.bridge} up`);
    // A local route lets this process listen on any address in the range.
    for (const range of [serviceRange, `${network.prefix}.${LOAD_BALANCER_OCTET}.0/24`]) {
      await ip(`route replace local ${range} dev lo src ${network.address}`);
    }
    return network;
  }

  public readonly address: string;
  private readonly bridge: string;
  private readonly prefix: string;
  private pods = 0;
  private loadBalancers = 0;

  private constructor(index: number) {
    this.bridge = `bed${index}`;
    this.prefix = `10.${200 + index}`;
    this.address = `${this.prefix}.0.1`;
  }

  public nextLoadBalancerAddress(): string {
    if (++this.loadBalancers > 254) {
      throw new Error('A node has 254 load-balancer addresses, and uses none twice. Start another node.');
    }
    return `${this.prefix}.${LOAD_BALANCER_OCTET}.${this.loadBalancers}`;
  }

  public async createSandbox(pod: KubeObject): Promise<Sandbox> {
    const sysctls: string[] = (pod.spec.securityContext?.sysctls ?? []).map((each: KubeObject) => `${each.name}=${each.value}`);
    const foreign = sysctls.find((sysctl) => !/^net\.ipv[46](\.\w+)+=/.test(sysctl));
    if (foreign) {
      throw new Error(`The node sets only net.ipv4 and net.ipv6 sysctls, not ${foreign}.`);
    }
    // No address is used twice, so that no neighbour's ARP cache is ever wrong.
    const serial = this.pods++;
    const address = `${this.prefix}.${1 + Math.floor(serial / 250)}.${1 + serial % 250}`;
    const script = [path.join(__dirname, 'sandbox.sh'), this.bridge, `${this.bridge}p${serial}`, address, this.address, hostnameOf(pod), ...sysctls];
    const holder = spawn('unshare', ['--net', '--uts', 'bash', ...script], { env: { PATH: process.env.PATH } });
    const closed = new Promise<void>((resolve) => holder.once('close', () => resolve()));
    let errors = '';
    holder.stderr.on('data', (chunk) => errors += chunk);
    await new Promise((resolve, reject) => {
      holder.stdout.once('data', resolve);
      holder.once('error', reject).once('close', () => reject(new Error(`The pod's network could not be set up: ${errors}`)));
    });
    return {
      pid: holder.pid!,
      address,
      close: () => {
        holder.kill('SIGKILL');
        return closed;
      },
    };
  }

  public close(): Promise<void> {
    return ip(`link delete ${this.bridge}`);
  }
}

export function hostnameOf(pod: KubeObject): string {
  return (pod.spec.hostname ?? pod.metadata.name).slice(0, 63).replace(/[-.]+$/, '');
}

async function ip(command: string): Promise<void> {
  await promisify(execFile)('ip', command.split(' '));
}
