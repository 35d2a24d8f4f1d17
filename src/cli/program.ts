import { Command, CommanderError } from 'commander';
import { addAudit } from './audit';
import { addDiff } from './diff';
import { CliError, EXIT } from './errors';
import { addImport } from './import';
import { addMigrate } from './migrate';
import { say } from './output/terminal';
import { addQuestions } from './questions';
import { addReport } from './report';
import { addSynth } from './synth';
import { addUpdateAuthenticationMode } from './update-authentication-mode';
import { version } from '../../package.json';
import { InputError } from '../review/errors';

/** Runs one command line, and sets the process's exit code. */
export async function run(args: string[]): Promise<void> {
  const program = new Command('eks-access')
    .description('See, review and change who may enter an Amazon EKS cluster.')
    .version(version)
    .showHelpAfterError('Run it with --help to see the options.')
    .exitOverride()
    .addHelpText('after', `
Examples:
  eks-access report cdk.out
  eks-access who-can get secrets cdk.out -n payments
  eks-access diff main.out cdk.out
  eks-access audit --cluster prod`)
    .addHelpText('afterAll', `
Exit codes:
  ${EXIT.ok}  done
  ${EXIT.findings}  a hazard or a fault was found, a change was refused, or the answer is no
  ${EXIT.usage}  the command line or an input file is wrong
  ${EXIT.failure}  AWS or the cluster refused, or could not be reached
  ${EXIT.unknown}  the answer depends on something that could not be read`);
  [addSynth, addReport, addQuestions, addDiff, addAudit, addImport, addMigrate, addUpdateAuthenticationMode].forEach((add) => add(program));

  try {
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.usage;
      return;
    }
    const message = error instanceof CliError || error instanceof InputError ? error.message : (error as Error).stack;
    `eks-access: ${message}`.split('\n').forEach(say);
    process.exitCode = exitCodeOf(error);
  }
}

function exitCodeOf(error: unknown): number {
  if (error instanceof CliError) {
    return error.exitCode;
  }
  return error instanceof InputError ? EXIT.usage : EXIT.failure;
}
