import { IUserPool, IUserPoolClient } from 'aws-cdk-lib/aws-cognito';
import { JwtSpec } from '../contract/traffic-policy';
import { sortedEntries } from '../private/key-order';

/** What any token can be asked for. A claim's name may be a path into nested claims, with dots between its parts. */
export interface JwtClaimOptions {
  /**
   * Claims that must be, or hold, one of the given values. With no values, a claim must only be there.
   *
   * @default - none
   */
  readonly requiredClaims?: Record<string, string[]>;

  /**
   * Headers for the backend, each with the name of the claim that it carries. A client's own are removed.
   *
   * @default - none
   */
  readonly claimHeaders?: Record<string, string>;

  /**
   * A cookie that may hold the token.
   *
   * @default - only the Authorization header does
   */
  readonly cookieName?: string;
}

/** Tokens of any issuer. */
export interface JwtIssuerOptions extends JwtClaimOptions {
  /** The token's `iss`. */
  readonly issuer: string;

  /**
   * The token's `aud` must have one of these.
   *
   * @default - a token that the issuer made for any audience is admitted
   */
  readonly audiences?: string[];
}

/** Tokens of a Cognito user pool. */
export interface JwtCognitoOptions extends JwtClaimOptions {
  /**
   * The app clients whose tokens are admitted.
   *
   * @default - all of the pool's
   */
  readonly clients?: IUserPoolClient[];

  /**
   * Whether to ask for ID tokens in place of access tokens.
   *
   * @default false
   */
  readonly idTokens?: boolean;
}

/** Tokens of the cluster's service accounts. */
export interface JwtServiceAccountOptions extends JwtClaimOptions {
  /**
   * The accounts that are admitted, each as `namespace/name`.
   *
   * @default - all, since any pod may ask for a token with any audience
   */
  readonly serviceAccounts?: string[];
}

/** Admits only requests with a valid JSON Web Token. Others get 401, or 403 if only the audience or a claim is wrong. */
export class JwtGuard {
  /** Verifies tokens with the keys at an https URL, which the control plane fetches. */
  public static fromKeysUrl(url: string, options: JwtIssuerOptions): JwtGuard {
    return new JwtGuard({ issuer: options.issuer, audiences: options.audiences, keys: { url } }, options);
  }

  /** Verifies tokens with a JSON Web Key Set of public keys. */
  public static fromKeys(keySet: string, options: JwtIssuerOptions): JwtGuard {
    return new JwtGuard({ issuer: options.issuer, audiences: options.audiences, keys: { inline: keySet } }, options);
  }

  /** Verifies tokens with the key set in `jwks.json` of a ConfigMap, in the policy's namespace. */
  public static fromConfigMap(name: string, options: JwtIssuerOptions): JwtGuard {
    return new JwtGuard({ issuer: options.issuer, audiences: options.audiences, keys: { configMap: name } }, options);
  }

  /** Admits the users of a Cognito user pool. */
  public static cognito(userPool: IUserPool, options: JwtCognitoOptions = {}): JwtGuard {
    const issuer = `https://${userPool.userPoolProviderName}`;
    const clients = options.clients?.map(({ userPoolClientId }) => userPoolClientId);
    const keys = { url: `${issuer}/.well-known/jwks.json` };
    if (options.idTokens) {
      return new JwtGuard({ issuer, keys, audiences: clients, requiredClaims: [{ name: 'token_use', values: ['id'] }] }, options);
    }
    // An access token has no audience.
    const requiredClaims = [{ name: 'token_use', values: ['access'] }, ...clients ? [{ name: 'client_id', values: clients }] : []];
    return new JwtGuard({ issuer, keys, requiredClaims }, options);
  }

  /** Admits pods of this cluster that show a projected token for this audience. */
  public static serviceAccounts(audience: string, options: JwtServiceAccountOptions = {}): JwtGuard {
    const values = options.serviceAccounts?.map((account) => `system:serviceaccount:${account.replace('/', ':')}`);
    return new JwtGuard({ audiences: [audience], keys: { cluster: true }, requiredClaims: values && [{ name: 'sub', values }] }, options);
  }

  /** @internal */
  public readonly _spec: JwtSpec;

  private constructor(base: JwtSpec, { requiredClaims = {}, claimHeaders = {}, cookieName }: JwtClaimOptions) {
    const claims = sortedEntries(requiredClaims)
      .map(([name, values]) => ({ name, values: Array.isArray(values) && values.length === 0 ? undefined : values }));
    const headers = sortedEntries(claimHeaders).map(([header, claim]) => ({ claim, header }));
    const required = [...base.requiredClaims ?? [], ...claims];
    this._spec = {
      ...base,
      cookie: cookieName,
      requiredClaims: required.length > 0 ? required : undefined,
      claimHeaders: headers.length > 0 ? headers : undefined,
    };
  }
}
