import { Registry, ecrRegion } from './oci-registry';
import { OciRepository } from '../../../../contract/component';
import { failed } from '../../result';
import { contentDigest, headerOf, isContentDigest, tooLarge, verified } from '../download';
import { SourceKind, selectVersion } from '../kind';

interface Layer {
  readonly mediaType?: string;
  readonly digest?: string;
  readonly size?: number;
}

const MANIFEST_TYPES = 'application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json';
const CHART_LAYER = 'application/vnd.cncf.helm.chart.content.v1.tar+gzip';
const MANIFEST = { headers: { accept: MANIFEST_TYPES }, maxBytes: 4 * 2 ** 20 };

/** A chart as `helm push` makes it, or a tar.gz layer as `flux push artifact` and `oras push` do. */
export const ociRepository: SourceKind<OciRepository> = {
  usesAws: ({ url, secretRef }) => !secretRef && ecrRegion(url) !== undefined,

  async resolve(spec, context) {
    const registry = new Registry(spec, context);
    const { digest: pinned, semver, tag: named = 'latest' } = spec.ref ?? {};
    // A tag cannot hold a +, so Helm writes an _ for it.
    const version = semver && !pinned
      ? await selectVersion(context, spec.url, semver, (await registry.tags()).map((each) => each.replace('_', '+')))
      : named;
    const tag = version.replace('+', '_');
    const digest = pinned ?? await digestOfTag(registry, tag);
    return {
      artifact: { url: spec.url, digest, revision: pinned ?? `${version}@${digest}` },
      fixed: pinned !== undefined,
      async download() {
        const { maxBytes } = context.web.limits;
        const layer = layerOf(verified((await registry.get(`manifests/${digest}`, MANIFEST)).body, spec.url, digest), spec.url);
        if (layer.size! > maxBytes) {
          throw tooLarge(spec.url, maxBytes);
        }
        return verified((await registry.get(`blobs/${layer.digest}`)).body, spec.url, layer.digest!);
      },
    };
  },
};

/** Registries count a GET of a manifest as a pull, and limit those, so a poll asks by HEAD. */
async function digestOfTag(registry: Registry, tag: string): Promise<string> {
  const path = `manifests/${encodeURIComponent(tag)}`;
  const stated = headerOf(await registry.get(path, { ...MANIFEST, method: 'HEAD' }), 'docker-content-digest') ?? '';
  return isContentDigest(stated) ? stated : contentDigest((await registry.get(path, MANIFEST)).body);
}

function layerOf(manifest: Buffer, origin: string): Layer {
  let layer: Layer | undefined;
  try {
    const { layers }: { layers: Layer[] } = JSON.parse(manifest.toString());
    layer = layers.find(({ mediaType }) => mediaType === CHART_LAYER) ?? layers.find(({ mediaType }) => mediaType?.endsWith('gzip')) ?? layers[0];
  } catch {
    // Reported below.
  }
  if (!layer || !isContentDigest(String(layer.digest))) {
    throw failed('InvalidSource', `${origin} has no manifest with a layer. Push it with helm push or flux push artifact.`);
  }
  return layer;
}
