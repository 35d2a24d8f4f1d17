/** One app from its deployment with a release, through the upgrade and a change, to its removal. The tests build on each other. */
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { IAM, STACKS, releasedLibrary, synth } from './app';
import { correctionsSince } from './corrections';
import { fieldsOf, lost } from './differences';
import { runProgram } from './programs';
import { RELEASES } from './releases';
import * as library from '../../src';
import { CALLS } from '../access/scenario';
import { POLICY_PREFIX } from '../bed/aws/access-policies';
import { AWS_AUTH } from '../bed/aws/aws-auth';
import { Bed } from '../bed/bed';
import { eventually } from '../bed/eventually';
import { BedNode } from '../bed/node';
import { REPOSITORY } from '../bed/tools/installer';
import { builtRelease } from '../bed/tools/installers/releases';
import { get, underTraffic } from '../gateway/traffic';
import { rolledOut } from '../gateway/workloads';

const SSO = { name: 'AWSReservedSSO_Admin_0123456789abcdef', path: '/aws-reserved/sso.amazonaws.com/' };
const FOREIGN_ROW = `- rolearn: ${IAM}:role/foreign\n  username: foreign\n`;
const BOOKS = '/api/v1/namespaces/books';
const CA_SECRET = '/api/v1/namespaces/eks-access-xds/secrets/eks-access-xds-ca';
const WORKLOADS = [['eks-access-operator', 'eks-access-operator'], ['eks-access-xds', 'eks-access-xds'], ['eks-access-gateway', 'xds-proxy-default']];

/** Who is let in by both editions of the app. */
const CALLERS = [
  ['main', `${IAM}:role/made-by-the-app`, CALLS.admin],
  ['main', `${IAM}:role/dev`, CALLS.developer],
  ['main', `${IAM}:role${SSO.path}${SSO.name}`, CALLS.admin],
  ['legacy', `${IAM}:role/teams/on-call`, CALLS.admin],
  ['from-file', `${IAM}:role/admin`, CALLS.admin],
  ['from-file', `${IAM}:role/dev`, CALLS.developer],
  ['wrapped', `${IAM}:role/dev`, CALLS.developer],
];
const LEAVERS = [['main', `${IAM}:user/auditor`, CALLS.developer], ['legacy', `${IAM}:role/contractor`, CALLS.admin]];
const CLUSTER_OF_STACK = { Access: 'main', Legacy: 'legacy', Eksctl: 'from-file' };

jest.setTimeout(600_000);

describe.each(RELEASES)('an app that was deployed with %s', (release) => {
  const built = builtRelease(release);
  let bed; let admin; let node; let url; let auditLog; let released; let deployed;

  async function deploy(assembly, options = {}, programs = undefined) {
    node.addAssembly(assembly, programs);
    const steps = await bed.cloudFormation.deploy(assembly, options).catch((error) => Promise.reject(new Error(`${error.message}\n${node.describe()}`)));
    for (const [namespace, name] of WORKLOADS) {
      await rolledOut(admin, namespace, name);
    }
    return steps;
  }

  const status = async ([cluster, arn, call]) => (await bed.kubeAs(arn, undefined, cluster).request('GET', call)).status;

  /** Deploys while people and nodes call the API server and clients call the gateway. One failed call fails the test. */
  async function deployUnderLoad(assembly, people) {
    const nodes = Object.entries(CLUSTER_OF_STACK).flatMap(([stack, cluster]) => {
      const groups = bed.cloudFormation.stack(stack).resources('AWS::AutoScaling::AutoScalingGroup');
      const roles = [...groups.map(({ physicalId }) => bed.autoScaling.group(physicalId)), ...bed.eks.cluster(cluster).managed.values()];
      return roles.map(({ roleArn }) => [cluster, roleArn, CALLS.node]);
    });
    const refusals = [];
    const callAll = async (when) => {
      const callers = [...people, ...nodes];
      const statuses = await Promise.all(callers.map(status));
      refusals.push(...callers.filter((_, index) => statuses[index] !== 200).map((caller) => `${caller.join(' ')} ${when}`));
    };
    let running = true;
    const background = (async () => {
      for (; running; await sleep(500)) {
        await callAll('during a step');
      }
    })();
    const onStep = ({ action, logicalId }) => callAll(`after ${action} ${logicalId}`);
    const traffic = await underTraffic(url, async () => {
      await deploy(assembly, { onStep });
    }).finally(() => {
      running = false;
      return background;
    });
    expect({ refusals, failures: traffic.failures, bodies: [...traffic.bodies] }).toEqual({ refusals: [], failures: [], bodies: ['hello'] });
  }

  /** What would be another thing after a replacement. */
  async function identities() {
    const resources = STACKS.flatMap((stack) => bed.cloudFormation.stack(stack).resources()
      .filter(({ type }) => /^AWS::(EKS|IAM::(Role|InstanceProfile)|AutoScaling|EC2|KMS)/.test(type))
      .map(({ logicalId, physicalId }) => `${stack}/${logicalId} ${physicalId}`));
    const entries = [...bed.eks.clusters.values()].flatMap((cluster) => [...cluster.entries.values()].map(({ arn }) => arn));
    const rolled = correctionsSince(release).flatMap(({ replacesNodes = [] }) => replacesNodes);
    const kept = (type) => STACKS.flatMap((stack) => bed.cloudFormation.stack(stack).resources(type))
      .filter(({ logicalId }) => !rolled.some((prefix) => logicalId.startsWith(prefix)));
    const instances = kept('AWS::AutoScaling::AutoScalingGroup').flatMap(({ physicalId }) => bed.autoScaling.group(physicalId).instances.map(({ id }) => id));
    const managed = kept('AWS::EKS::Nodegroup').map(({ physicalId }) => physicalId.split('/'))
      .map(([cluster, name]) => `${name} rolled ${bed.eks.cluster(cluster).managed.get(name).rollouts} times`);
    const paths = [`${BOOKS}/secrets/ledger`, CA_SECRET, '/api/v1/namespaces/eks-access-gateway/services/xds-proxy-default'];
    const objects = await Promise.all(paths.map(async (each) => {
      const { metadata, data, status: live } = await admin.get(each);
      return `${each} ${metadata.uid} ${data?.password ?? ''} ${JSON.stringify(live?.loadBalancer)}`;
    }));
    const pods = (await admin.list('/api/v1/namespaces/web/pods')).map(({ metadata }) => `pod ${metadata.uid}`);
    const trusted = (await admin.get('/api/v1/namespaces/eks-access-gateway/configmaps/xds-proxy-default')).data['ca.crt'];
    return [...resources, ...entries, ...instances, ...managed, ...objects, ...pods, trusted];
  }

  const hooksRun = () => fs.readFileSync(auditLog, 'utf8').split('\n').filter(Boolean).map((line) => JSON.parse(line))
    .filter(({ responseStatus, requestURI }) => responseStatus.code === 201 && !requestURI.includes('dryRun'))
    .map(({ objectRef }) => objectRef.name);

  async function metricNames() {
    const names = await Promise.all(WORKLOADS.slice(0, 2).map(async ([namespace, name]) => {
      const [pod] = await rolledOut(admin, namespace, name);
      return (await get(`http://${pod.status.podIP}:8080/metrics`)).body.match(/^# TYPE .*/gm);
    }));
    return names.flat();
  }

  beforeAll(async () => {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'eks-access-audit-'));
    auditLog = path.join(folder, 'audit.log');
    const rules = [{ level: 'Metadata', verbs: ['create', 'patch'], resources: [{ group: 'batch', resources: ['jobs'] }] }];
    fs.writeFileSync(path.join(folder, 'policy.json'), JSON.stringify({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', omitStages: ['RequestReceived'], rules }));
    bed = await Bed.start({ controllers: true, apiServerFlags: [`--audit-policy-file=${folder}/policy.json`, `--audit-log-path=${auditLog}`] });
    admin = bed.plane.admin;
    node = await BedNode.start(bed.plane);

    const { iam, eks } = bed;
    ['dev', 'admin', 'contractor', 'borrowed'].forEach((name) => iam.addRole({ name }));
    [SSO, { name: 'on-call', path: '/teams/' }, { name: 'engineer', allow: ['*'] }].forEach((role) => iam.addRole(role));
    iam.addUser({ name: 'auditor' });
    const trust = [{ Effect: 'Allow', Action: 'sts:AssumeRole', Principal: { AWS: `${IAM}:root` } }];
    const legacy = eks.addCluster({ name: 'legacy', mode: 'API_AND_CONFIG_MAP', creatorArn: iam.addRole({ name: 'legacy-admin', trust }).arn });
    legacy.createEntry({ principalArn: `${IAM}:role/borrowed`, kubernetesGroups: ['theirs'] });
    legacy.associate(`${IAM}:role/borrowed`, `${POLICY_PREFIX}AmazonEKSViewPolicy`, { type: 'cluster' });
    await admin.post('/api/v1/namespaces/kube-system/configmaps', { metadata: { name: 'aws-auth' }, data: { mapRoles: FOREIGN_ROW } });

    released = synth(releasedLibrary(release), bed.folder);
    await deploy(released, {}, built.programs);
    const gateway = await admin.get('/apis/gateway.networking.k8s.io/v1/namespaces/eks-access-gateway/gateways/default');
    url = `http://${gateway.status.addresses[0].value}/`;
    await eventually(async () => expect(await get(url)).toEqual({ status: 200, body: 'hello' }));
    deployed = { identities: await identities(), metrics: await metricNames() };
    expect(hooksRun()).toEqual(['ledger-migrate', 'ledger-announce']);
  });

  afterAll(async () => {
    fs.rmSync(path.dirname(auditLog), { recursive: true });
    await node?.stop();
    await bed?.stop();
  });

  test("is read by today's CLI, with every JSON field that the release prints", async () => {
    const dump = path.join(bed.folder, 'aws-auth.json');
    fs.writeFileSync(dump, JSON.stringify(await admin.get(AWS_AUTH)));
    for (const command of [['report', released], ['audit', released], ['diff', released], ['migrate']]) {
      const args = [...command, '--cluster', 'legacy', '--aws-auth', dump, '--format', 'json'];
      const [before, after] = await Promise.all([built.root, REPOSITORY].map((root) => runProgram(root, 'cli', args, bed.environment(`${IAM}:role/engineer`))));
      const fields = ({ stdout, stderr }) => fieldsOf(JSON.parse(stdout || stderr));
      expect({ command, code: after.code, lost: lost(fields(before), fields(after)) }).toEqual({ command, code: before.code, lost: [] });
    }
  });

  test('is upgraded with nobody refused and no request lost', async () => {
    await deployUnderLoad(synth(library, bed.folder), [...CALLERS, ...LEAVERS]);
  });

  test('has had nothing replaced and no hook run again, once the new operator has repaired drift', async () => {
    await admin.delete(`${BOOKS}/configmaps/ledger`);
    await eventually(async () => expect((await admin.get(`${BOOKS}/configmaps/ledger`)).data).toEqual({ edition: 'first' }));
    expect(lost(deployed.identities, await identities())).toEqual([]);
    expect(hooksRun()).toEqual(['ledger-migrate', 'ledger-announce']);
    expect(lost(deployed.metrics, await metricNames())).toEqual([]);
  });

  test('is changed, and what the release had recorded is taken away or given back', async () => {
    await deployUnderLoad(synth(library, bed.folder, 'second'), CALLERS);
    expect(await Promise.all(LEAVERS.map(status))).toEqual([401, 401]);
    const { groups, policies, tags } = bed.eks.cluster('legacy').entry(`${IAM}:role/borrowed`);
    expect({ groups, policies: [...policies.keys()], tags }).toEqual({ groups: ['theirs'], policies: [`${POLICY_PREFIX}AmazonEKSViewPolicy`], tags: {} });
    const names = async (namespace) => (await admin.list(`/api/v1/namespaces/${namespace}/configmaps`)).map(({ metadata }) => metadata.name);
    expect(await names('web')).toEqual(['kube-root-ca.crt', 'second']);
    await eventually(async () => expect(await names('books')).toEqual(['kube-root-ca.crt', 'ledger']));
    await eventually(() => expect(hooksRun()).toEqual(['ledger-migrate', 'ledger-announce', 'ledger-migrate', 'ledger-announce']));
    await rolledOut(admin, 'inner', 'xds-proxy-inner');
  });

  test('is destroyed, and leaves only what it found', async () => {
    for (const stack of [...STACKS].reverse()) {
      await bed.cloudFormation.destroy(stack);
    }
    expect([...bed.eks.clusters.keys()]).toEqual(['legacy']);
    expect([...bed.eks.cluster('legacy').entries.keys()]).toEqual([`${IAM}:role/legacy-admin`, `${IAM}:role/borrowed`]);
    const { roles, users, accounts } = await bed.authenticator.awsAuth();
    expect([...roles.keys(), ...users.keys(), ...accounts]).toEqual([`${IAM}:role/foreign`]);
    await eventually(async () => expect(await admin.list('/apis/apps/v1/deployments')).toEqual([]));
    await eventually(async () => expect((await admin.list('/api/v1/secrets')).map(({ metadata }) => metadata.name)).toEqual([]));
  });
});
