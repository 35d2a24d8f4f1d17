import * as fs from 'node:fs';
import * as path from 'node:path';

/** The licences and notices of the packages that a bundle was made from. They ask to go wherever the code goes. */
export function licenses(root: string, inputs: string[]): string {
  const folders = new Set(inputs.flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []));
  const packagesByText = new Map<string, Set<string>>();
  for (const folder of [...folders].sort().map((relative) => path.join(root, relative))) {
    const { name, version, license } = JSON.parse(fs.readFileSync(path.join(folder, 'package.json'), 'utf8'));
    const files = fs.readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file)).sort();
    const text = files.map((file) => fs.readFileSync(path.join(folder, file), 'utf8').trim()).join('\n\n') || `Licence: ${license}`;
    packagesByText.set(text, (packagesByText.get(text) ?? new Set()).add(`${name} ${version}`));
  }
  return [...packagesByText].map(([text, packages]) => `${[...packages].join('\n')}\n\n${text}\n`).join(`\n${'-'.repeat(80)}\n\n`);
}
