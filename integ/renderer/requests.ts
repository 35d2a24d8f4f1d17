import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { Capabilities, Lookups, RenderError, RenderRequest, Renderer } from '../../src/runtime/operator/generate';

export type Files = Record<string, string | Buffer>;

export const CAPABILITIES: Capabilities = {
  version: { major: '1', minor: '34', gitVersion: 'v1.34.1-eks-113cf36' },
  apiResources: [
    { groupVersion: 'v1', resources: [{ name: 'secrets', kind: 'Secret', namespaced: true }] },
    { groupVersion: 'apps/v1', resources: [{ name: 'deployments', kind: 'Deployment', namespaced: true }] },
  ],
};

/** A cluster that holds these objects. */
export function cluster(...objects: any[]): Lookups {
  const matching = (kind: string, namespace: string): any[] => objects.filter((o) => o.kind === kind && o.metadata.namespace === namespace);
  return {
    get: async ({ kind, namespace, name }) => matching(kind, namespace).find((o) => o.metadata.name === name),
    list: async ({ kind, namespace }) => matching(kind, namespace),
  };
}

export function request(files: Files, overrides: Partial<RenderRequest> = {}): RenderRequest {
  const hash = createHash('sha256');
  Object.entries(files).forEach(([name, content]) => hash.update(`\0${name}\0`).update(content));
  return {
    source: { digest: hash.digest('hex'), files: new Map(Object.entries(files)) },
    release: { name: 'shop', namespace: 'team', revision: 1 },
    tenant: 'team',
    target: cluster(),
    local: cluster(),
    capabilities: async () => CAPABILITIES,
    ...overrides,
  };
}

/** All that a source renders: its crds/, its objects and its hooks. */
export async function objectsOf(renderer: Renderer, given: RenderRequest): Promise<any[]> {
  const { objects, hooks, crdsFirst } = await renderer.render(given);
  return [...objects, ...crdsFirst ? await objectsOf(renderer, { ...given, crdsDone: true }) : hooks];
}

export function readFolder(folder: string): Files {
  const names = fs.readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) => fs.statSync(path.join(folder, name)).isFile());
  return Object.fromEntries(names.map((name) => [name, fs.readFileSync(path.join(folder, name))]));
}

/** A ConfigMap whose data are these lines. */
export function configMap(name: string, ...lines: string[]): string {
  return `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n${lines.map((line) => `  ${line}\n`).join('')}`;
}

export function chartYaml(name: string, more: string = ''): string {
  return `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n${more}`;
}

export function chart(template: string, more: Files = {}): Files {
  return { 'Chart.yaml': chartYaml('app'), 'templates/main.yaml': template, ...more };
}

export function kustomization(template: string, more: Files = {}): Files {
  return { 'main.yaml': template, ...more };
}

/** Each makes a source of one template. */
export const GENERATORS: [string, (template: string, more?: Files) => Files][] = [['Helm', chart], ['Kustomize', kustomization]];

export async function failure(render: Promise<unknown>): Promise<RenderError> {
  const outcome = await render.catch((error: unknown) => error);
  if (!(outcome instanceof RenderError)) {
    throw new Error(`The render should have failed, but gave ${JSON.stringify(outcome)}.`, { cause: outcome });
  }
  return outcome;
}
