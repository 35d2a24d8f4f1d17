import * as path from 'node:path';
import { failed } from '../result';

const MAX_LINKS = 1000;
/** How many links may lead through one another. */
const MAX_DEPTH = 8;

/**
 * Gives each symbolic link a copy of the file or the folder that it leads to, and returns those that lead to neither.
 *
 * @param add must add to `files`
 */
export function followLinks(
  files: ReadonlyMap<string, Uint8Array>,
  links: ReadonlyMap<string, string>,
  origin: string,
  add: (name: string, content: Uint8Array) => void,
): string[] {
  if (links.size > MAX_LINKS) {
    throw failed('SourceTooLarge', `${origin} holds more than ${MAX_LINKS} symbolic links. Pack only what the Component needs.`);
  }
  const open = new Map([...links].map(([name, text]) => [name, targetOf(name, text, origin)]));
  for (let depth = 0; depth < MAX_DEPTH && open.size > 0; depth++) {
    const folders = byFolder(files.keys());
    const unfinished = byFolder(open.keys());
    for (const [name, target] of open) {
      // A folder is copied once the links in it have been. One that holds its own link never is.
      const awaitsLinks = unfinished.get(target)?.some((inner) => depth < MAX_DEPTH - 1 || inner === name);
      const sources = files.has(target) ? [target] : awaitsLinks ? [] : folders.get(target) ?? [];
      sources.forEach((source) => add(name + source.slice(target.length), files.get(source)!));
      if (sources.length > 0) {
        open.delete(name);
      }
    }
  }
  return [...open.keys()];
}

function targetOf(name: string, text: string, origin: string): string {
  const target = path.posix.join(path.posix.dirname(name), text).replace(/\/$/, '');
  if (text.startsWith('/') || target === '..' || target.startsWith('../')) {
    throw failed('InvalidSource', `${origin} holds ${JSON.stringify(name.slice(0, 200))}, a link that leads out of it. Put the file itself there.`);
  }
  return target;
}

/** The names below each folder, at any depth. */
function byFolder(names: Iterable<string>): Map<string, string[]> {
  const folders = new Map<string, string[]>();
  for (const name of names) {
    for (let end = name.indexOf('/'); end >= 0; end = name.indexOf('/', end + 1)) {
      const below = folders.get(name.slice(0, end)) ?? [];
      below.push(name);
      folders.set(name.slice(0, end), below);
    }
  }
  return folders;
}
