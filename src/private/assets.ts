import * as path from 'node:path';

/**
 * The folder of a bundled program.
 *
 * This file runs from src/private, lib/private and, inside the CLI, assets/cli: all are two levels below the package.
 */
export function assetPath(program: 'handler' | 'operator' | 'xds' | 'page'): string {
  return path.join(__dirname, '..', '..', 'assets', program);
}
