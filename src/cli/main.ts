#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { CliError, EXIT } from './errors';
import { addReport } from './report';
import { addSynth } from './synth';
import { version } from '../../package.json';

// The SDK's notice about Node 20 is for whoever builds this bundle, not for its users.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

const program = new Command('eks-access')
  .description('See, review and change who may enter an Amazon EKS cluster.')
  .version(version)
  .showHelpAfterError('Run it with --help to see the options.')
  .exitOverride()
  .addHelpText('after', `
Exit codes:
  ${EXIT.ok}  done
  ${EXIT.findings}  a hazard or a fault was found
  ${EXIT.usage}  the command line or an input file is wrong
  ${EXIT.failure}  AWS or the cluster refused, or could not be reached`);

addSynth(program);
addReport(program);

program.parseAsync().catch((error: Error) => {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.usage;
    return;
  }
  process.stderr.write(`eks-access: ${error instanceof CliError ? error.message : error.stack}\n`);
  process.exitCode = error instanceof CliError ? error.exitCode : EXIT.failure;
});
