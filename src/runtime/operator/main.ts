#!/usr/bin/env node
import { Command, Option } from 'commander';
import { stringify } from 'yaml';
import { runOperator } from './operator';
import { PlanOptions, runPlan } from './plan/command';
import { Settings, addSettings, settingsOf } from './settings';
import { componentCrds } from '../../contract/component-crds';
import { OPERATOR_NAME } from '../../contract/operator';
import { addProgramOptions, runProgram } from '../program';

const command: Command = addProgramOptions(addSettings(new Command(OPERATOR_NAME)))
  .description("Keeps the Helm charts and Kustomize folders that Components name applied, each with its own tenant's rights.")
  .action(async () => {
    let settings: Settings;
    try {
      settings = settingsOf(command);
    } catch (error) {
      command.error(`error: ${(error as Error).message}`);
    }
    await runProgram(OPERATOR_NAME, command.opts(), (program) => runOperator(program, settings, process.env.PATH));
  });

command.command('crds').description('print the Component and Blueprint CRDs').action(() => {
  process.stdout.write(componentCrds().map((crd) => stringify(crd, { version: '1.1', aliasDuplicateObjects: false })).join('---\n'));
});

command.command('plan').description("show what a Component would create, change and delete, and write nothing; it takes the operator's flags too")
  .requiredOption('-f, --file <file>', 'Components, and any Blueprints that change with them; - is standard input')
  .option('--context <name>', "the kubeconfig's context; default: the current one")
  .option('-n, --namespace <name>', "for those that name none; default: the kubeconfig's")
  .option('--operator-namespace <name>', 'where the operator runs, for its flags and its renders', OPERATOR_NAME)
  .addOption(new Option('-o, --output <format>', 'json gives one line for each Component').choices(['text', 'json']).default('text'))
  .action(async (options: PlanOptions) => {
    const { text, errors } = await runPlan(command, options, process.env).catch((error: Error) => command.error(`error: ${error.message}`));
    process.stdout.write(text);
    errors.forEach((error) => process.stderr.write(`error: ${error}\n`));
    process.exitCode = errors.length > 0 ? 1 : 0;
  });

void command.parseAsync();
