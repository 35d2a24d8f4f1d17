import { execFile } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { Cluster } from './cluster';
import { job } from './workloads';
import { tool } from '../bed/tools/installer';
import { readFolder } from '../renderer/requests';

export type ChartFiles = Record<string, string>;

const FOLDER = path.join(__dirname, 'charts');

export const CHART_YAML = { 'Chart.yaml': 'apiVersion: v2\nname: app\nversion: 1.0.0\n' };
export const WRITTEN_CHARTS = fs.readdirSync(FOLDER);

export function writtenChart(name: string): ChartFiles {
  return Object.fromEntries(Object.entries(readFolder(path.join(FOLDER, name))).map(([file, content]) => [file, content.toString()]));
}

/** CRDs belong to the whole cluster, so each namespace gets API groups of its own. */
export function inGroupsOf(namespace: string, files: ChartFiles): ChartFiles {
  return Object.fromEntries(Object.entries(files).map(([file, text]) => [file, text.replaceAll('example.com', `${namespace}.example.com`)]));
}

export function writeFiles(parent: string, files: Record<string, string | Buffer>): string {
  const folder = fs.mkdtempSync(path.join(parent, 'files-'));
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), content);
  }
  return folder;
}

/** Runs the real helm as a tenant's account. */
export async function helmIn(cluster: Cluster, namespace: string): Promise<(...args: string[]) => Promise<string>> {
  const env = { KUBECONFIG: await cluster.plane.serviceAccountKubeconfig(namespace, 'deployer'), HOME: path.join(cluster.plane.folder, namespace) };
  return async (...args) => (await promisify(execFile)(tool('helm'), args, { env })).stdout;
}

const EVENTS = ['install', 'upgrade', 'rollback', 'delete'].flatMap((operation) => [`pre-${operation}`, `post-${operation}`]);
const POLICIES = ['before-hook-creation', 'hook-succeeded', 'hook-failed'];

function hookAnnotations(events: string[], weight: string | undefined, policies: string[]): object {
  return { 'helm.sh/hook': events.join(', '), 'helm.sh/hook-weight': weight, 'helm.sh/hook-delete-policy': policies.join() || undefined };
}

function objectOf(kind: string, name: string, annotations: object, value: string): string {
  const metadata = { name, annotations };
  const { spec } = job(name, 'hook:1');
  const bodies: Record<string, object> = {
    ConfigMap: { data: { value } },
    Secret: { stringData: { value } },
    ServiceAccount: {},
    Job: { apiVersion: 'batch/v1', spec },
    Pod: { spec: spec.template.spec },
    Widget: { apiVersion: 'crdcap.example.com/v1', spec: { value } },
  };
  return JSON.stringify({ apiVersion: 'v1', kind, metadata, ...bodies[kind] });
}

const weight = fc.constantFrom(undefined, '-500', '-1', '0', '1', '9', '10', 'heavy');
const policies = fc.subarray(POLICIES);

/** What a template prints. Some of these look up an object of the release's own, or one of someone else's. */
const value = fc.constantFrom(
  'plain',
  '{{ .Values.v }}',
  '{{ .Release.Revision }} {{ .Release.IsInstall }} {{ .Release.Service }}',
  '{{ lookup `v1` `ConfigMap` .Release.Namespace `app` | dig `data` `v` `absent` }}',
  '{{ lookup `v1` `ConfigMap` .Release.Namespace `app` | dig `metadata` `annotations` `meta.helm.sh/release-name` `unmarked` }}',
  '{{ lookup `v1` `ConfigMap` .Release.Namespace `theirs` | dig `data` `key` `absent` }}',
  '{{ len (lookup `v1` `Secret` .Release.Namespace `kept-0`) | min 1 }}',
  '{{ .Capabilities.APIVersions.Has `crdcap.example.com/v1/Widget` }}',
);

/** `.Values.v` counts the steps of a release's life, from 1. */
const presence = fc.constantFrom('true', 'true', 'le (int .Values.v) 1', 'le (int .Values.v) 2', 'ge (int .Values.v) 2', '.Release.IsInstall');

const generatedChart = fc.record({
  hasCrds: fc.boolean(),
  hooks: fc.array(fc.record({
    kind: fc.constantFrom('ConfigMap', 'Secret', 'ServiceAccount', 'Job', 'Job', 'Pod', 'Widget'),
    letter: fc.constantFrom(...'abc'),
    events: fc.subarray([...EVENTS, 'test'], { minLength: 1, maxLength: 5 }),
    weight,
    policies,
    presence,
    value,
  }), { minLength: 3, maxLength: 6 }),
  objects: fc.array(fc.record({ kind: fc.constantFrom('ConfigMap', 'Secret', 'Widget'), keep: fc.boolean(), presence, value }), { minLength: 2, maxLength: 4 }),
}).map(({ hasCrds, hooks, objects }): ChartFiles => {
  const { 'crds/c.yaml': crd, 'templates/cm.yaml': app } = writtenChart('crdcap');
  const served = (kind: string): string => kind === 'Widget' && !hasCrds ? 'ConfigMap' : kind;
  const templates = [
    ...hooks.map((hook, index) =>
      [hook.presence, objectOf(served(hook.kind), `hook-${hook.letter}${index}`, hookAnnotations(hook.events, hook.weight, hook.policies), hook.value)]),
    ...objects.map((object, index) => [
      object.presence,
      objectOf(served(object.kind), `${object.keep ? 'kept' : 'plain'}-${index}`, object.keep ? { 'helm.sh/resource-policy': 'keep' } : {}, object.value),
    ]),
  ];
  return {
    ...CHART_YAML,
    ...hasCrds && { 'crds/c.yaml': crd },
    'templates/cm.yaml': app,
    ...Object.fromEntries(templates.map(([condition, text], index) => [`templates/${index}.yaml`, `{{- if ${condition} }}\n${text}\n{{- end }}`])),
  };
});

/** A hook that is there, and fails, when `.Values.fail` is set. */
const failingHook = fc.tuple(fc.constantFrom('pre-upgrade', 'post-upgrade'), weight, policies).map(([event, ...rest]): ChartFiles =>
  ({ 'templates/failing.yaml': `{{- if .Values.fail }}\n${JSON.stringify(job('hook-b-failing', 'hook:fail', hookAnnotations([event], ...rest)))}\n{{- end }}` }));

/** The written charts and `count` generated ones, by name. Each has a failing hook. */
export function judgedCharts(seed: number, count: number): [string, ChartFiles][] {
  const charts: [string, ChartFiles][] = [
    ...WRITTEN_CHARTS.map((name): [string, ChartFiles] => [name, writtenChart(name)]),
    ...fc.sample(generatedChart, { seed, numRuns: count, unbiased: true }).map((files, index): [string, ChartFiles] => [`generated ${index}`, files]),
  ];
  const failures = fc.sample(failingHook, { seed, numRuns: charts.length, unbiased: true });
  return charts.map(([name, files], index) => [name, { ...files, ...failures[index] }]);
}
