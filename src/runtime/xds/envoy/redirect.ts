import type { Init } from './values';
import { RedirectActionSchema, RedirectAction_RedirectResponseCode as Code } from '../gen/envoy/config/route/v3/route_components_pb';
import type { Redirect } from '../model/types';

const CODES: Record<number, Code> = {
  301: Code.MOVED_PERMANENTLY, 302: Code.FOUND, 303: Code.SEE_OTHER, 307: Code.TEMPORARY_REDIRECT, 308: Code.PERMANENT_REDIRECT,
};
const USUAL_PORTS: Record<string, number> = { http: 80, https: 443 };

/** A listener as its clients see it. */
export interface Origin {
  readonly scheme: string;
  /** Undefined behind another proxy, whose port is not known. */
  readonly port?: number;
}

export function redirectAction(redirect: Redirect, prefixRewrite: string | undefined, origin: Origin): Init<typeof RedirectActionSchema> {
  const { scheme, hostname, path } = redirect;
  const port = redirect.port ?? (scheme ? USUAL_PORTS[scheme] : origin.port);
  // Envoy carries an unusual port over from the Host header, unless the host or the port is replaced.
  const implied = port === USUAL_PORTS[scheme ?? origin.scheme] && (hostname !== undefined || origin.port === USUAL_PORTS[origin.scheme]);
  return {
    schemeRewriteSpecifier: scheme ? { case: 'schemeRedirect', value: scheme } : undefined,
    hostRedirect: hostname,
    portRedirect: implied ? undefined : port,
    pathRewriteSpecifier: path?.replace === 'full' ? { case: 'pathRedirect', value: path.value }
      : prefixRewrite ? { case: 'prefixRewrite', value: prefixRewrite } : undefined,
    responseCode: CODES[redirect.status],
  };
}
