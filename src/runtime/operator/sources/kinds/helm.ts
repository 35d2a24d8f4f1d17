import { ociRepository } from './oci';
import { HelmRepository, OciRepository } from '../../../../contract/component';
import { failed } from '../../result';
import { allowedUrl, contentDigest, isContentDigest, shownUrl, verified } from '../download';
import { SourceKind, isExactVersion, selectVersion } from '../kind';

/** A chart in a Helm repository, which is an index or an OCI registry. */
export const helmRepository: SourceKind<HelmRepository> = {
  usesAws: (spec) => spec.url.startsWith('oci://') && ociRepository.usesAws!(asOci(spec)),

  async resolve(spec, context) {
    const range = spec.version || '*';
    const fixed = isExactVersion(range);
    if (spec.url.startsWith('oci://')) {
      return { ...await ociRepository.resolve(asOci(spec), context).catch((error: Error) => Promise.reject(explained(error, spec))), fixed };
    }
    const { web, secret, indexes } = context;
    const repository = allowedUrl(spec.url, web.hosts);
    const index = new URL(repository);
    index.pathname = repository.pathname.replace(/\/*(\/index\.yaml)?$/, '/index.yaml');
    const versions = (await indexes.versionsOf(index, spec.chart, context)).filter((each) => each?.urls?.length);
    if (versions.length === 0) {
      throw failed('SourceUnavailable', `${shownUrl(index)} lists no chart '${spec.chart}'. Check its name.`);
    }
    const chosen = await selectVersion(context, `Chart ${spec.chart} in ${shownUrl(repository)}`, range, versions.map(({ version }) => version));
    const { urls, digest: listed = '' } = versions.find(({ version }) => version === chosen)!;

    const [, reference, tag = chosen] = /^(oci:\/\/[^/]+\/[^:@]+)(?::([^@]+))?$/.exec(urls![0]) ?? [];
    if (reference) {
      // An index may list charts that have moved to a registry. That is another server, so the login stays behind.
      const anonymous = { ...context, secret: undefined, aws: () => Promise.reject(failed('LoginFailed', `Name ${reference} as the source.`)) };
      return { ...await ociRepository.resolve({ url: reference, ref: { tag }, insecure: spec.insecure }, anonymous), fixed };
    }
    const url = allowedUrl(urls![0], web.hosts, index);
    if (!URL.canParse(urls![0])) {
      // As Helm does, since it may be a token.
      url.search ||= repository.search;
    }
    const fetch = async (): Promise<Buffer> => (await web.fetch(url.href, { login: secret?.loginFor(repository) })).body;
    const stated = `sha256:${listed.toLowerCase().replace(/^sha256:/, '')}`;
    const digest = isContentDigest(stated) ? stated : contentDigest(await fetch());
    return {
      artifact: { url: shownUrl(url), digest, revision: chosen.slice(0, 256) },
      fixed,
      download: async () => verified(await fetch(), shownUrl(url), digest),
    };
  },
};

function asOci({ url, chart, version, ...login }: HelmRepository): OciRepository {
  const ref = version && isExactVersion(version) ? { tag: version } : { semver: version || '*' };
  return { ...login, url: `${url.replace(/\/+$/, '')}/${chart}`, ref };
}

/** `helm install` takes the URL with the chart's name at its end. */
function explained(error: Error, { url, chart }: HelmRepository): Error {
  const isRepeated = url.replace(/\/+$/, '').endsWith(`/${chart}`) && error.message.endsWith('answered 404.');
  return isRepeated ? failed('SourceUnavailable', `${error.message} The chart's name is added to the URL, so leave it out there.`) : error;
}
