import * as fs from 'node:fs';
import * as path from 'node:path';
import type { Image } from './images';
import { REPOSITORY, tool } from '../tools/installer';

const WITHOUT_EFFECT = ['EXPOSE', 'LABEL', 'HEALTHCHECK'];

interface Instruction {
  readonly keyword: string;
  readonly rest: string;
}

/**
 * The image that a Dockerfile's last stage describes. Nothing is built: a file that comes from an earlier stage is taken to be
 * the program of that name in `programs`, or the bed's.
 */
export function imageFromDockerfile(
  context: string,
  file: string,
  buildArgs: Record<string, string>,
  pull: (reference: string) => Image,
  programs?: string,
): Image {
  const compiled = (name: string): string => programs === undefined ? tool(name) : path.join(programs, name);
  const instructions = parse(fs.readFileSync(path.join(context, file), 'utf8'));
  const stages = instructions.flatMap(({ keyword }, index) => keyword === 'FROM' ? [index] : []);
  const variables: Record<string, string> = {};
  let image: Image = {};
  let ownCmd: string[] | undefined;

  for (const { keyword, rest } of [...instructions.slice(0, stages[0]), ...instructions.slice(stages.at(-1))]) {
    const expanded = rest.replace(/\$(?:\{(\w+)\}|(\w+))/g, (_, braced, bare) => ({ ...variables, ...image.env })[braced ?? bare as string] ?? '');
    const flags = words(expanded).filter((word) => word.startsWith('--'));
    const operands = words(expanded).filter((word) => !word.startsWith('--'));
    if (keyword === 'FROM') {
      image = pull(operands[0]);
    } else if (keyword === 'ARG') {
      pairs(operands).forEach(([name, value]) => variables[name] = buildArgs[name] ?? (value || variables[name]));
    } else if (keyword === 'ENV') {
      image = { ...image, env: { ...image.env, ...Object.fromEntries(pairs(operands)) } };
    } else if (keyword === 'WORKDIR') {
      image = { ...image, workdir: path.resolve(image.workdir ?? '/', operands[0]) };
    } else if (keyword === 'USER') {
      image = { ...image, user: operands[0] };
    } else if (keyword === 'ENTRYPOINT') {
      image = { ...image, entrypoint: command(rest), cmd: ownCmd };
    } else if (keyword === 'CMD') {
      ownCmd = command(rest);
      image = { ...image, cmd: ownCmd };
    } else if (keyword === 'COPY') {
      const locate = flags.some((flag) => flag.startsWith('--from='))
        ? (source: string) => compiled(path.basename(source))
        : (source: string) => path.join(context, source);
      image = { ...image, files: { ...image.files, ...copies(operands, image.workdir ?? '/', locate) } };
    } else if (!WITHOUT_EFFECT.includes(keyword)) {
      throw new Error(`${path.join(context, file)}: the node cannot follow '${keyword} ${rest}' in the last stage. Move it to an earlier one.`);
    }
  }
  return image;
}

/** The flags with which a program's image starts Node, for a suite that runs the bundle without the image. */
export function nodeFlagsOf(program: 'operator' | 'xds'): string[] {
  const instructions = parse(fs.readFileSync(path.join(REPOSITORY, 'src', 'runtime', program, 'Dockerfile'), 'utf8'));
  return command(instructions.find(({ keyword }) => keyword === 'ENTRYPOINT')!.rest).slice(1, -1);
}

function copies(operands: string[], workdir: string, locate: (source: string) => string): Record<string, string> {
  const destination = operands.at(-1)!;
  const target = path.resolve(workdir, destination);
  return Object.fromEntries(operands.slice(0, -1).flatMap((source) => {
    const found = locate(source);
    if (fs.statSync(found).isDirectory()) {
      return fs.readdirSync(found).map((entry) => [path.join(target, entry), path.join(found, entry)]);
    }
    return [[/(^|\/)\.?$/.test(destination) ? path.join(target, path.basename(source)) : target, found]];
  }));
}

function parse(text: string): Instruction[] {
  const lines = text.split(/\r?\n/).filter((line) => !/^\s*(#|$)/.test(line)).join('\n').replace(/\\\n/g, ' ').split('\n');
  return lines.map((line) => /^\s*(\S+)\s*(.*)$/.exec(line)!).map(([, keyword, rest]) => ({ keyword: keyword.toUpperCase(), rest }));
}

function words(text: string): string[] {
  return (text.match(/(?:"[^"]*"|[^\s"])+/g) ?? []).map((word) => word.replace(/"/g, ''));
}

function pairs(operands: string[]): [string, string][] {
  return operands.map((operand) => operand.split('=')).map(([name, ...value]) => [name, value.join('=')]);
}

function command(text: string): string[] {
  return text.startsWith('[') ? JSON.parse(text) : ['/bin/sh', '-c', text];
}
