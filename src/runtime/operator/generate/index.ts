export * from './renderer';
export * from './types';
export * from './values';
