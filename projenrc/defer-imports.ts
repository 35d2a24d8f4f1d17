/**
 * Rewrites the compiled library so that each module is loaded at its first use, as aws-cdk-lib's are.
 *
 * Loading is a large part of a synth, and an app then pays only for the constructs that it has. No module of the library may
 * rely on being loaded for an effect.
 */
import * as fs from 'node:fs';
import { createRequire } from 'node:module';
import * as path from 'node:path';

const LIB = path.join(__dirname, '..', 'lib');
const IMPORT = /^(?:const|var) (\w+) = (?:require\(("[^"]+")\)|__importStar\(require\(("[^"]+")\)\));$/gm;
const EXPORT_ALL = /^__exportStar\(require\(("[^"]+")\), exports\);$/gm;

/** The variable holds a stand-in until its first use, and the module itself afterwards. It takes one line, for the source map's sake. */
function deferred(variable: string, module: string): string {
  return `let ${variable} = new Proxy({}, { get: (_, name) => (${variable} = require(${module}))[name] });`;
}

/** In the one form of getter that Node recognises when an ES module imports the name. */
function reexported(variable: string, name: string): string {
  return `Object.defineProperty(exports, "${name}", { enumerable: true, get: function () { return ${variable}.${name}; } });`;
}

function rewritten(file: string): string {
  const load = createRequire(file);
  return fs.readFileSync(file, 'utf8')
    .replace(IMPORT, (_, variable, plain, namespace) => deferred(variable, plain ?? namespace))
    .replace(EXPORT_ALL, (_, module, offset) => {
      const variable = `reexported${offset}`;
      const names = Object.keys(load(JSON.parse(module)));
      return [deferred(variable, module), ...names.map((name) => reexported(variable, name))].join(' ');
    });
}

const files = (fs.readdirSync(LIB, { recursive: true }) as string[]).filter((name) => name.endsWith('.js')).map((name) => path.join(LIB, name));
const texts = files.map(rewritten);
files.forEach((file, index) => fs.writeFileSync(file, texts[index]));
