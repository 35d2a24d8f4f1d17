import { KeyObject, createHash, createPrivateKey, createPublicKey, randomUUID, sign } from 'node:crypto';
import { KubeClient, KubeObject } from '../kube-client';

/** The API server issues no token that lives for less. */
const LEAST_ISSUED_SECONDS = 600;

export interface RotationOptions {
  /**
   * Under 600 s, the node signs the token itself, with the API server's key, and does not renew it.
   * @default - the volume's `expirationSeconds`
   */
  readonly lifetimeSeconds?: number;
  /** Puts this text where the token was, and does not renew it. */
  readonly token?: string;
  /** Rotates this volume's tokens alone. @default - those of every volume */
  readonly volume?: string;
}

export interface Token {
  readonly text: string;
  /** In milliseconds since the epoch. */
  readonly renewAt: number;
}

/** Gets pods' service-account tokens. */
export class Tokens {
  private readonly key: KeyObject;
  private readonly keyId: string;

  public constructor(private readonly client: KubeClient, serviceAccountKey: string) {
    this.key = createPrivateKey(serviceAccountKey);
    this.keyId = createHash('sha256').update(createPublicKey(this.key).export({ type: 'spki', format: 'der' })).digest('base64url');
  }

  public async issue(pod: KubeObject, projection: KubeObject, options: RotationOptions = {}): Promise<Token> {
    if (options.token !== undefined) {
      return { text: options.token, renewAt: Infinity };
    }
    const { namespace, name, uid } = pod.metadata;
    const seconds: number = options.lifetimeSeconds ?? projection.expirationSeconds;
    const { status } = await this.client.post(`/api/v1/namespaces/${namespace}/serviceaccounts/${pod.spec.serviceAccountName}/token`, {
      spec: {
        audiences: projection.audience ? [projection.audience] : [],
        expirationSeconds: Math.max(seconds, LEAST_ISSUED_SECONDS),
        boundObjectRef: { apiVersion: 'v1', kind: 'Pod', name, uid },
      },
    });
    if (seconds >= LEAST_ISSUED_SECONDS) {
      return { text: status.token, renewAt: Date.now() + 0.8 * seconds * 1000 };
    }
    const claims = JSON.parse(Buffer.from(status.token.split('.')[1], 'base64url').toString());
    return { text: this.sign({ ...claims, exp: claims.iat + seconds, jti: randomUUID() }), renewAt: Infinity };
  }

  public sign(claims: object): string {
    const signed = [{ alg: 'RS256', kid: this.keyId }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
    return `${signed}.${sign('sha256', Buffer.from(signed), this.key).toString('base64url')}`;
  }
}
