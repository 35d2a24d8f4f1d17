/** The forms of Kubernetes names, as the API server checks them. */

/** Patterns without anchors, for schemas. */
export const DNS_LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
export const DNS_SUBDOMAIN = `${DNS_LABEL}(\\.${DNS_LABEL})*`;

const MAX_LABEL_LENGTH = 63;
const MAX_SUBDOMAIN_LENGTH = 253;

const LABEL = new RegExp(`^${DNS_LABEL}$`);
const SUBDOMAIN = new RegExp(`^${DNS_SUBDOMAIN}$`);

/** The form of a namespace's name. */
export function isDnsLabel(text: string): boolean {
  return text.length <= MAX_LABEL_LENGTH && LABEL.test(text);
}

/** The form of most objects' names. */
export function isDnsSubdomain(text: string): boolean {
  return text.length <= MAX_SUBDOMAIN_LENGTH && SUBDOMAIN.test(text);
}

/** The form of a label's value, unless that is empty, and of its key after the slash. */
export function isLabelName(text: string): boolean {
  return /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/.test(text);
}

/** The form of a finalizer, and of the key of a label, an annotation or a taint: `name` or `example.com/name`. */
export function isQualifiedName(text: string): boolean {
  const slash = text.indexOf('/');
  if (slash === -1) {
    return isLabelName(text);
  }
  return isDnsSubdomain(text.slice(0, slash)) && isLabelName(text.slice(slash + 1));
}
