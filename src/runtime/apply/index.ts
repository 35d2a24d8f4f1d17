export * from '../../contract/apply';
export { digestOf, ownerHash } from './digest';
export * from './engine';
export * from './errors';
export { identityOf, mayOwnOthers } from './kinds';
export type { ObjectChange, PassResult, Waiting } from './pass';
export * from './readiness';
export { refOfItem } from './remove';
export type { ApplyInput } from './rollout';
