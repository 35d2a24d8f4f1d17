import { Command } from 'commander';
import { CliError, EXIT } from './errors';
import { LiveOptions, addLiveOptions, asJson, formatOption, liveSource } from './options';
import { GRANT_FORMATS } from './output/grants';
import { importRemarks } from './output/plan';
import { say } from './output/terminal';
import { planImport } from '../review/checks/import';

export function addImport(program: Command): void {
  addLiveOptions(program.command('import'))
    .description("Print the grants that take over a cluster's access entries. It changes nothing")
    .addOption(formatOption('typescript', 'python', 'yaml', 'json'))
    .addHelpText('after', `
Examples:
  eks-access import --cluster prod > lib/access.ts
  eks-access import --cluster prod --format python > access.py
  eks-access import --cluster prod --format yaml > access.yaml && eks-access synth access.yaml --existing --adopt`)
    .action(async (options: LiveOptions & { format: string }) => {
      if (options.cluster === undefined) {
        throw new CliError('Give the cluster to import from, with --cluster NAME.');
      }
      const source = await liveSource(options.cluster, options);
      const live = await source.readEntries();
      if (live.mode === 'CONFIG_MAP') {
        throw new CliError(`${live.name} is in CONFIG_MAP mode, and has no access entries. "eks-access migrate" plans entries for its rows.`, EXIT.findings);
      }
      const plan = planImport(live, await source.servedRoles(), await (await import('./sources/iam')).readIamOrWarn(live, options));
      const remarks = importRemarks(plan, options.format);
      const grants = { ...live, entries: plan.entries, remarks, purpose: 'Imported' } as const;
      process.stdout.write(options.format === 'json' ? asJson(plan) : GRANT_FORMATS[options.format](grants));
      // The result holds the same remarks, but nobody sees them when it goes to a file.
      if (!process.stdout.isTTY) {
        remarks.forEach(say);
      }
    });
}
