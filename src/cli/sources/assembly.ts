import * as fs from 'node:fs';
import * as path from 'node:path';
import { CloudAssembly } from '@aws-cdk/cloud-assembly-api';
import { InputError } from '../../review/errors';
import { stacksOf } from '../../review/read/assembly';
import { StackSource } from '../../review/read/template';

/** The library's messages can hold a whole file. */
const MAX_REASON_LENGTH = 200;

/** The stacks of the cloud assembly in a folder. */
export function readAssembly(directory: string): StackSource[] {
  if (!fs.existsSync(path.join(directory, 'manifest.json'))) {
    const why = fs.existsSync(directory) ? 'it has no manifest.json' : 'it does not exist';
    throw new InputError(`${directory} is not a cloud assembly: ${why}. Run "cdk synth", and give the folder that it writes, usually cdk.out.`);
  }
  try {
    // Only fields that every version has are read, so an assembly of a later CDK will do.
    return stacksOf(new CloudAssembly(directory, { skipVersionCheck: true, skipEnumCheck: true }));
  } catch (cause) {
    if (cause instanceof InputError) {
      throw cause;
    }
    const reason = (cause as Error).message.slice(0, MAX_REASON_LENGTH);
    throw new InputError(`The cloud assembly ${directory} is damaged (${reason}). Run "cdk synth" again.`, { cause });
  }
}
