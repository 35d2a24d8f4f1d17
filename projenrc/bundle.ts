import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { Plugin, build } from 'esbuild';
import { licenses } from './licenses';

interface Program {
  readonly entry: string;
  /** Files and folders that go beside the bundle, by their name there. With a Dockerfile, they make an image's build context. */
  readonly files?: Record<string, string>;
  readonly external?: string[];
  readonly platform?: 'browser';
}

const PROGRAMS: Record<string, Program> = {
  handler: { entry: 'src/runtime/handler/main.ts' },
  operator: {
    entry: 'src/runtime/operator/main.ts',
    files: { Dockerfile: 'src/runtime/operator/Dockerfile', render: 'src/runtime/operator/render' },
  },
  xds: { entry: 'src/runtime/xds/main.ts', files: { Dockerfile: 'src/runtime/xds/Dockerfile' } },
  // The script inside the HTML report. The build fails if the engine comes to need anything of Node.
  page: { entry: 'src/cli/page/main.ts', platform: 'browser' },
  // The user's own copy of the CDK must be the one that synthesizes.
  cli: { entry: 'src/cli/main.ts', external: ['aws-cdk-lib', 'aws-cdk-lib/*', 'constructs'] },
};

const ROOT = path.join(__dirname, '..');

/** Large parts of libraries that no program calls, and that esbuild cannot tell are unused. */
const withoutUnusedParts: Plugin = {
  name: 'without-unused-parts',
  setup(builder) {
    // Programs only read a kubeconfig with this client, and its index has a class for every kind of object.
    builder.onLoad({ filter: /client-node[\\/]dist[\\/]gen[\\/]index\.js$/ }, () =>
      ({ contents: "export { createConfiguration } from './configuration.js'; export { ServerConfiguration } from './servers.js';" }));
    // They detect UTF-16 with this one, and convert nothing.
    builder.onLoad({ filter: /encoding-japanese[\\/]src[\\/]utf8-to-jis\w*-table\.js$/ }, () => ({ contents: 'module.exports = {};' }));
  },
};

async function bundle(name: string): Promise<void> {
  const program = PROGRAMS[name];
  if (!program) {
    throw new Error(`There is no program '${name}'. Name one of: ${Object.keys(PROGRAMS).join(', ')}.`);
  }
  const folder = path.join(ROOT, 'assets', name);
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: [program.entry],
    bundle: true,
    platform: program.platform ?? 'node',
    target: 'node20',
    mainFields: ['module', 'main'],
    external: program.external,
    // node-fetch's copy of the URL class brings Unicode's tables with it.
    alias: { 'whatwg-url': 'node:url' },
    plugins: [withoutUnusedParts],
    minify: true,
    keepNames: true,
    write: false,
    metafile: true,
    logLevel: 'warning',
  });
  fs.mkdirSync(folder, { recursive: true });
  // Renamed into place, so that a running suite never loads half a bundle.
  const draft = path.join(ROOT, 'assets', `.${name}-${process.pid}`);
  fs.writeFileSync(draft, outputFiles[0].contents, { mode: 0o755 });
  fs.renameSync(draft, path.join(folder, 'index.js'));
  // Outside the program's folder, whose hash is the asset's id.
  fs.mkdirSync(path.join(ROOT, 'assets/licenses'), { recursive: true });
  fs.writeFileSync(path.join(ROOT, 'assets/licenses', `${name}.txt`), licenses(ROOT, Object.keys(metafile.inputs)));
  for (const [target, source] of Object.entries(program.files ?? {})) {
    fs.rmSync(path.join(folder, target), { recursive: true, force: true });
    fs.cpSync(path.join(ROOT, source), path.join(folder, target), { recursive: true, filter: (file) => !/(_test\.go|testdata)$/.test(file) });
  }
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PROGRAMS);
Promise.all(names.map(bundle)).catch((error: Error) => {
  process.stderr.write(`${error.message}${os.EOL}`);
  process.exitCode = 1;
});
