/** For `addHelpText('after', …)`. Each line is a command without its leading `quayside`. */
export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  quayside ${line}`).join('\n')}`;
}
