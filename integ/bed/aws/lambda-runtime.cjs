// Stands in for Lambda's Node.js runtime: loads the handler once, then serves one invocation for each message.
const path = require('node:path');

const [, file, name] = /^(.+)\.([^.]+)$/.exec(process.env._HANDLER);
const handler = require(path.resolve(file))[name];

process.on('message', async ({ event, deadline, context }) => {
  try {
    const result = await handler(event, { ...context, getRemainingTimeInMillis: () => deadline - Date.now() });
    process.send({ result });
  } catch (error) {
    process.send({ error: String(error?.stack ?? error) });
  }
});
