/** Orders two resource versions of one kind. They are decimal numbers of any length. An absent one comes first. */
export function compareVersions(a: string = '', b: string = ''): number {
  return a.length - b.length || Number(a > b) - Number(a < b);
}
