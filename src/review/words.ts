/** Lists words as a sentence does. */
export function inWords(items: string[], limit: number = Infinity): string {
  const shown = items.length > limit ? [...items.slice(0, limit), `${items.length - limit} more`] : items;
  if (shown.length < 2) {
    return shown.join('');
  }
  return `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}`;
}

export function count(number: number, one: string, many: string = `${one}s`): string {
  return `${number} ${number === 1 ? one : many}`;
}

/** Orders by code unit, so that output is the same in every locale. */
export function compareText(a: string, b: string): number {
  if (a === b) {
    return 0;
  }
  return a < b ? -1 : 1;
}
