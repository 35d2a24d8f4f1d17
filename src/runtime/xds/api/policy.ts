import type { Condition, Namespaced, ObjectReference } from './meta';
import type { ParentReference } from './route';
import type { TrafficPolicySpec } from '../../../contract/traffic-policy';

export type BackendTlsPolicy = Namespaced<'BackendTLSPolicy'> & {
  readonly spec: {
    readonly targetRefs?: (ObjectReference & { readonly sectionName?: string })[];
    readonly validation?: {
      readonly hostname?: string;
      readonly subjectAltNames?: { readonly type: string; readonly hostname?: string; readonly uri?: string }[];
      readonly caCertificateRefs?: ObjectReference[];
      readonly wellKnownCACertificates?: string;
    };
  };
  readonly status?: PolicyStatus;
};

export type TrafficPolicy = Namespaced<'TrafficPolicy'> & { readonly spec: TrafficPolicySpec; readonly status?: PolicyStatus };

export interface PolicyStatus {
  /** A TrafficPolicy's alone. */
  readonly conditions?: Condition[];
  readonly ancestors?: { readonly ancestorRef: ParentReference; readonly controllerName: string; readonly conditions: Condition[] }[];
}
