// Answers each line, a simulation, with the simulator's result. The argument is the folder in which it is installed.
const { createRequire } = require('node:module');
const { createInterface } = require('node:readline');

const { runSimulation } = createRequire(`${process.argv[2]}/`)('@cloud-copilot/iam-simulate');

(async () => {
  for await (const line of createInterface(process.stdin)) {
    const { overallResult, errors } = await runSimulation(JSON.parse(line), {});
    process.stdout.write(`${JSON.stringify({ overallResult, errors })}\n`);
  }
})();
