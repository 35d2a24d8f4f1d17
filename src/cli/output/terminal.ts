import { styleText } from 'node:util';

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

/** Makes text safe to print, and colours it if the output is a terminal. */
export type Paint = (text: string, style?: Style) => string;

export interface Cell {
  readonly text: string;
  readonly style?: Style;
}

/** Shows control characters as escapes, so that a name in a cluster cannot steer the terminal or forge a line. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Zl}\p{Zp}\u202a-\u202e\u2066-\u2069]/gu, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Node decides by the stream and the environment whether there is colour. */
export function painter(stream: NodeJS.WriteStream): Paint {
  return (text, style) => (style && text ? styleText(style, printable(text), { stream }) : printable(text));
}

/** Aligned lines. Nothing is cut or wrapped, so that every ARN can be searched for and copied. */
export function table(rows: Cell[][], paint: Paint): string[] {
  const width = ({ text }: Cell): number => [...printable(text)].length;
  const widths = rows[0].map((_, column) => rows.reduce((most, row) => Math.max(most, width(row[column])), 0));
  return rows.map((row) => row.map((cell, column) => paint(cell.text, cell.style) + ' '.repeat(widths[column] - width(cell))).join('  ').trimEnd());
}

/** Writes a message to stderr. */
export function say(message: string): void {
  process.stderr.write(`${printable(message)}\n`);
}

/** Shows how far a long job is: in place on a terminal, and otherwise as a line for each tenth. A short job shows nothing. */
export function progress(what: string, total: number): () => void {
  let done = 0;
  const step = process.stderr.isTTY ? 10 : Math.ceil(total / 10);
  return () => {
    done++;
    if (total >= 100 && (done % step === 0 || done === total)) {
      const line = `${what}: ${done} of ${total}`;
      process.stderr.write(process.stderr.isTTY ? `\r${done === total ? '\u001b[K' : line}` : `${line}\n`);
    }
  };
}
