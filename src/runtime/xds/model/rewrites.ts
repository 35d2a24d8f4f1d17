import { InvalidRule } from './invalid-rule';
import type { Match, PathChange, Redirect } from './types';
import type { PathModifier, RedirectFilter } from '../api/route';

const REDIRECT_STATUSES = [301, 302, 303, 307, 308];

export function redirect(filter: RedirectFilter, matches: readonly Match[]): Redirect {
  const { scheme, hostname, port, statusCode: status = 302 } = filter;
  if (!REDIRECT_STATUSES.includes(status)) {
    throw new InvalidRule(`the redirect status ${status} is not supported. Use one of ${REDIRECT_STATUSES.join(', ')}.`);
  }
  if (scheme !== undefined && scheme !== 'http' && scheme !== 'https') {
    throw new InvalidRule(`the redirect scheme '${scheme}' is not supported. Use http or https.`);
  }
  return { type: 'redirect', status, scheme, hostname, port, path: pathChange(filter.path, matches) };
}

export function pathChange(modifier: PathModifier | undefined, matches: readonly Match[]): PathChange | undefined {
  switch (modifier?.type) {
    case undefined:
      return undefined;
    case 'ReplaceFullPath':
      return { replace: 'full', value: checkedPath(modifier.replaceFullPath) };
    case 'ReplacePrefixMatch':
      if (matches.some(({ path }) => path.type !== 'prefix')) {
        throw new InvalidRule('ReplacePrefixMatch needs a PathPrefix match.', 'IncompatibleFilters');
      }
      return { replace: 'prefix', value: checkedPath(modifier.replacePrefixMatch).replace(/\/+$/, '') };
    default:
      throw new InvalidRule(`the path modifier ${modifier?.type} is not supported. Use ReplaceFullPath or ReplacePrefixMatch.`);
  }
}

function checkedPath(path: string | undefined): string {
  if (path && !/^\/[!-~]*$/.test(path)) {
    throw new InvalidRule(`the replacement path ${JSON.stringify(path)} must begin with /, with spaces and non-ASCII text percent-encoded.`);
  }
  return path || '/';
}
