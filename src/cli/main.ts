#!/usr/bin/env node
import { EXIT } from './errors';
import { run } from './program';

// The SDK's notice about Node 20 is for whoever builds this bundle, not for its users.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

// A reader that stops early, such as head, is no fault.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') {
    process.stderr.write(`eks-access: Could not write the result: ${error.message}\n`);
    process.exit(EXIT.failure);
  }
});

void run(process.argv.slice(2));
