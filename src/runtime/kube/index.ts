// kubeconfig.ts is left out, so that only the programs that read kubeconfigs bundle its library.
export { KubeClient } from './client';
export type {
  Admission, ApplyOptions, CallOptions, DeleteOptions, Impersonation, ListOptions, ObjectList, PatchOptions, Selection, WriteOptions,
} from './client';
export type { ApiCatalog, ApiResource, Discovery, ServerVersion } from './discovery';
export { ApiError, ConnectionError, UnknownKindError, isConflict, isForbidden, isNotFound, isTransient, isUnauthorized } from './errors';
export * from './informer';
export * from './leader';
export * from './objects';
export * from './queue';
export { backoffDelay, sleep } from './timing';
export type { ConnectionOptions, Request, RequestRecord } from './transport';
