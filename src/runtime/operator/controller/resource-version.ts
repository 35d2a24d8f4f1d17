/** Orders two resource versions of one kind. They are decimal numbers of any length. An absent one comes first. */
export function compareVersions(first: string | undefined, second: string | undefined): number {
  // The server behind a tenant's kubeconfig may send anything, and a throw in a watch's callback would end the process.
  const a = typeof first === 'string' ? first : '';
  const b = typeof second === 'string' ? second : '';
  return a.length - b.length || Number(a > b) - Number(a < b);
}
