/** Where a cluster looks up IAM principals. It can move down this list one step at a time, and never back. */
export enum AuthenticationMode {
  /** The aws-auth ConfigMap alone. */
  CONFIG_MAP = 'CONFIG_MAP',
  /** Both. A principal's access entry overrides its aws-auth row. */
  API_AND_CONFIG_MAP = 'API_AND_CONFIG_MAP',
  /** Access entries alone. */
  API = 'API',
}

/** How grants and nodegroups are written to the cluster. */
export enum AccessMechanism {
  /** As rows in the aws-auth ConfigMap, by a Lambda function. */
  AWS_AUTH = 'AWS_AUTH',
  /** As rows and as access entries: the second step of a migration. */
  BOTH = 'BOTH',
  /** As `AWS::EKS::AccessEntry` resources. */
  ACCESS_ENTRIES = 'ACCESS_ENTRIES',
}
