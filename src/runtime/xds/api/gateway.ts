import type { V1LabelSelector } from '@kubernetes/client-node';
import type { Condition, Namespaced, ObjectReference, Stored } from './meta';

export type GatewayClass = Stored<'GatewayClass'> & {
  readonly spec: { readonly controllerName: string; readonly parametersRef?: ParametersReference };
  readonly status?: GatewayClassStatus;
};

export interface GatewayClassStatus {
  readonly conditions?: Condition[];
  readonly supportedFeatures?: { readonly name: string }[];
}

export type Gateway = Namespaced<'Gateway'> & {
  readonly spec: {
    readonly gatewayClassName: string;
    readonly listeners: GatewayListener[];
    readonly addresses?: { readonly type?: string; readonly value?: string }[];
    readonly infrastructure?: {
      readonly labels?: Record<string, string>;
      readonly annotations?: Record<string, string>;
      readonly parametersRef?: ParametersReference;
    };
    readonly allowedListeners?: { readonly namespaces?: { readonly from?: string; readonly selector?: V1LabelSelector } };
    readonly tls?: {
      readonly backend?: { readonly clientCertificateRef?: ObjectReference };
      readonly frontend?: {
        readonly default?: { readonly validation?: FrontendValidation };
        readonly perPort?: { readonly port: number; readonly tls: { readonly validation?: FrontendValidation } }[];
      };
    };
  };
  readonly status?: GatewayStatus;
};

export interface FrontendValidation {
  readonly caCertificateRefs?: ObjectReference[];
  readonly mode?: string;
}

export interface GatewayListener {
  readonly name: string;
  readonly port: number;
  readonly protocol: string;
  readonly hostname?: string;
  readonly tls?: { readonly mode?: string; readonly certificateRefs?: ObjectReference[]; readonly options?: Record<string, string> };
  readonly allowedRoutes?: {
    readonly namespaces?: { readonly from?: string; readonly selector?: V1LabelSelector };
    readonly kinds?: RouteGroupKind[];
  };
}

export interface RouteGroupKind {
  readonly group?: string;
  readonly kind: string;
}

export interface GatewayStatus {
  readonly addresses?: readonly { readonly type?: string; readonly value: string }[];
  readonly conditions?: Condition[];
  readonly listeners?: ListenerStatus[];
  readonly attachedListenerSets?: number;
}

export interface ListenerStatus {
  readonly name: string;
  readonly supportedKinds?: RouteGroupKind[];
  readonly attachedRoutes: number;
  readonly conditions: Condition[];
}

export type ReferenceGrant = Namespaced<'ReferenceGrant'> & {
  readonly spec: {
    readonly from: { readonly group: string; readonly kind: string; readonly namespace: string }[];
    readonly to: { readonly group: string; readonly kind: string; readonly name?: string }[];
  };
};

export type ListenerSet = Namespaced<'ListenerSet'> & {
  readonly spec: { readonly parentRef: ObjectReference; readonly listeners: GatewayListener[] };
  readonly status?: Pick<GatewayStatus, 'conditions' | 'listeners'>;
};

export interface ParametersReference extends ObjectReference {
  readonly group: string;
  readonly kind: string;
}
