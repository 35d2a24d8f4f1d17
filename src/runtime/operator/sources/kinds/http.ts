import { Artifact, HttpRepository } from '../../../../contract/component';
import { failed, pending } from '../../result';
import { Download, allowedUrl, contentDigest, headerOf, isContentDigest, shownUrl, verified } from '../download';
import { SourceKind } from '../kind';

/** An archive behind a URL. A response header says when it has changed; without one, its own hash does. */
export const httpRepository: SourceKind<HttpRepository> = {
  async resolve(repository, { web, secret, pin }) {
    const { url, digestHeader, revisionHeader } = repository;
    const login = secret?.loginFor(allowedUrl(url, web.hosts));
    const fetch = (): Promise<Download> => web.fetch(url, { login });
    const describe = async (): Promise<Artifact> => {
      const head = await web.request(url, { method: 'HEAD', login });
      const described = head.status === 200 ? artifactOf(repository, head) : undefined;
      if (described) {
        return described;
      }
      // A presigned URL, for one, allows GET alone.
      const answer = await fetch();
      if (digestHeader && !headerOf(answer, digestHeader)) {
        throw failed('InvalidSource', `${shownUrl(url)} sends no ${digestHeader} header. Correct or remove digestHeader.`);
      }
      return artifactOf(repository, answer, contentDigest(answer.body))!;
    };

    if (pin) {
      // The bytes can never change, so there is nothing to poll for but the name of their revision.
      const origin = shownUrl(allowedUrl(url, web.hosts));
      const artifact = { url: origin, digest: pin, revision: revisionHeader ? (await describe()).revision : pin };
      return { artifact, fixed: !revisionHeader, download: async () => verified((await fetch()).body, origin, pin) };
    }
    const artifact = await describe();
    return {
      artifact,
      async download() {
        const answer = await fetch();
        const actual = artifactOf(repository, answer)?.digest ?? artifact.digest;
        if (actual !== artifact.digest) {
          throw pending('SourceNotReady', `${artifact.url} changed from ${artifact.digest} to ${actual} while it was being fetched.`);
        }
        return isContentDigest(actual) ? verified(answer.body, artifact.url, actual) : answer.body;
      },
    };
  },
};

function artifactOf({ url, digestHeader, revisionHeader }: HttpRepository, answer: Download, otherwise?: string): Artifact | undefined {
  const digest = headerOf(answer, digestHeader || 'etag') ?? otherwise;
  return digest ? { url: shownUrl(url), digest, revision: (revisionHeader && headerOf(answer, revisionHeader)) || digest } : undefined;
}
