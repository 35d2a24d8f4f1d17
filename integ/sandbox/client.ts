/** The `sandbox` command, and the stand-in for `docker`. It hands its arguments to the running sandbox. */
import type { Answer, Call } from './commands';

declare const SANDBOX_URL: string;

async function main(call: Call): Promise<void> {
  const response = await fetch(SANDBOX_URL, { method: 'POST', body: JSON.stringify(call) });
  const { output, failed } = await response.json() as Answer;
  (failed ? process.stderr : process.stdout).write(output && `${output}\n`);
  process.exitCode = failed ? 1 : 0;
}

const args = process.argv.slice(2);
if (args.includes('--password-stdin')) {
  process.stdin.resume();
}
main({ args, directory: process.cwd() }).catch((error: Error) => {
  process.stderr.write(`The sandbox does not answer: ${error.message}. Start it with 'npm run sandbox'.\n`);
  process.exitCode = 1;
});
