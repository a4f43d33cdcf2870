import type { Command } from 'commander';

/** For `addHelpText('after', …)`. Each line is a command without its leading `quayside`. */
export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  quayside ${line}`).join('\n')}`;
}

/** A command that has subcommands. It runs `list` if none is named. */
export function group(program: Command, name: string, description: string, ...lines: string[]): Command {
  return program
    .command(name)
    .description(description)
    .addHelpText('after', examples(...lines));
}

export function listCommand(parent: Command, description: string): Command {
  return parent.command('list', { isDefault: true }).alias('ls').description(description);
}
