/** Turns each kind of ComponentSource into the fields of a Component, and declares what it needs. */
import { createHash } from 'node:crypto';
import { Stack, SymlinkFollowMode, Token } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as s3 from 'aws-cdk-lib/aws-s3';
import { Asset } from 'aws-cdk-lib/aws-s3-assets';
import { Construct } from 'constructs';
import { GITHUB_RELEASE_HOSTS, companionsOf, ecrRepositoryOf, hostOf } from './source-hosts';
import { BlueprintSpec, FluxSourceField, SourceLogin, SourceReference } from '../../contract/component';
import { s3Host } from '../../contract/operator';
import { readBlueprint } from '../../manifests/files';
import { checkName, checkNamespace } from '../../manifests/workload';
import { fail } from '../../private/diagnostics';
import { acknowledgeNag } from '../../private/nag';
import type * as options from '../component-source';

export interface SourceUser {
  /** The Component's construct. */
  readonly scope: Construct;
  readonly name: string;
  /** Creates a role that the Component's service account may assume. */
  createRole(): iam.IRole;
}

export interface BoundSource {
  readonly sourceRef: SourceReference;
  readonly digest?: string;
  readonly blueprint?: { readonly name: string; readonly spec: BlueprintSpec };
  /** Set if the operator downloads it. `main` is absent if the whole URL is a token. `others` are for the Component's namespace alone. */
  readonly hosts?: { readonly main?: string; readonly others: string[] };
}

export type SourceBinder = (user: SourceUser) => BoundSource;

const WEB = ['https', 'http'];
const NEVER_UPLOADED = ['.git', '*.agekey'];

export const folderSource = (folder: string): SourceBinder => ({ scope, name: component }) => {
  const spec = readBlueprint(scope, folder);
  // Named by its content, so that new files change the Component, and the deployment waits for them and not for the old ones.
  const name = `${component}-${createHash('sha256').update(JSON.stringify(spec)).digest('hex').slice(0, 10)}`;
  return { sourceRef: { blueprint: { name } }, blueprint: { name, spec } };
};

export const urlSource = (url: string, given: options.UrlSourceOptions): SourceBinder => ({ scope }) => {
  const { sha256 } = given;
  checkForm(scope, 'sha256', sha256, /^[0-9a-f]{64}$/i, 'the 64 hex digits that sha256sum prints');
  const digest = sha256 && `sha256:${Token.isUnresolved(sha256) ? sha256 : sha256.toLowerCase()}`;
  return { sourceRef: { httpRepository: { url, ...secretOf(scope, given) } }, digest, hosts: hostsOf(hostOf(scope, url, WEB), given) };
};

export const helmSource = (url: string, given: options.HelmSourceOptions): SourceBinder => (user) => {
  const { chart, version, insecure } = given ?? {};
  checkForm(user.scope, 'chart', chart ?? '', url?.startsWith('oci://') ? /^[^\s:@]+$/ : /^[^\s:@/]+$/, "the chart's name alone, such as redis");
  checkForm(user.scope, 'version', version, /^$|\d|^[*xX]$/, 'a version or a range, such as 1.2.3 or 1.x, or leave it out for the latest');
  const host = hostOf(user.scope, url, [...WEB, 'oci'], insecure);
  const { login, hosts } = registryAccess(user, `${url.replace(/\/+$/, '')}/${chart}`, given);
  const others = url.startsWith('oci://') ? hosts : GITHUB_RELEASE_HOSTS;
  return { sourceRef: { helmRepository: { url, chart, version, insecure, ...login } }, hosts: hostsOf(host, given, others) };
};

export const ociSource = (url: string, given: options.OciSourceOptions): SourceBinder => (user) => {
  const { tag, semver, digest, insecure } = given;
  const host = hostOf(user.scope, url, ['oci'], insecure);
  checkForm(user.scope, 'the URL of the source', url, /^oci:\/\/[^/]+\/[^:@]+$/, 'oci://HOST/REPOSITORY, and the tag or the digest as an option');
  checkForm(user.scope, 'digest', digest, /^sha256:[0-9a-f]{64}$/, 'sha256: and 64 hex digits');
  const { login, hosts } = registryAccess(user, url, given);
  const ref = atMostOne(user.scope, { tag, semver, digest });
  return { sourceRef: { ociRepository: { url, ref, insecure, ...login } }, hosts: hostsOf(host, given, hosts) };
};

export const gitSource = (url: string, given: options.GitSourceOptions): SourceBinder => ({ scope }) => {
  const { branch, tag, semver, commit } = given;
  if (/^(ssh:|git@)/.test(url)) {
    fail(scope, 'the URL of the source is for SSH. Give one that begins with https://, or let Flux fetch it and use fromFlux().');
  }
  checkForm(scope, 'commit', commit, /^[0-9a-f]{40}$/, 'all 40 hex digits');
  const ref = atMostOne(scope, { branch, tag, semver, commit });
  return { sourceRef: { gitRepository: { url, ref, ...secretOf(scope, given) } }, hosts: hostsOf(hostOf(scope, url, WEB), given) };
};

export const bucketSource = (bucket: s3.IBucket, key: string, given: options.BucketSourceOptions): SourceBinder => (user) => {
  const { versionId, role = user.createRole() } = given;
  const actions = [versionId ? 's3:GetObjectVersion' : 's3:GetObject'];
  grant(user, role, actions, bucket.arnForObjects(key));
  bucket.encryptionKey?.grantDecrypt(role);
  return s3Source(bucket.bucketName, key, bucket.env.region, role, versionId);
};

export const assetSource = (path: string, given: options.AssetSourceOptions): SourceBinder => (user) => {
  const { exclude = [], role = user.createRole() } = given;
  const asset = new Asset(user.scope, 'Source', { path, exclude: [...NEVER_UPLOADED, ...exclude], followSymlinks: SymlinkFollowMode.ALWAYS });
  if (asset.isFile) {
    checkForm(user.scope, 'the path of the asset', path, /\.(zip|tgz|tar\.gz)$/i, 'a folder, or a .tar.gz, .tgz or .zip archive');
  }
  // This one object: the bucket holds every asset of the account.
  grant(user, role, ['s3:GetObject'], asset.bucket.arnForObjects(asset.s3ObjectKey));
  return s3Source(asset.s3BucketName, asset.s3ObjectKey, Stack.of(user.scope).region, role);
};

export const fluxSource = (field: FluxSourceField, name: string, { namespace }: options.FluxSourceOptions): SourceBinder => ({ scope }) => {
  checkName(scope, 'the name of the Flux source', name ?? '');
  checkNamespace(scope, 'the namespace of the Flux source', namespace);
  return { sourceRef: { [field]: { namespace, name } } };
};

function s3Source(bucket: string, key: string, region: string, { roleArn }: iam.IRole, versionId?: string): BoundSource {
  return { sourceRef: { s3Object: { bucket, key, region, versionId, roleArn } }, hosts: { main: s3Host(bucket), others: [] } };
}

function registryAccess(user: SourceUser, url: string, given: options.RegistrySourceOptions): { login: SourceLogin; hosts: string[] } {
  if (given.role && given.secretName) {
    fail(user.scope, 'the source has both role and secretName. Give one.');
  }
  const ecr = ecrRepositoryOf(url);
  if (!ecr || given.secretName) {
    return { login: { ...secretOf(user.scope, given), roleArn: given.role?.roleArn }, hosts: ecr ? [ecr.layerHost] : [] };
  }
  const { role = user.createRole() } = given;
  const { account, region, name: resourceName } = ecr;
  const repository = Stack.of(user.scope).formatArn({ service: 'ecr', account, region, resource: 'repository', resourceName });
  grant(user, role, ['ecr:BatchGetImage', 'ecr:GetDownloadUrlForLayer', 'ecr:ListImages'], repository);
  grant(user, role, ['ecr:GetAuthorizationToken'], '*');
  acknowledgeNag(role, 'IAM5', 'ecr:GetAuthorizationToken takes no resource.');
  return { login: { roleArn: role.roleArn }, hosts: [ecr.layerHost] };
}

/** The Component is applied once the right is in force. */
function grant({ scope }: SourceUser, grantee: iam.IRole, actions: string[], resource: string): void {
  const granted = iam.Grant.addToPrincipal({ grantee, actions, resourceArns: [resource] });
  granted.applyBefore(scope.node.defaultChild as Construct);
}

function hostsOf(main: string | undefined, { additionalHosts = [] }: options.RemoteSourceOptions, others: string[] = []): BoundSource['hosts'] {
  return { main, others: [...companionsOf(main), ...others, ...additionalHosts] };
}

function secretOf(scope: Construct, { secretName }: options.RemoteSourceOptions): SourceLogin {
  checkName(scope, 'secretName', secretName);
  return secretName === undefined ? {} : { secretRef: { name: secretName } };
}

function atMostOne<T extends object>(scope: Construct, ref: T): T | undefined {
  const given = Object.entries(ref).filter(([, value]) => value !== undefined).map(([name]) => name);
  if (given.length > 1) {
    fail(scope, `the source has ${given.join(' and ')}. Give one.`);
  }
  return given.length > 0 ? ref : undefined;
}

function checkForm(scope: Construct, what: string, value: string | undefined, form: RegExp, wanted: string): void {
  if (value !== undefined && !Token.isUnresolved(value) && !form.test(value)) {
    fail(scope, `${what} is '${value}'. Give ${wanted}.`);
  }
}
