/** The HTML report in a real browser. With PICTURE set to a file's path, it also saves the README's picture there. */
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { pathToFileURL } from 'node:url';
import { App, Stack } from 'aws-cdk-lib';
import { Browser, Page } from 'playwright-core';
import { launchChromium } from './chromium';
import { runCli } from './run';
import { AccessPolicy, AccessPrincipal, KubernetesResources, NodeImage, SelfManagedNodegroup } from '../../src';
import { A, ENV, existingCluster, newCluster, role } from '../../test/app';
import { binding, rbacRole, rule } from '../../test/rbac';

const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'eks-access-page-'));
let browser: Browser;
let teamPage: Page;
/** Errors, refusals by the page's own policy, dialogs, and requests for anything but the page. */
const troubles: string[] = [];

beforeAll(async () => {
  browser = await launchChromium();
  teamPage = await open(team, { deviceScaleFactor: 1.5 });
});
afterEach(() => expect(troubles.splice(0)).toEqual([]));
afterAll(async () => {
  await browser?.close();
  fs.rmSync(folder, { recursive: true, force: true });
});

async function open(build: (stack: Stack) => void, options: object = {}): Promise<Page> {
  const app = new App({ outdir: fs.mkdtempSync(path.join(folder, 'assembly-')), context: { '@aws-cdk/core:stackResourceLimit': 0 }, stackTraces: false });
  build(new Stack(app, 'Platform', { env: ENV }));
  const { code, stdout } = await runCli(['report', app.synth().directory, '--format', 'html']);
  expect(code).toBe(0);
  const file = path.join(app.outdir, 'report.html');
  fs.writeFileSync(file, stdout);
  const page = await browser.newPage({ viewport: { width: 1440, height: 800 }, ...options });
  page.on('console', (message) => troubles.push(message.text())).on('pageerror', ({ message }) => troubles.push(message));
  page.on('dialog', (dialog) => {
    troubles.push(dialog.message());
    void dialog.dismiss();
  });
  page.on('request', (request) => request.isNavigationRequest() || troubles.push(request.url()));
  await page.goto(pathToFileURL(file).href);
  return page;
}

function team(stack: Stack): void {
  const cluster = newCluster(stack, { clusterName: 'prod', bootstrapClusterCreatorAdminPermissions: false });
  const { admin, edit, view } = AccessPolicy;
  new SelfManagedNodegroup(stack, 'Linux', { cluster });
  new SelfManagedNodegroup(stack, 'Windows', { cluster, image: NodeImage.windows() });
  cluster.grantAccess('Admins', { principal: role('platform'), policies: [AccessPolicy.clusterAdmin()] });
  cluster.grantAccess('Developers', {
    principal: role('dev'),
    policies: [edit({ namespaces: ['dev-*'] }), view({ namespaces: ['payments', 'shop'] })],
    kubernetesGroups: ['developers'],
    username: 'dev:{{SessionName}}',
  });
  cluster.grantAccess('Payments', { principal: role('payments'), policies: [admin({ namespaces: ['payments', 'dev-payments'] })] });
  cluster.grantAccess('Release', { principal: role('ci/release'), policies: [view(), edit({ namespaces: ['shop'] })] });
  cluster.grantAccess('Auditor', { principal: AccessPrincipal.fromArn(`${A}:user/auditor`), policies: [view()], kubernetesGroups: ['auditors'] });
  const manifests = [rbacRole('payments/secrets', rule('get list', 'secrets')), binding('payments/auditors', 'Role/secrets', 'Group/auditors')];
  new KubernetesResources(stack, 'Rbac', { cluster, manifests });
}

const visibleNames = (page: Page) => page.locator('tbody tr:visible th').evaluateAll((cells) => cells.map((cell) => cell.firstChild!.textContent));

async function cellsOf(page: Page, principal: string): Promise<Record<string, string>> {
  const [headings, cells] = await Promise.all([page.locator('thead th'), page.locator('tbody tr', { hasText: principal }).locator('th, td')]
    .map((each) => each.allInnerTexts()));
  return Object.fromEntries(headings.map((heading, index) => [heading, cells[index]]));
}

test('the matrix shows what holds in each namespace, by a pattern or a wider scope too', async () => {
  const page = teamPage;
  expect(await cellsOf(page, 'role/dev')).toMatchObject({ 'Whole cluster': '', 'dev-*': 'edit', 'dev-payments': 'edit', 'payments': 'view', 'shop': 'view' });
  expect(await cellsOf(page, 'role/ci/release')).toMatchObject({ 'Whole cluster': 'view', 'payments': 'view', 'shop': 'edit', 'Declared by': 'Platform/Cluster/Release' });
  expect(await cellsOf(page, 'role/payments')).toMatchObject({ 'dev-*': '', 'dev-payments': 'admin', 'shop': '' });
  const fill = (selector: string) => page.locator(selector).first()
    .evaluate((label) => label.ownerDocument.defaultView!.getComputedStyle(label).backgroundColor);
  expect(await fill('b.edit:not(.wider)')).not.toBe(await fill('b.edit.wider'));
  expect(await page.locator('.matrix').evaluate((matrix) => matrix.scrollWidth - matrix.clientWidth)).toBe(0);
  if (process.env.PICTURE) {
    await page.locator('body').screenshot({ path: process.env.PICTURE, caret: 'initial' });
  }
});

test.each([
  ['DEVELOPERS', ['role/dev']],
  ['windows', ['Platform/Windows/Role']],
  ['dev-payments', ['role/platform', 'role/ci/release', 'role/dev', 'role/payments', 'user/auditor', 'Platform (handler)']],
  ['read secrets', ['user/auditor']],
  ['shop edit', ['role/ci/release', 'role/dev']],
  ['nobody', []],
])('the filter %j leaves %j, until it is cleared', async (words, names) => {
  const page = teamPage;
  await page.getByLabel('Filter').fill(words);
  expect([await visibleNames(page), await page.locator('output').innerText()]).toEqual([names, `${names.length} of 8 principals`]);
  await page.getByLabel('Filter').clear();
  expect(await visibleNames(page)).toHaveLength(8);
});

test('names stay text', async () => {
  const name = '"><img src=x onerror=alert(1)></script>&amp;';
  const page = await open((stack) => existingCluster(stack).grantAccess('<b>', { principal: role('dev'), kubernetesGroups: [name] }));
  expect(await cellsOf(page, 'role/dev')).toMatchObject({ 'In RBAC': `group ${name}`, 'Declared by': 'Platform/Existing/<b>' });
  await ask(page, 'get', '/version', '');
  expect(await page.locator('details', { hasText: 'role/dev' }).textContent()).toContain('Platform/Existing/<b>');
});

test('many namespaces share a column, can still be found, and do not widen the page on a phone', async () => {
  const page = await open((stack) => {
    const cluster = existingCluster(stack);
    for (let index = 100; index < 200; index++) {
      cluster.grantAccess(`Team${index}`, { principal: role(`r${index}`), policies: [AccessPolicy.edit({ namespaces: [`team-${index}`] })] });
    }
  }, { viewport: { width: 390, height: 800 } });
  await page.getByLabel('Filter').fill('team-199');
  expect([await visibleNames(page), (await cellsOf(page, 'role/r199'))['Other namespaces']]).toEqual([['role/r199'], 'edit team-199']);
  expect(await page.locator('html').evaluate((root) => root.scrollWidth)).toBe(390);
});

async function ask(page: Page, verb: string, resource: string, namespace: string): Promise<void> {
  for (const [label, value] of Object.entries({ Verb: verb, Resource: resource, Namespace: namespace })) {
    await page.getByLabel(label, { exact: true }).fill(value);
  }
  await page.getByRole('button', { name: 'Ask' }).click();
}

test('a reader asks a question, and opens the path', async () => {
  const page = teamPage;
  await ask(page, 'get', 'secrets', 'payments');
  expect(await page.locator('summary').allInnerTexts()).toEqual([
    'Platform (handler)', `${A}:role/payments`, `${A}:role/platform`, `${A}:user/auditor`, 'Platform/Linux/Role (perhaps)', 'Platform/Windows/Role (perhaps)',
  ]);
  const auditor = page.locator('details', { hasText: 'user/auditor' });
  expect(await auditor.locator('li:visible').count()).toBe(0);
  await auditor.locator('summary').click();
  expect(await auditor.locator('li:visible').allInnerTexts()).toContain('RoleBinding payments/auditors gives it Role payments/secrets in payments Platform/Rbac');
  await ask(page, 'get', 'secerts', '');
  expect(await page.locator('#answers').innerText()).toContain("'secerts' is no resource");
  await page.getByRole('button', { name: 'Who can become admin?' }).click();
  expect(await page.locator('summary').allInnerTexts()).toEqual(['Platform (handler)', `${A}:role/platform`]);
});

test('3,000 principals are all found, and only a screenful is laid out', async () => {
  const page = await open((stack) => {
    const cluster = existingCluster(stack);
    for (let index = 0; index < 3000; index++) {
      cluster.grantAccess(`Team${index}`, { principal: role(`r${index}`), policies: [AccessPolicy.edit({ namespaces: [`team-${index % 500}`, 'shared'] })] });
    }
  });
  expect([await page.locator('tbody tr:not([hidden])').count(), await page.locator('output').innerText()]).toEqual([200, '3000 of 3000 principals']);
  await ask(page, 'create', 'pods/exec', 'shared');
  expect([await page.locator('h3').innerText(), await page.locator('details').count()]).toEqual([expect.stringMatching(/^3000 may create pods\/exec in shared/), 200]);
  await page.getByRole('button', { name: 'Show all 3000' }).click();
  expect(await page.locator('details').count()).toBe(3000);
  await page.getByLabel('Filter').fill('role/r2999');
  expect(await page.locator('tbody tr:not([hidden]) th').innerText()).toContain('role/r2999');
});
