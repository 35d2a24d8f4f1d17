import { CST, Composer, Document, Lexer, LineCounter, Parser, YAMLError } from 'yaml';
import { MAX_YAML_DEPTH, YamlDialect } from './dialects';
import { YamlError } from './error';
import { decodeText } from '../text';

/** In `  key: value`, with its line break. */
const TOKENS_PER_LINE = 8;
/** The parser's stack also holds the document, and the scalar that it is reading. */
const MAX_PARSER_STACK = MAX_YAML_DEPTH + 2;

/** What pasting leaves in a file, and what the parser's own words do not make clear. */
const SLIPS: [RegExp, string][] = [
  [/^```/m, 'remove the ``` lines'],
  [/(^ *|[:-])\u00a0/m, 'replace the no-break space with a plain one'],
  // Not before a quote or a bracket, since JSON may be indented so.
  [/^ *\t[ \t]*[\w-]/m, 'it is indented with a tab. Use spaces'],
  [/^ *\/\//m, 'remove the // comment, or begin it with #'],
];

/** The documents of a text, in which every scalar is still text. */
export interface YamlSyntax {
  readonly documents: Document.Parsed[];
  lineOf(offset: number): number;
  /** Throws for the first syntax error of a document, if it has one. */
  check(document: Document.Parsed): void;
}

/** The text of a file, within the dialect's size. */
export function yamlText(input: string | Uint8Array, dialect: YamlDialect): string {
  const bytes = typeof input === 'string' ? Buffer.from(input) : input;
  checkSize(bytes.length, dialect);
  try {
    // Files that were joined bring their byte-order marks with them.
    return decodeText(bytes).replace(/^\ufeff/gm, '');
  } catch (error) {
    throw new YamlError('invalid', (error as Error).message);
  }
}

/** Parses text as it is, so that offsets hold for a caller that edits it. */
export function parseSyntax(text: string, dialect: YamlDialect, { keepSourceTokens = false } = {}): YamlSyntax {
  const lines = new LineCounter();
  const lineOf = (offset: number): number => lines.linePos(offset).line;
  const composer = new Composer({ schema: 'failsafe', resolveKnownTags: false, uniqueKeys: false, keepSourceTokens });
  const documents = [...composer.compose(boundedTokens(text, dialect, lines))];
  const check = ({ errors: [error] }: Document.Parsed): void => {
    if (error) {
      const { offset, cause } = likelyCause(text, error);
      throw new YamlError('invalid', `this is not valid YAML: ${cause}`, lineOf(offset));
    }
  };
  return { documents, lineOf, check };
}

export function tooDeep(line: number): YamlError {
  return new YamlError('limit', `values are nested more than ${MAX_YAML_DEPTH} levels deep`, line);
}

export function sizeInWords(bytes: number): string {
  return bytes < 2 ** 20 ? `${bytes / 2 ** 10} KiB` : `${bytes / 2 ** 20} MiB`;
}

export function checkSize(bytes: number, { maxBytes }: YamlDialect): void {
  if (bytes > maxBytes) {
    throw new YamlError('limit', `it is larger than ${sizeInWords(maxBytes)}`);
  }
}

/** Stops at a limit before the composer, which recurses, sees the text. */
function* boundedTokens(text: string, { maxLines = Infinity }: YamlDialect, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  let count = 0;
  for (const lexeme of new Lexer().lex(text)) {
    count++;
    if (count > maxLines * TOKENS_PER_LINE) {
      throw new YamlError('limit', `it holds more than about ${maxLines} lines' worth of YAML`);
    }
    if (parser.stack.length > MAX_PARSER_STACK) {
      throw tooDeep(lines.linePos(parser.offset).line);
    }
    yield* parser.next(lexeme);
  }
  yield* parser.end();
}

/** The parser's own message is not used, because it may quote the text. */
function likelyCause(text: string, error: YAMLError): { offset: number; cause: string } {
  for (const [pattern, cause] of SLIPS) {
    if (pattern.test(text)) {
      return { offset: text.search(pattern), cause };
    }
  }
  return { offset: error.pos[0], cause: error.code.toLowerCase().replaceAll('_', ' ') };
}
