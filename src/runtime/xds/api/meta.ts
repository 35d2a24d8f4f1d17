import type { ObjectMeta } from '../../kube';

/** An object as the API server returns it. */
export type Stored<Kind extends string> = {
  readonly apiVersion: string;
  readonly kind: Kind;
  readonly metadata: ObjectMeta & { readonly name: string; readonly uid: string };
};

export type Namespaced<Kind extends string> = Stored<Kind> & { readonly metadata: { readonly namespace: string } };

export interface Condition {
  readonly type: string;
  readonly status: 'True' | 'False' | 'Unknown';
  readonly reason: string;
  readonly message: string;
  readonly observedGeneration?: number;
  readonly lastTransitionTime: string;
}

export interface ObjectReference {
  readonly group?: string;
  readonly kind?: string;
  readonly namespace?: string;
  readonly name: string;
}
