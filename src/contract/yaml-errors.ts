/** What pasting leaves in a file, and what a parser's own words for it do not make clear. */
const SLIPS: [RegExp, string][] = [
  [/^```/m, 'remove the ``` lines'],
  [/:\u00A0/, 'replace the no-break space after a colon with a plain one'],
  [/^\/\//m, 'remove the // comment, or begin it with #'],
];

/** The likely cause of a syntax error, by the `yaml` package's code for it. It never quotes the text, which may be a Secret's. */
export function syntaxProblem(text: string, code: string): string {
  return SLIPS.find(([pattern]) => pattern.test(text))?.[1] ?? code.toLowerCase().replace(/_/g, ' ');
}
