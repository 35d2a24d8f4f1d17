import { Lexer } from 'yaml';

const MOST_ALIASES = 1000;
/** In `  key: value`, with its line break. */
const TOKENS_PER_LINE = 8;

/**
 * Says why a tenant's YAML is too much to parse, if it is.
 *
 * Parsing holds the thread that serves every tenant. Its time goes by the number of tokens and the square of the aliases, not by bytes.
 */
export function yamlExcess(text: string, mostLines: number): string | undefined {
  let tokens = 0;
  let aliases = 0;
  for (const token of new Lexer().lex(text)) {
    if (++tokens > mostLines * TOKENS_PER_LINE) {
      return `holds more than about ${mostLines} lines' worth of YAML`;
    }
    if (token[0] === '*' && ++aliases > MOST_ALIASES) {
      return `holds more than ${MOST_ALIASES} aliases`;
    }
  }
  return undefined;
}
