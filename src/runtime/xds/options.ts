import { Command, InvalidArgumentError } from 'commander';
import { DEFAULT_MAX_REQUEST_BYTES } from './server/xds-server';
import { isDnsSubdomain } from '../../contract/dns';
import {
  CA_SECRET_NAME, CONTROL_PLANE_NAME, DEFAULT_PROXY_IMAGE, DEFAULT_ROUTE_BUDGET, DEFAULT_TOKEN_LIFETIME_SECONDS, REQUEST_BYTES_RANGE,
  ROUTE_BUDGET_RANGE, XDS_PORT, audienceProblem, tokenLifetimeProblem,
} from '../../contract/gateway';
import { type ListenAddress, type ProgramOptions, addProgramOptions, parseListenAddress } from '../program';

export interface XdsOptions extends ProgramOptions {
  readonly namespace?: string;
  readonly listen: ListenAddress;
  readonly advertise?: Required<ListenAddress>;
  readonly audience: string;
  readonly tokenLifetime: number;
  readonly tokenReview?: boolean;
  readonly tls: boolean;
  readonly caSecret?: string;
  readonly rootLifetime: number;
  readonly proxyImage: string;
  readonly maxRequestBytes: number;
  readonly maxRouteBytes: number;
  readonly maxNamespaceBytes: number;
  readonly ipv6?: boolean;
}

export function xdsCommand(): Command {
  const command = new Command(CONTROL_PLANE_NAME)
    .description('Serves the Gateway API to Envoy proxies that prove who they are with a projected token')
    .option('--namespace <name>', "where the CA and the leases are kept (default: the pod's, or the kubeconfig's)", dnsName)
    .option('--listen <host:port>', 'where to serve xDS; :PORT is every address', address, { host: '127.0.0.1', port: XDS_PORT })
    .option('--advertise <host:port>', 'what proxies dial (default: the Service in a pod, otherwise --listen)', reachableAddress)
    .option('--audience <audience>', "the audience of proxies' tokens", checked(String, audienceProblem), CONTROL_PLANE_NAME)
    .option('--token-lifetime <seconds>', "the lifetime of proxies' tokens", checked(Number, tokenLifetimeProblem), DEFAULT_TOKEN_LIFETIME_SECONDS)
    .option('--token-review', 'ask the API server about each token, instead of verifying it here')
    .option('--no-tls', 'serve xDS in plain text: tokens and private keys then cross the network unencrypted')
    .option('--ca-secret <name>', "a Secret with your own CA, or the server's own certificate (default: make a CA)", suppliedSecret)
    .option('--root-lifetime <days>', 'the lifetime of a root that is made here; it is replaced after two thirds', integer(1, 3650), 365)
    .option('--proxy-image <image>', 'Envoy 1.34 or later', DEFAULT_PROXY_IMAGE)
    .option('--max-request-bytes <bytes>', 'the largest request that a proxy may send', integer(...REQUEST_BYTES_RANGE), DEFAULT_MAX_REQUEST_BYTES)
    .option('--max-route-bytes <bytes>', "what a route may take of a proxy's configuration", integer(...ROUTE_BUDGET_RANGE), DEFAULT_ROUTE_BUDGET.route)
    .option('--max-namespace-bytes <bytes>', 'the same for all the routes of a namespace', integer(...ROUTE_BUDGET_RANGE), DEFAULT_ROUTE_BUDGET.namespace)
    .option('--ipv6', "the cluster's pods have IPv6 addresses")
    .hook('preAction', (self) => {
      if (self.opts().caSecret && !self.opts().tls) {
        self.error('error: --ca-secret has no use with --no-tls. Leave one of them out');
      }
    });
  return addProgramOptions(command);
}

function checked<T>(convert: (text: string) => T, problemOf: (value: T) => string | undefined): (text: string) => T {
  return (text) => {
    const problem = problemOf(convert(text));
    if (problem) {
      throw new InvalidArgumentError(`It ${problem}.`);
    }
    return convert(text);
  };
}

function integer(least: number, most: number): (text: string) => number {
  return checked(Number, (value) => Number.isInteger(value) && value >= least && value <= most ? undefined : `must be a whole number from ${least} to ${most}`);
}

function dnsName(text: string): string {
  if (!isDnsSubdomain(text)) {
    throw new InvalidArgumentError('It must be a Kubernetes name: lower-case letters, digits and hyphens.');
  }
  return text;
}

function suppliedSecret(text: string): string {
  if (text === CA_SECRET_NAME) {
    throw new InvalidArgumentError('The control plane keeps its own state under that name. Use another.');
  }
  return dnsName(text);
}

function address(text: string): ListenAddress {
  try {
    return parseListenAddress(text);
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message);
  }
}

export function isWildcard(host: string | undefined): host is undefined | '0.0.0.0' | '::' {
  return host === undefined || host === '0.0.0.0' || host === '::';
}

function reachableAddress(text: string): Required<ListenAddress> {
  const { host, port } = address(text);
  if (isWildcard(host) || port === 0) {
    throw new InvalidArgumentError('It must name a host and a port that proxies can reach.');
  }
  return { host, port };
}
