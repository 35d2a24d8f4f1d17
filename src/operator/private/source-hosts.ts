import { Token } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { fail } from '../../private/diagnostics';

const PART = /(\$\{Token\[[^\]]+\]\}|[a-z0-9-]+)/.source;
const ECR = new RegExp(`^oci://${PART}\\.dkr\\.ecr\\.${PART}\\.([^/]+)/(.+)$`);

/** Most Helm repositories keep their archives in GitHub's releases. */
export const GITHUB_RELEASE_HOSTS = ['github.com:443', '*.githubusercontent.com:443'];

const DOCKER_HUB_HOSTS = ['registry-1.docker.io:443', 'auth.docker.io:443', '*.docker.com:443', '*.r2.cloudflarestorage.com:443'];

/** Where well-known servers send a client for tokens and content. */
const COMPANIONS: Record<string, string[] | undefined> = {
  'github.com:443': ['codeload.github.com:443', '*.githubusercontent.com:443'],
  'ghcr.io:443': ['pkg-containers.githubusercontent.com:443'],
  'public.ecr.aws:443': ['*.cloudfront.net:443'],
  'quay.io:443': ['*.quay.io:443'],
  'docker.io:443': DOCKER_HUB_HOSTS,
  'registry-1.docker.io:443': DOCKER_HUB_HOSTS,
};

export interface EcrRepository {
  readonly account: string;
  readonly region: string;
  readonly name: string;
  /** The bucket that serves its layers. */
  readonly layerHost: string;
}

export function ecrRepositoryOf(url: string): EcrRepository | undefined {
  const [, account, region, suffix, name] = ECR.exec(url) ?? [];
  return name ? { account, region, name, layerHost: `prod-${region}-starport-layer-bucket.s3.${region}.${suffix}` } : undefined;
}

export function companionsOf(host: string | undefined): string[] {
  return COMPANIONS[host ?? ''] ?? [];
}

/** The URL's host as an allow-list has it, which is a token if the URL's is. Undefined if even its place in the URL is unknown. */
export function hostOf(scope: IConstruct, url: string, schemes: string[], insecure: boolean = false): string | undefined {
  const [, scheme, authority] = new RegExp(`^(${schemes.join('|')})://([^/?#]+)`).exec(url ?? '') ?? [];
  if (authority?.includes('@')) {
    fail(scope, 'the URL of the source holds a user name or a password. Put them in a Secret, and give secretName.');
  }
  if (Token.isUnresolved(authority ?? url)) {
    return authority;
  }
  if (!authority || !URL.canParse(`https://${authority}`)) {
    const shown = String(url).replace(/\/\/[^/]*@/, '//');
    fail(scope, `the URL of the source is '${shown}'. Give one that begins with ${schemes.map((each) => `${each}://`).join(' or ')}.`);
  }
  const isPlain = scheme === 'http' || (scheme === 'oci' && insecure);
  const { hostname, port } = new URL(`${isPlain ? 'http' : 'https'}://${authority}`);
  return `${hostname}:${port || (isPlain ? 80 : 443)}`;
}
