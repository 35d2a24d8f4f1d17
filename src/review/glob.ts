/** Whether a name matches a pattern in which `*` stands for any text. A regular expression's time would grow with the number of stars. */
export function matchesGlob(pattern: string, name: string): boolean {
  if (!pattern.includes('*')) {
    return pattern === name;
  }
  const [first, ...middle] = pattern.split('*');
  const last = middle.pop()!;
  if (!name.startsWith(first) || !name.endsWith(last)) {
    return false;
  }
  let position = first.length;
  for (const part of middle) {
    const found = name.indexOf(part, position);
    if (found < 0) {
      return false;
    }
    position = found + part.length;
  }
  return position <= name.length - last.length;
}
