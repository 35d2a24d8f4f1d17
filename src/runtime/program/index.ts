export type { Logger } from 'pino';
export { parseListenAddress } from './monitoring';
export type { ListenAddress } from './monitoring';
export * from './program';
