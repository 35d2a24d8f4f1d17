/** The built-in kinds that translation reads, cut down to the fields that are cached. */
import type { V1ConfigMap, V1EndpointSlice, V1Secret, V1ServiceSpec } from '@kubernetes/client-node';
import type { Namespaced, Stored } from './meta';

export const SERVICE_NAME_LABEL = 'kubernetes.io/service-name';

/** The keys of ConfigMaps that are read, beside the parameters. */
export const CA_KEY = 'ca.crt';
export const KEY_SET_KEY = 'jwks.json';
/** In a proxy's own ConfigMap: the last parameters that were valid. */
export const LAST_PARAMETERS_KEY = 'parameters.json';

export type ConfigMap = Namespaced<'ConfigMap'> & Pick<V1ConfigMap, 'data'>;

export type Namespace = Stored<'Namespace'>;

export type Secret = Namespaced<'Secret'> & Pick<V1Secret, 'data'>;

export type Service = Namespaced<'Service'> & { readonly spec: Pick<V1ServiceSpec, 'type' | 'ports'> };

export type EndpointSlice = Namespaced<'EndpointSlice'> & Pick<V1EndpointSlice, 'addressType' | 'ports'> & Partial<Pick<V1EndpointSlice, 'endpoints'>>;
