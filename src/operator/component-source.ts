/** Options of `ComponentSource.fromUrl`. */
export interface UrlSourceOptions {
  /**
   * The archive's SHA-256, in hex. The operator applies nothing else.
   *
   * @default - the operator follows the URL as its content changes
   */
  readonly sha256?: string;
}

/** Where a Component's Helm chart or Kustomize folder comes from. */
export class ComponentSource {
  /** A folder of at most 1 MiB. It is read at synth, and kept in the cluster as a Blueprint. */
  public static fromFolder(path: string): ComponentSource {
    return new ComponentSource({ folder: path });
  }

  /** A tar.gz archive that the operator downloads. */
  public static fromUrl(url: string, options: UrlSourceOptions = {}): ComponentSource {
    return new ComponentSource({ url, sha256: options.sha256 });
  }

  /** @internal */
  public readonly _location: { readonly folder: string } | { readonly url: string; readonly sha256?: string };

  private constructor(location: ComponentSource['_location']) {
    this._location = location;
  }
}
