import { Command, InvalidArgumentError, Option } from 'commander';
import { CliError } from './errors';
import { LiveOptions, addLiveOptions } from './options';
import { MODES, Mode } from '../contract/modes';
import { Findings, readClusterConfig } from '../eksctl/config';

export interface ModeOptions extends LiveOptions {
  readonly authenticationMode?: Mode;
  readonly configFile?: string;
  readonly approve?: boolean;
  readonly force?: boolean;
  readonly timeout: number;
}

export function addUpdateAuthenticationMode(program: Command): void {
  addLiveOptions(program.command('update-authentication-mode'))
    .description("Change a live cluster's authentication mode, one legal step at a time")
    .addOption(new Option('--authentication-mode <mode>', 'the mode to reach').choices(MODES))
    .addOption(new Option('-f, --config-file <file>', 'take the cluster, its region and the mode from an eksctl file')
      .conflicts(['cluster', 'authenticationMode']))
    .option('--approve', 'make the change; without it, only the plan is shown')
    .option('--force', 'go to API mode even though someone would lose access')
    .option('--timeout <minutes>', 'how long to wait for each step', minutes, 30)
    .addHelpText('after', `
Examples:
  eks-access update-authentication-mode --cluster prod --authentication-mode API_AND_CONFIG_MAP
  eks-access update-authentication-mode -f cluster.yaml --approve`)
    .action(async (given: ModeOptions) => {
      const options = given.configFile === undefined ? given : fromFile(given.configFile, given);
      if (options.cluster === undefined || options.authenticationMode === undefined) {
        throw new CliError('Give --cluster NAME and --authentication-mode MODE, or an eksctl file with -f.');
      }
      await (await import('./mode-change')).changeMode(options.cluster, options.authenticationMode, options);
    });
}

function minutes(value: string): number {
  if (!(Number(value) > 0)) {
    throw new InvalidArgumentError('Give a number of minutes above 0.');
  }
  return Number(value);
}

/** The rest of the file is not acted on, so it need not be one that `synth` takes. */
function fromFile(file: string, options: ModeOptions): ModeOptions {
  const findings = new Findings(file);
  const config = readClusterConfig(file, findings);
  const authenticationMode = config?.accessConfig?.authenticationMode;
  if (!config || !authenticationMode) {
    const lines = [...findings.lines('invalid'), ...findings.lines('unsupported').filter((line) => /access_?config/i.test(line))];
    throw new CliError(lines.length > 0 ? lines.join('\n') : `${file} has no accessConfig.authenticationMode. Set it to one of ${MODES.join(', ')}.`);
  }
  const { name, region } = config.metadata;
  if ((options.region ?? region) !== region) {
    throw new CliError(`--region is ${options.region}, and ${file} says ${region}. Leave --region out.`);
  }
  return { ...options, cluster: name, region, authenticationMode };
}
