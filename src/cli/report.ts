import { Command } from 'commander';
import { reportOf } from './model/report';
import { reportTable } from './output/report-text';
import { painter } from './output/terminal';
import { readAssembly } from './sources/assembly';
import { declaredAccess } from './sources/declared';
import { ResolvedApp } from './sources/resolve';

export function addReport(program: Command): void {
  program.command('report')
    .description('Show who may do what, where, by which mechanism and from which construct')
    .argument('<dir>', 'a cloud assembly, such as cdk.out')
    .action((directory: string) => {
      process.stdout.write(reportTable(declaredAccess(new ResolvedApp(readAssembly(directory))).map(reportOf), painter(process.stdout)));
    });
}
