import type { Condition, Namespaced, ObjectReference } from './meta';
import type { RouteKind } from '../../../contract/gateway-api';

/** A route of any kind. The kinds differ in which of these fields the API server admits. */
export type Route = Namespaced<RouteKind> & {
  readonly spec: { readonly parentRefs?: ParentReference[]; readonly hostnames?: string[]; readonly rules?: RouteRule[] };
  readonly status?: RouteStatus;
};

export interface RouteStatus {
  readonly parents?: RouteParentStatus[];
}

export interface RouteParentStatus {
  readonly parentRef: ParentReference;
  readonly controllerName: string;
  readonly conditions: Condition[];
}

export interface ParentReference extends ObjectReference {
  readonly sectionName?: string;
  readonly port?: number;
}

export interface RouteRule {
  readonly name?: string;
  readonly matches?: (HttpMatch | GrpcMatch)[];
  readonly filters?: RouteFilter[];
  readonly backendRefs?: WeightedBackendReference[];
  readonly timeouts?: { readonly request?: string; readonly backendRequest?: string };
  readonly retry?: { readonly codes?: number[]; readonly attempts?: number; readonly backoff?: string };
  readonly sessionPersistence?: object;
}

export interface NamedMatch {
  readonly type?: string;
  readonly name: string;
  readonly value: string;
}

export interface HttpMatch {
  readonly path?: { readonly type?: string; readonly value?: string };
  readonly method?: string;
  readonly headers?: NamedMatch[];
  readonly queryParams?: NamedMatch[];
}

export interface GrpcMatch {
  readonly method?: { readonly type?: string; readonly service?: string; readonly method?: string };
  readonly headers?: NamedMatch[];
}

export interface BackendReference extends ObjectReference {
  readonly port?: number;
}

export interface WeightedBackendReference extends BackendReference {
  readonly weight?: number;
  readonly filters?: RouteFilter[];
}

export interface RouteFilter {
  readonly type: string;
  readonly requestHeaderModifier?: HeaderFilter;
  readonly responseHeaderModifier?: HeaderFilter;
  readonly requestMirror?: MirrorFilter;
  readonly requestRedirect?: RedirectFilter;
  readonly urlRewrite?: { readonly hostname?: string; readonly path?: PathModifier };
  readonly cors?: CorsFilter;
  readonly extensionRef?: ObjectReference;
}

export interface HeaderFilter {
  readonly set?: { readonly name: string; readonly value: string }[];
  readonly add?: { readonly name: string; readonly value: string }[];
  readonly remove?: string[];
}

export interface MirrorFilter {
  readonly backendRef: BackendReference;
  readonly percent?: number;
  readonly fraction?: { readonly numerator: number; readonly denominator?: number };
}

export interface RedirectFilter {
  readonly scheme?: string;
  readonly hostname?: string;
  readonly port?: number;
  readonly path?: PathModifier;
  readonly statusCode?: number;
}

export interface PathModifier {
  readonly type: string;
  readonly replaceFullPath?: string;
  readonly replacePrefixMatch?: string;
}

export interface CorsFilter {
  readonly allowOrigins?: string[];
  readonly allowMethods?: string[];
  readonly allowHeaders?: string[];
  readonly exposeHeaders?: string[];
  readonly allowCredentials?: boolean;
  readonly maxAge?: number;
}
