import * as path from 'node:path';
import { TOOLS } from '../bed/tools/installer';

/** Holds the two programs that main.ts builds, and the report and the logs of the last run. */
export const OUTPUT = path.join(TOOLS, 'conformance');
export const SUITE = path.join(OUTPUT, 'suite');
export const ECHO_SERVER = path.join(OUTPUT, 'echo-basic');
