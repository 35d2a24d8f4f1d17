import { App, Stack } from 'aws-cdk-lib';
import { scratch } from './run';
import { ENV } from '../app';

const ZONES = { [`availability-zones:account=${ENV.account}:region=${ENV.region}`]: ['us-east-1a', 'us-east-1b'] };

/** Returns the assembly's folder. */
export function synth(build: (stack: (name: string) => Stack, app: App) => void, context = {}) {
  const app = new App({ outdir: scratch(), context: { 'aws:cdk:disable-asset-staging': true, ...ZONES, ...context }, stackTraces: false, treeMetadata: false });
  build((name) => new Stack(app, name, { env: ENV }), app);
  return app.synth().directory;
}
