/** The examples go from the installed packages through the real cdk CLI into the sandbox. */
import * as path from 'node:path';
import { APPS, CHECKOUT, installExample } from './apps';
import { eventually } from '../bed/eventually';
import { gatewayApiCrds } from '../bed/tools/installers/gateway-api-crds';
import { get } from '../gateway/traffic';
import { SandboxSession } from '../sandbox/session';

const env = { PATH: `${path.join(CHECKOUT, 'node_modules/.bin')}:${process.env.PATH}` };

let sandbox;
afterEach(() => sandbox?.interrupt());

test.each(process.env.PACKAGES.split(' '))('the %s examples deploy, let in whom they name, serve a request and are destroyed', async (kind) => {
  const app = path.join(APPS, kind === 'npm' ? 'packed' : kind);
  if (kind === 'npm') {
    installExample(app, 'examples/app.ts', 'deployed.js');
  }
  sandbox = await SandboxSession.start();
  const run = (script) => sandbox.run(script, app, env);
  const may = async (context, question) => (await sandbox.attempt(`kubectl --context ${context} auth can-i ${question}`, app)).output.trim();

  await run(`
    sandbox add role dev
    sandbox add role teams/on-call
    sandbox add user auditor
    sandbox add role legacy-admin
    sandbox add cluster legacy --mode CONFIG_MAP --creator legacy-admin
    cdk synth --quiet --output deployed ${kind === 'npm' ? '--app "node deployed.js"' : ''} --context gatewayApiCrds=${gatewayApiCrds()}
    cdk bootstrap --app deployed
    cdk deploy --app deployed --all --concurrency 2 --require-approval never`);

  expect(await may('dev@example', 'create configmaps -n dev-web')).toBe('yes');
  expect(await may('dev@example', 'create configmaps -n shop')).toBe('no');
  expect(await may('on-call@legacy', 'delete secrets -n kube-system')).toBe('yes');
  expect(await may('on-call@example', 'get pods')).toContain('Unauthorized');

  const address = await run("kubectl --context on-call@legacy get gateways -A -o jsonpath='{.items[0].status.addresses[0].value}'");
  const url = `http://${(await run(`sandbox forward ${address}:80`)).trim()}/`;
  await eventually(async () => expect(await get(url)).toEqual({ status: 200, body: 'Hello from us-east-1' }));

  await run('cdk destroy --app deployed --all --force');
  expect(await may('on-call@legacy', 'get pods')).toContain('Unauthorized');
  expect(await run('sandbox list')).not.toContain('cluster/example');
  expect(sandbox.output).not.toContain('does not model');
}, 600_000);
