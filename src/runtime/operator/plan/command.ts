import * as fs from 'node:fs';
import { Command } from 'commander';
import pino from 'pino';
import { Planner } from './planner';
import { Report, formatReport, reportOf } from './report';
import { COMPONENT_API_VERSION } from '../../../contract/component';
import { describeManifest, flattenManifests, manifestProblem } from '../../../contract/manifest';
import { parseManifests } from '../../../contract/manifest-yaml';
import { OPERATOR_NAME, divideMemory } from '../../../contract/operator';
import { ApiError, KubeClient, KubeObject, isForbidden, keyOf, toJson } from '../../kube';
import { loadKubeConfig } from '../../kube/kubeconfig';
import { addProgramOptions } from '../../program';
import { Renderer } from '../generate';
import { Settings, addSettings, settingsOf } from '../settings';

export interface PlanOptions {
  readonly file: string;
  readonly context?: string;
  readonly namespace?: string;
  readonly operatorNamespace: string;
  readonly output: 'text' | 'json';
}

export interface PlanOutput {
  readonly text: string;
  /** One for each Component that could not be planned. */
  readonly errors: string[];
}

/** `program` holds the operator's flags as the user gave them. */
export async function runPlan(program: Command, options: PlanOptions, env: NodeJS.ProcessEnv): Promise<PlanOutput> {
  const { connection, namespace } = await loadKubeConfig({ path: program.opts().kubeconfig, context: options.context, env });
  const objects = readObjects(options.file, options.namespace ?? namespace);
  const client = new KubeClient({ ...connection, userAgent: `${OPERATOR_NAME}-plan` });
  let renderer: Renderer | undefined;
  try {
    const settings = await settingsFor(program, client, options.operatorNamespace).catch((error: Error) => {
      throw error instanceof ApiError ? new Error(`${connection.server}: ${error.message}. Check the credentials, or give --context.`) : error;
    });
    renderer = new Renderer({ searchPath: env.PATH, timeoutMs: settings.renderTimeoutMs, memoryMiB: divideMemory(settings.memoryMiB).rendererMiB });
    const renderNamespace = settings.renderNamespace ?? settings.leaderElectionNamespace ?? options.operatorNamespace;
    const parts = { client, renderer, settings, renderNamespace, log: pino({ level: 'silent' }) };
    const planner = new Planner(parts, objects.filter(({ kind }) => kind === 'Blueprint'));
    const reports: Report[] = [];
    const errors: string[] = [];
    for (const component of objects.filter(({ kind }) => kind === 'Component')) {
      await planner.plan(component)
        .then((plan) => reports.push(reportOf(plan)), (error: Error) => errors.push(`Component ${keyOf(component)}: ${error.message}`));
    }
    const lines = options.output === 'json' ? reports.map((report) => `${toJson(report)}\n`) : reports.map(formatReport);
    return { text: lines.join(''), errors };
  } finally {
    await renderer?.close();
    client.close();
  }
}

function readObjects(file: string, namespace: string): KubeObject[] {
  const objects = flattenManifests(parseManifests(fs.readFileSync(file === '-' ? 0 : file), file)) as KubeObject[];
  objects.forEach((object, position) => {
    const isOurs = object.apiVersion === COMPONENT_API_VERSION && ['Component', 'Blueprint'].includes(object.kind);
    const problem = manifestProblem(object) ?? (isOurs ? undefined : `a plan takes Components and Blueprints of ${COMPONENT_API_VERSION} alone.`);
    if (problem) {
      throw new Error(`${file}: ${describeManifest(object, position)}: ${problem}`);
    }
  });
  if (!objects.some(({ kind }) => kind === 'Component')) {
    throw new Error(`${file} holds no Component.`);
  }
  return objects.map((object) => ({ ...object, metadata: { ...object.metadata, namespace: object.metadata.namespace || namespace } }));
}

/** The deployed operator's flags, if they can be read, and the user's on top. If no flag lists the hosts of sources, any will do. */
async function settingsFor(program: Command, client: KubeClient, namespace: string): Promise<Settings> {
  const deployment = await client.get({ apiVersion: 'apps/v1', kind: 'Deployment', namespace, name: OPERATOR_NAME })
    .catch((error: unknown) => isForbidden(error) ? undefined : Promise.reject(error));
  const args: string[] = deployment?.spec.template.spec.containers[0].args ?? ['--allow-source-host=*'];
  const command = addProgramOptions(addSettings(new Command().allowUnknownOption().allowExcessArguments().exitOverride()));
  command.parse(args, { from: 'user' });
  for (const [name, value] of Object.entries(program.opts()).filter(([each]) => program.getOptionValueSource(each) === 'cli')) {
    command.setOptionValue(name, value);
  }
  return settingsOf(command);
}
