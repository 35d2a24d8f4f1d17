import { Deployment } from './deployment';
import type { Hazard } from './hazards';
import { Scope } from '../read/resolve';
import { inWords } from '../words';

/** CloudFormation keeps an export that a stack imports, and `cdk deploy` updates the exporting stack first. */
export function exportsInUse({ old, wanted, before, steps }: Deployment): Hazard[] {
  const here = (scopes: Scope[]): Scope[] => scopes.filter(({ account, region }) => account === before.account && region === before.region);
  const exportsOf = (scope: Scope): string[] =>
    Object.values(scope.source.template.Outputs ?? {}).flatMap(({ Export }) => (Export ? [scope.resolve(Export.Name)] : []));
  const order = here(wanted.app.stacks);
  const position = (name: string): number => order.findIndex(({ stack }) => stack.name === name);
  const involved = new Set(steps.map(({ stack }) => stack));

  return here(old.app.stacks).flatMap((exporter): Hazard[] => {
    const { name } = exporter.stack;
    const kept = new Set(position(name) < 0 ? exportsOf(exporter) : exportsOf(order[position(name)]));
    const imports = exportsOf(exporter).filter((each) => !kept.has(each)).map((each) => JSON.stringify({ 'Fn::ImportValue': each }));
    const importers = new Set((imports.length > 0 ? here(old.app.scopes) : [])
      .filter(({ stack }) => position(stack.name) < 0 || position(stack.name) > position(name))
      .filter(({ source }) => imports.some((each) => JSON.stringify(source.template).includes(each)))
      .map(({ stack }) => stack.name));
    const names = inWords([...importers], 5);
    const message = `${name} drops an export that ${names} still imports when ${name} is deployed, so it would roll back. `
      + `First deploy or destroy ${names} by itself, with --exclusively.`;
    return importers.size > 0 && [name, ...importers].some((stack) => involved.has(stack)) ? [{ kind: 'export-in-use', message }] : [];
  });
}
