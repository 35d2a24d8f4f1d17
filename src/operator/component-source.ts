import * as iam from 'aws-cdk-lib/aws-iam';
import * as s3 from 'aws-cdk-lib/aws-s3';
import {
  SourceBinder, assetSource, bucketSource, fluxSource, folderSource, gitSource, helmSource, ociSource, urlSource,
} from './private/source-bindings';

/** What every source that the operator downloads takes. */
export interface RemoteSourceOptions {
  /**
   * A Secret in the Component's namespace, with `username` and `password`, `bearerToken` or `.dockerconfigjson`, and perhaps `ca.crt`.
   *
   * @default - anonymous, except in ECR
   */
  readonly secretName?: string;

  /**
   * Other hosts that the source leads to, for its archives, tokens or blobs. Only the Component's namespace may use them.
   *
   * @default - those that GitHub, ECR, Docker Hub and Quay are known to use
   */
  readonly additionalHosts?: string[];
}

/** Options of `ComponentSource.fromUrl`. */
export interface UrlSourceOptions extends RemoteSourceOptions {
  /**
   * The archive's SHA-256, in hex. The operator applies nothing else.
   *
   * @default - the operator follows the URL as its content changes
   */
  readonly sha256?: string;
}

/** What a source that may be in an OCI registry takes. */
export interface RegistrySourceOptions extends RemoteSourceOptions {
  /**
   * For ECR, the role that the Component's service account assumes. It must trust that account's web identity.
   *
   * @default - a new role that may pull from the repository, if there is no `secretName`
   */
  readonly role?: iam.IRole;

  /**
   * Whether the registry speaks plain HTTP.
   *
   * @default false
   */
  readonly insecure?: boolean;
}

/** Options of `ComponentSource.fromHelmRepository`. */
export interface HelmSourceOptions extends RegistrySourceOptions {
  /** The chart's name. */
  readonly chart: string;

  /**
   * A version, or a range such as `3.x`, which the operator follows as new versions appear.
   *
   * @default - the highest that is no pre-release
   */
  readonly version?: string;
}

/** Options of `ComponentSource.fromOciRepository`. Give at most one of `tag`, `semver` and `digest`. */
export interface OciSourceOptions extends RegistrySourceOptions {
  /**
   * A tag, which the operator follows if it moves.
   *
   * @default 'latest'
   */
  readonly tag?: string;

  /**
   * A range of versions, of which the highest tag is taken.
   *
   * @default - none
   */
  readonly semver?: string;

  /**
   * The manifest's digest, as `sha256:HEX`.
   *
   * @default - none
   */
  readonly digest?: string;
}

/** Options of `ComponentSource.fromGitRepository`. Give at most one of `branch`, `tag`, `semver` and `commit`. */
export interface GitSourceOptions extends RemoteSourceOptions {
  /**
   * A branch to follow.
   *
   * @default - the repository's default branch
   */
  readonly branch?: string;

  /**
   * A tag.
   *
   * @default - none
   */
  readonly tag?: string;

  /**
   * A range of versions, of which the highest tag is taken.
   *
   * @default - none
   */
  readonly semver?: string;

  /**
   * The whole hash of a commit.
   *
   * @default - none
   */
  readonly commit?: string;
}

/** What a source in S3 takes. */
export interface S3SourceOptions {
  /**
   * The role that the Component's service account assumes. It must trust that account's web identity, and is let read the object.
   *
   * @default - a new role, which trusts the account through the cluster's `openIdConnectProvider`
   */
  readonly role?: iam.IRole;
}

/** Options of `ComponentSource.fromBucket`. */
export interface BucketSourceOptions extends S3SourceOptions {
  /**
   * The version of the object.
   *
   * @default - the operator follows the object as it changes
   */
  readonly versionId?: string;
}

/** Options of `ComponentSource.fromAsset`. */
export interface AssetSourceOptions extends S3SourceOptions {
  /**
   * Glob patterns of files to leave out, beside `.git` and `*.agekey`.
   *
   * @default - none
   */
  readonly exclude?: string[];
}

/** The kinds of Flux's source-controller. */
export enum FluxSourceKind {
  /** A `GitRepository`. */
  GIT_REPOSITORY = 'fluxGitRepository',
  /** An `OCIRepository`. */
  OCI_REPOSITORY = 'fluxOciRepository',
  /** A `Bucket`. */
  BUCKET = 'fluxBucket',
  /** A `HelmChart`. */
  HELM_CHART = 'fluxHelmChart',
}

/** Options of `ComponentSource.fromFlux`. */
export interface FluxSourceOptions {
  /**
   * The source's namespace. Another than the Component's needs the operator's `allowCrossNamespaceRefs`.
   *
   * @default - the Component's
   */
  readonly namespace?: string;
}

/** Where a Component's Helm chart or Kustomize folder comes from. */
export class ComponentSource {
  /** A folder of at most 1 MiB. It is read at synth, and kept in the cluster as a Blueprint. */
  public static fromFolder(path: string): ComponentSource {
    return new ComponentSource(folderSource(path));
  }

  /** A folder of any size up to the operator's `maxSourceSize`, or an archive. It is uploaded as an asset. */
  public static fromAsset(path: string, options: AssetSourceOptions = {}): ComponentSource {
    return new ComponentSource(assetSource(path, options));
  }

  /** A tar.gz archive that the operator downloads. */
  public static fromUrl(url: string, options: UrlSourceOptions = {}): ComponentSource {
    return new ComponentSource(urlSource(url, options));
  }

  /** A chart in a Helm repository, whose URL begins with `https://` or `oci://`. */
  public static fromHelmRepository(url: string, options: HelmSourceOptions): ComponentSource {
    return new ComponentSource(helmSource(url, options));
  }

  /** A chart or a tar.gz artifact at `oci://HOST/REPOSITORY`. */
  public static fromOciRepository(url: string, options: OciSourceOptions = {}): ComponentSource {
    return new ComponentSource(ociSource(url, options));
  }

  /** A Git repository, over HTTPS. */
  public static fromGitRepository(url: string, options: GitSourceOptions = {}): ComponentSource {
    return new ComponentSource(gitSource(url, options));
  }

  /** A tar.gz or zip archive in S3. */
  public static fromBucket(bucket: s3.IBucket, key: string, options: BucketSourceOptions = {}): ComponentSource {
    return new ComponentSource(bucketSource(bucket, key, options));
  }

  /** The artifact of a source that Flux's source-controller keeps. */
  public static fromFlux(kind: FluxSourceKind, name: string, options: FluxSourceOptions = {}): ComponentSource {
    return new ComponentSource(fluxSource(kind, name, options));
  }

  /** @internal */
  public readonly _bind: SourceBinder;

  private constructor(bind: SourceBinder) {
    this._bind = bind;
  }
}
