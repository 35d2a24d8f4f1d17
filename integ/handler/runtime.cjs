// Runs any number of invocations of a bundle at once. A process for each, as in Lambda, would not fit a hundred.
const { handler } = require(process.argv[2]);

process.on('message', ({ id, event, deadline }) => {
  handler(event, { getRemainingTimeInMillis: () => deadline - Date.now() })
    .then(() => process.send({ id }), (error) => process.send({ id, error: error.stack }));
});
process.on('disconnect', () => process.exit());
