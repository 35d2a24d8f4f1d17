/**
 * Each file in cases/ is translated on top of cases/_base.yaml, and compared with the file of the same name in golden/.
 * `UPDATE_GOLDEN=1` rewrites those, and deletes the ones that have lost their case.
 */
import * as fs from 'node:fs';
import * as path from 'node:path';
import { parseAllDocuments, stringify } from 'yaml';
import { selfSigned } from './key-pairs';
import { tlsSecret } from './objects';
import { World, asJson } from './world';
import { gatewayStatus } from '../../../../src/runtime/xds/status/gateway';
import { routeStatus } from '../../../../src/runtime/xds/status/route';

const [CASES, GOLDEN] = ['cases', 'golden'].map((folder) => path.join(__dirname, folder));
const names = fs.readdirSync(CASES).filter((name) => !name.startsWith('_'));
const NOW = new Date(0);

const pair = selfSigned();
const SECRETS = [
  tlsSecret('good', pair),
  tlsSecret('windows', { cert: `\uFEFF${pair.cert.replaceAll('\n', '\r\n')}`, key: `\uFEFF${pair.key.replaceAll('\n', '\r\n')}` }),
  tlsSecret('mismatched', { ...pair, key: selfSigned().key }),
  tlsSecret('no-certificate', { ...pair, cert: 'text' }),
  tlsSecret('no-key', { ...pair, key: 'text' }),
  tlsSecret('weak', selfSigned(undefined, 'rsa:1024')),
  { ...tlsSecret('shared', pair), metadata: { namespace: 'other', name: 'shared' } },
  { ...tlsSecret('private', pair), metadata: { namespace: 'other', name: 'private' } },
];

function read(name: string) {
  return parseAllDocuments(fs.readFileSync(path.join(CASES, name), 'utf8')).map((document) => document.toJS());
}

/** A line for each condition that is not simply in order. */
function remarks(conditions) {
  return conditions
    .filter(({ type, status, reason, message }) => !(status === 'True' && reason === type && !message.includes('ignored')))
    .filter(({ reason }) => reason !== 'NoConflicts')
    .filter(({ type, status }) => !(type.endsWith('/ListenersProgrammed') && status === 'True'))
    .map(({ type, status, reason, message }) => `${type}=${status} ${reason}: ${message}`);
}

function outcome(world: World, whole: boolean) {
  const { inputs, gateways, routes } = world.translator;
  const result = {};
  for (const [key, state] of gateways) {
    const config = world.configs.get(key)!;
    const frontend = config.frontend();
    const deployment = { addresses: [{ type: 'IPAddress', value: '192.0.2.1' } as const] };
    const status = gatewayStatus(inputs.peek(key)!, { state, deployment, acknowledgements: [frontend] }, NOW);
    const upstreams = [...config.upstreams].sort(([a], [b]) => a < b ? -1 : 1);
    result[key] = {
      status: remarks(status.conditions),
      listeners: Object.fromEntries(status.listeners!.map(({ name, attachedRoutes, supportedKinds, conditions }) =>
        [name, [`${attachedRoutes} attached of ${supportedKinds!.map(({ kind }) => kind).join(', ') || 'no kind'}`, ...remarks(conditions)]])),
      ports: state.model.ports.map(({ port, containerPort }) => `${port} at ${containerPort}`),
      lds: whole ? [...frontend.listener.values()].map((resource) => asJson('listener', resource)) : [...frontend.listener.keys()],
      sds: [...frontend.secret.keys()],
      rds: [...frontend.route.values()].map((resource) => asJson('route', resource)).map((table) => whole ? table : {
        [table.name]: Object.fromEntries(table.virtual_hosts.map((host) => [host.domains.join(), host.routes ?? []])),
      }),
      cds: upstreams.map(([name, { cluster }]) => whole ? asJson('cluster', cluster) : name),
      eds: upstreams.map(([, { endpoints }]) => asJson('endpoint', endpoints)).filter(({ endpoints }) => endpoints),
    };
  }
  for (const [key, state] of routes) {
    result[key] = routeStatus(inputs.peek(key)!, state, NOW).parents!.map(({ conditions }) => remarks(conditions));
  }
  return result;
}

test.each(names)('%s', (name) => {
  const world = new World();
  world.put(...SECRETS, ...read('_base.yaml'), ...read(name));
  // What every listener, virtual host and cluster has in common is shown once.
  const actual = stringify(outcome(world, name === 'whole-resources.yaml'), { lineWidth: 0, aliasDuplicateObjects: false });
  if (process.env.UPDATE_GOLDEN) {
    fs.writeFileSync(path.join(GOLDEN, name), actual);
  }
  expect(actual).toBe(fs.readFileSync(path.join(GOLDEN, name), 'utf8'));
});

test('every golden file has a case', () => {
  const orphans = () => fs.readdirSync(GOLDEN).filter((name) => !names.includes(name));
  if (process.env.UPDATE_GOLDEN) {
    orphans().forEach((name) => fs.rmSync(path.join(GOLDEN, name)));
  }
  expect(orphans()).toEqual([]);
});
