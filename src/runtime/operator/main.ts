#!/usr/bin/env node
import { Command } from 'commander';
import { stringify } from 'yaml';
import { runOperator } from './operator';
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

void command.parseAsync();
