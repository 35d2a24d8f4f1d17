import { printable } from './terminal';

/** Text that stays text: no markup, no HTML, and no mention of a GitHub user. */
export function plain(text: string): string {
  return printable(text).replace(/[\\`*[\]<>|~&$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])/g, '\\$&').replace(/(?<!\w)@/g, '@&#8203;');
}

export function code(text: string): string {
  return /[`|\\]/.test(printable(text)) ? `<code>${plain(text)}</code>` : `\`${text}\``;
}

/** The cells are Markdown already. */
export function markdownTable(headings: string[], rows: string[][]): string {
  return [headings, headings.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
