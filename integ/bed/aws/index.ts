import { Authenticator } from './authenticator';
import { AutoScaling } from './auto-scaling';
import { Eks } from './eks';
import { Endpoint } from './endpoint';
import { Iam } from './iam';
import { Lambda } from './lambda';
import { S3 } from './s3';

/** The models of one account in one region. */
export interface Aws {
  readonly endpoint: Endpoint;
  readonly iam: Iam;
  readonly eks: Eks;
  readonly authenticator: Authenticator;
  readonly s3: S3;
  readonly lambda: Lambda;
  readonly autoScaling: AutoScaling;
  /** SSM's parameters, by name. */
  readonly parameters: Map<string, string>;
}
