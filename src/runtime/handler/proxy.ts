import * as https from 'node:https';

/** Makes an agent honour HTTPS_PROXY, HTTP_PROXY and NO_PROXY. Lambda's Node.js 24 has this option, and the types of Node.js 20 lack it. */
export const FROM_ENVIRONMENT: object = { proxyEnv: process.env };

export function proxiedAgent(options: https.AgentOptions = { keepAlive: true }): https.Agent {
  return new https.Agent({ ...options, ...FROM_ENVIRONMENT });
}
