import type { Namespaced, Stored } from './meta';

export type Namespace = Stored<'Namespace'>;

export type Secret = Namespaced<'Secret'> & { readonly data?: Record<string, string> };

export type Service = Namespaced<'Service'> & {
  readonly spec: { readonly type?: string; readonly ports?: ServicePort[] };
};

export interface ServicePort {
  readonly name?: string;
  readonly port: number;
  readonly protocol?: string;
  readonly appProtocol?: string;
}

export const SERVICE_NAME_LABEL = 'kubernetes.io/service-name';

export type EndpointSlice = Namespaced<'EndpointSlice'> & {
  readonly addressType: string;
  readonly ports?: { readonly name?: string; readonly port?: number }[] | null;
  readonly endpoints?: SliceEndpoint[] | null;
};

export interface SliceEndpoint {
  readonly addresses: string[];
  readonly conditions?: { readonly ready?: boolean; readonly serving?: boolean; readonly terminating?: boolean };
}
