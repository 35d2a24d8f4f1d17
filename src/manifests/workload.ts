/** What the in-cluster programs' Deployments have in common. */
import { Token } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { ANNOTATIONS } from '../contract/apply';
import { isDnsLabel, isDnsSubdomain } from '../contract/dns';
import { fail } from '../private/diagnostics';

type Manifest = Record<string, unknown>;
type Labels = Record<string, string>;

/** It never blocks a drain for good, even with one replica or with pods that are not ready. */
export function disruptionBudget(namespace: string, name: string, labels: Labels): Manifest {
  return {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { namespace, name },
    spec: { maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow', selector: { matchLabels: labels } },
  };
}

/** A Namespace that is adopted if it exists, and is then never deleted. */
export function namespaceManifest(name: string, labels?: Labels): Manifest {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels, annotations: { [ANNOTATIONS.adoptionPolicy]: 'if-unowned' } } };
}

export const RESTRICTED_NAMESPACE_LABELS = { 'pod-security.kubernetes.io/enforce': 'restricted' };

/** Refuses what cannot be the name of a namespace. */
export function checkNamespace(scope: IConstruct, prop: string, value: string | undefined): void {
  if (value !== undefined && !Token.isUnresolved(value) && !isDnsLabel(value)) {
    fail(scope, `${prop} is '${value}'. Give 1 to 63 lower-case letters, digits and hyphens, with no hyphen at either end.`);
  }
}

/** Refuses what cannot be the name of most objects. */
export function checkName(scope: IConstruct, prop: string, value: string | undefined, longest: number = 253): void {
  if (value === undefined || Token.isUnresolved(value)) {
    return;
  }
  if (value.length > longest || !isDnsSubdomain(value)) {
    fail(scope, `${prop} is '${value}'. Give 1 to ${longest} lower-case letters, digits, hyphens and dots, with a letter or a digit at each end.`);
  }
}

/** Refuses a count that is not a whole number of at least `least`. */
export function checkCount(scope: IConstruct, prop: string, value: number | undefined, least: number = 1): void {
  if (value !== undefined && !Token.isUnresolved(value) && !(Number.isInteger(value) && value >= least)) {
    fail(scope, `${prop} is ${value}. Give a whole number of at least ${least}.`);
  }
}
