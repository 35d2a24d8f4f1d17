import { Token } from 'aws-cdk-lib';
import { CfnIdentityProviderConfig } from 'aws-cdk-lib/aws-eks';
import { Construct } from 'constructs';
import type { IAccessManagedCluster } from './cluster-base';
import { ClusterHandle } from './handle';
import { inTurn } from './node-order';
import { minorVersion } from './version';
import { fail } from '../private/diagnostics';
import { sortedEntries } from '../private/key-order';

const MAX_PROVIDERS = 10;
const FIRST_MINOR_WITH_SEVERAL = 32;

/** Properties of an `OidcIdentityProvider`. EKS cannot change a provider, nor hold two for one issuer: remove it first, and then add it again. */
export interface OidcIdentityProviderProps {
  /** The cluster. */
  readonly cluster: IAccessManagedCluster;

  /** The issuer, a public `https://` URL. */
  readonly issuerUrl: string;

  /** The audience that its tokens must have. */
  readonly clientId: string;

  /**
   * The provider's name in EKS.
   *
   * @default - CloudFormation generates one
   */
  readonly providerName?: string;

  /**
   * The claim that names the user.
   *
   * @default 'sub'
   */
  readonly usernameClaim?: string;

  /**
   * What is put before each username, or `-` for nothing.
   *
   * @default - the issuer and `#`, unless the claim is `email`
   */
  readonly usernamePrefix?: string;

  /**
   * The claim that lists the user's groups.
   *
   * @default - users are in no group
   */
  readonly groupsClaim?: string;

  /**
   * What is put before each group. Without one, whoever names groups at the issuer can join any group of the cluster.
   *
   * @default - nothing
   */
  readonly groupsPrefix?: string;

  /**
   * Claims that every token must have, with their values.
   *
   * @default - none
   */
  readonly requiredClaims?: Record<string, string>;
}

/** Lets people sign in to a cluster through an OpenID Connect issuer. Their rights come from RBAC alone. */
export class OidcIdentityProvider extends Construct {
  constructor(scope: Construct, id: string, props: OidcIdentityProviderProps) {
    super(scope, id);
    const { cluster, providerName, issuerUrl, clientId, usernameClaim, usernamePrefix, groupsClaim, groupsPrefix, requiredClaims } = props;
    const { state } = ClusterHandle.reachedBy(this, cluster);
    if (!Token.isUnresolved(issuerUrl) && !/^https:\/\/[^\s?#]+$/.test(issuerUrl)) {
      fail(this, `the issuer is '${issuerUrl}'. Give a URL that begins with https:// and has no query.`);
    }
    const reserved = [usernamePrefix, groupsPrefix].find((prefix) => prefix?.includes('system:'));
    if (reserved) {
      fail(this, `the prefix '${reserved}' is Kubernetes' own. Give another, such as oidc:.`);
    }
    const others = state.resources<CfnIdentityProviderConfig>('AWS::EKS::IdentityProviderConfig');
    const twin = others.find(({ oidc }) => (oidc as { issuerUrl?: string } | undefined)?.issuerUrl === issuerUrl);
    if (twin) {
      fail(this, `${twin.node.path} has the same issuer, and EKS allows each once. Keep one.`);
    }
    const minor = (cluster.version && minorVersion(this, cluster.version.version)) ?? Infinity;
    const most = minor < FIRST_MINOR_WITH_SEVERAL ? 1 : MAX_PROVIDERS;
    if (others.length >= most) {
      fail(this, `EKS allows this cluster's version ${most} of these providers, and this is one more. Remove one.`);
    }
    const resource = new CfnIdentityProviderConfig(this, 'Resource', {
      clusterName: cluster.clusterName,
      identityProviderConfigName: providerName,
      type: 'oidc',
      oidc: {
        issuerUrl,
        clientId,
        usernameClaim,
        usernamePrefix,
        groupsClaim,
        groupsPrefix,
        requiredClaims: requiredClaims && sortedEntries(requiredClaims).map(([key, value]) => ({ key, value })),
      },
    });
    // Each is an update of the cluster, and EKS runs one at a time.
    inTurn(resource, others);
  }
}
