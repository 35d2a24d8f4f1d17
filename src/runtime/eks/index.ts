export * from './cluster';
export * from './connect';
export * from './token';
