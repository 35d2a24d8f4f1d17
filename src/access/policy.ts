import { Aws, Token } from 'aws-cdk-lib';
import type * as eks from 'aws-cdk-lib/aws-eks-v2';
import { CustomAccessPolicyOptions } from './custom-policy';
import { CLUSTER_ADMIN_POLICY } from '../contract/entries';

/** Where an access policy applies. */
export interface AccessPolicyOptions {
  /**
   * The namespaces. A name may hold a wildcard, as in `dev-*`.
   *
   * @default - the whole cluster
   */
  readonly namespaces?: string[];
}

/** A set of Kubernetes permissions, which EKS defines or you do, with its scope. */
export class AccessPolicy {
  /** Everything. */
  public static clusterAdmin(options?: AccessPolicyOptions): AccessPolicy {
    return AccessPolicy.of(CLUSTER_ADMIN_POLICY, options);
  }

  /** What `edit` allows, plus Roles and RoleBindings. It does not cover custom resources. */
  public static admin(options?: AccessPolicyOptions): AccessPolicy {
    return AccessPolicy.of('AmazonEKSAdminPolicy', options);
  }

  /** Reading everything, Secrets included. */
  public static adminView(options?: AccessPolicyOptions): AccessPolicy {
    return AccessPolicy.of('AmazonEKSAdminViewPolicy', options);
  }

  /** Reading and writing workloads, Services, ConfigMaps and Secrets, and running commands in pods. */
  public static edit(options?: AccessPolicyOptions): AccessPolicy {
    return AccessPolicy.of('AmazonEKSEditPolicy', options);
  }

  /** Reading the usual namespaced objects and pod logs, but not Secrets. */
  public static view(options?: AccessPolicyOptions): AccessPolicy {
    return AccessPolicy.of('AmazonEKSViewPolicy', options);
  }

  /** Any access policy, by its name (`AmazonEKSSecretReaderPolicy`) or its ARN. A string that is one token counts as a name. */
  public static of(name: string, options: AccessPolicyOptions = {}): AccessPolicy {
    const { namespaces } = options;
    return new AccessPolicy(name, Array.isArray(namespaces) && !Token.isUnresolved(namespaces) ? [...namespaces] : namespaces);
  }

  /**
   * Your own rules, or a role that exists. It works in every authentication mode, and needs the Lambda function.
   *
   * The principal gets a generated group, which RBAC objects in the grant's stack bind.
   */
  public static custom(options: CustomAccessPolicyOptions): AccessPolicy {
    return new AccessPolicy('custom', undefined, structuredClone(options ?? {}));
  }

  /** The same policy and scope as an `AccessPolicy` of aws-eks-v2. */
  public static fromEksPolicy(policy: eks.IAccessPolicy): AccessPolicy {
    const { type, namespaces = [] } = policy.accessScope;
    // Its partition is a token. By its name, it merges with the same policy in other grants.
    const name = policy.policy.replace(`arn:${Aws.PARTITION}:eks::aws:cluster-access-policy/`, '');
    return AccessPolicy.of(name, { namespaces: type === 'cluster' ? undefined : namespaces });
  }

  /** @internal */
  public readonly _name: string;
  /** @internal */
  public readonly _namespaces?: string[];
  /** @internal */
  public readonly _custom?: CustomAccessPolicyOptions;

  private constructor(name: string, namespaces?: string[], custom?: CustomAccessPolicyOptions) {
    this._custom = custom;
    this._name = name;
    this._namespaces = namespaces;
  }
}
