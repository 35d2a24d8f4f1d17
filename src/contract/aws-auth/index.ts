export { editAwsAuth } from './edit';
export type { AwsAuthChange, AwsAuthContent, RowRequest } from './edit';
export { OWNERSHIP_ANNOTATION, ownerId, readOwnership, stackName } from './ownership';
export type { Claim, RowRecord, Owner, Ownership } from './ownership';
export { readAwsAuth } from './read';
export type { AwsAuth, AwsAuthProblem, JudgedRow, Mapping, Row } from './read';

export const AWS_AUTH = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'kube-system', name: 'aws-auth' } as const;
