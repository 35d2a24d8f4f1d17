import * as fs from 'node:fs';
import * as path from 'node:path';
import ts from 'typescript';

const ROOT = path.join(__dirname, '..');
const FENCE = /^[ \t]*```(?:ts|typescript)\b.*\r?\n([\s\S]*?)^[ \t]*```/gm;

/** The top-level imports and variables of some code: by name, a statement that declares that name alone. */
function declarations(code: string): Map<string, string> {
  const file = ts.createSourceFile('code.ts', code, ts.ScriptTarget.Latest, true);
  const found = new Map<string, string>();
  for (const statement of file.statements) {
    if (ts.isVariableStatement(statement)) {
      statement.declarationList.declarations.forEach(({ name }) => found.set(name.getText(), statement.getText()));
    } else if (ts.isImportDeclaration(statement) && statement.importClause?.namedBindings) {
      const bindings = statement.importClause.namedBindings;
      if (ts.isNamespaceImport(bindings)) {
        found.set(bindings.name.text, statement.getText());
      } else {
        bindings.elements.forEach((item) => found.set(item.name.text, `import { ${item.getText()} } from ${statement.moduleSpecifier.getText()};`));
      }
    }
  }
  return found;
}

/** A module for each snippet of a page. The fixture's names come last, so that an error has the line number of the page. */
function modulesOf(page: string, fixture: Map<string, string>): [string, string][] {
  const text = fs.readFileSync(page, 'utf8');
  return [...text.matchAll(FENCE)].map(({ 1: code, index }, count) => {
    const own = declarations(code);
    const assumed = [...fixture].filter(([name]) => !own.has(name)).map(([, statement]) => statement);
    return [`${page}.${count}.ts`, `${'\n'.repeat(text.slice(0, index).split('\n').length)}${code};${assumed.join(' ')}`];
  });
}

function typeErrors(modules: Map<string, string>): ts.Diagnostic[] {
  const { config } = ts.readConfigFile(path.join(ROOT, 'tsconfig.dev.json'), ts.sys.readFile);
  const options = { ...ts.parseJsonConfigFileContent(config, ts.sys, ROOT).options, noEmit: true, noUnusedLocals: false, noUnusedParameters: false };
  const host = ts.createCompilerHost(options);
  host.readFile = (file) => modules.get(file) ?? ts.sys.readFile(file);
  const program = ts.createProgram([...modules.keys()], options, host);
  return [...modules.keys()].map((name) => program.getSourceFile(name)!)
    .flatMap((file) => [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)]);
}

function main(named: string[]): void {
  // The files of getting-started.md belong to an app, which the package suite builds.
  const docs = (fs.readdirSync(path.join(ROOT, 'docs'), { recursive: true }) as string[])
    .filter((name) => name.endsWith('.md') && name !== 'getting-started.md')
    .map((name) => path.join(ROOT, 'docs', name));
  const pages = named.length > 0 ? named.map((name) => path.resolve(name)) : [path.join(ROOT, 'README.md'), ...docs];
  const fixture = declarations(fs.readFileSync(path.join(ROOT, 'rosetta/default.ts-fixture'), 'utf8'));
  const modules = new Map(pages.flatMap((page) => modulesOf(page, fixture)));
  const errors = typeErrors(modules);
  for (const { file, start, messageText } of errors) {
    const page = path.relative('.', file!.fileName).replace(/\.\d+\.ts$/, '');
    process.stderr.write(`${page}:${file!.getLineAndCharacterOfPosition(start!).line + 1}: ${ts.flattenDiagnosticMessageText(messageText, '\n')}\n`);
  }
  process.stdout.write(`${modules.size} snippets, ${errors.length} errors. A snippet may assume the names in rosetta/default.ts-fixture.\n`);
  process.exitCode = errors.length > 0 || modules.size === 0 ? 1 : 0;
}

main(process.argv.slice(2));
