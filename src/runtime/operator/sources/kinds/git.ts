import { GitRemote } from './git-remote';
import { GitRepository } from '../../../../contract/component';
import { failed } from '../../result';
import { UNPACKED_FACTOR } from '../archives';
import { SourceContext, SourceKind, parse, selectVersion } from '../kind';

const TAGS = 'refs/tags/';

/** The files of one commit. Submodules and LFS objects are not fetched. */
export const gitRepository: SourceKind<GitRepository> = {
  async resolve({ url, ref = {} }, context) {
    const remote = new GitRemote(url, context);
    const { commit, name } = ref.commit ? { commit: ref.commit, name: undefined } : await findCommit(remote, ref, context);
    const digest = `sha1:${commit}`;
    return {
      artifact: { url: remote.shown, digest, revision: name ? `${name}@${digest}` : digest },
      fixed: name === undefined,
      async download() {
        const input = { commit, maxBytes: context.web.limits.maxBytes * UNPACKED_FACTOR };
        return Buffer.from(await parse<string>(context, remote.shown, { task: 'gitPack', input, data: await remote.pack(commit) }), 'base64');
      },
    };
  },
};

async function findCommit(remote: GitRemote, { branch, tag, semver }: NonNullable<GitRepository['ref']>, context: SourceContext):
Promise<{ commit: string; name: string }> {
  const refs = await remote.refs();
  const tags = [...refs.keys()].filter((each) => each.startsWith(TAGS)).map((each) => each.slice(TAGS.length));
  const chosenTag = semver ? await selectVersion(context, remote.shown, semver, tags) : tag;
  const full = chosenTag ? TAGS + chosenTag : branch ? `refs/heads/${branch}` : 'HEAD';
  const commit = refs.get(full);
  if (!commit) {
    throw failed('SourceUnavailable', `${remote.shown} has no ${full}. Correct the ref, or push it.`);
  }
  return { commit, name: chosenTag ?? branch ?? full };
}
